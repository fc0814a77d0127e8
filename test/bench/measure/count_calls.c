// Preloaded into rdl-measure, counts the calls that any provider makes to the C library.
#include <dlfcn.h>
#include <stddef.h>
#include <sys/types.h>

#include "bench/measure/call_counts.h"

// NOLINTBEGIN(misc-use-internal-linkage): the dynamic linker looks these names up.
struct CallCounts rdl_call_counts;

// Pointers are passed on untouched, so void* stands for all their types.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists.
#define COUNTED(counter, condition, type, name, parameters, arguments)                \
  type name parameters {                                                              \
    static type(*real) parameters;                                                    \
    if (!real) *(void**)&real = dlsym(RTLD_NEXT, #name);                              \
    type result = real arguments;                                                     \
    if (condition) __atomic_fetch_add(&rdl_call_counts.counter, 1, __ATOMIC_RELAXED); \
    return result;                                                                    \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define SEND(...) COUNTED(sends, 1, __VA_ARGS__)
#define RECEIVE(...) COUNTED(receives, result > 0, __VA_ARGS__)
#define ALLOCATE(...) COUNTED(allocations, 1, __VA_ARGS__)

// clang-format off
SEND(ssize_t, send, (int a, void* b, size_t c, int d), (a, b, c, d))
SEND(ssize_t, sendto, (int a, void* b, size_t c, int d, void* e, unsigned f), (a, b, c, d, e, f))
SEND(ssize_t, sendmsg, (int a, void* b, int c), (a, b, c))
SEND(int, sendmmsg, (int a, void* b, unsigned c, int d), (a, b, c, d))
SEND(ssize_t, write, (int a, void* b, size_t c), (a, b, c))
SEND(ssize_t, writev, (int a, void* b, int c), (a, b, c))
RECEIVE(ssize_t, recv, (int a, void* b, size_t c, int d), (a, b, c, d))
RECEIVE(ssize_t, recvfrom, (int a, void* b, size_t c, int d, void* e, void* f), (a, b, c, d, e, f))
RECEIVE(ssize_t, recvmsg, (int a, void* b, int c), (a, b, c))
RECEIVE(int, recvmmsg, (int a, void* b, unsigned c, int d, void* e), (a, b, c, d, e))
ALLOCATE(void*, malloc, (size_t a), (a))
ALLOCATE(void*, calloc, (size_t a, size_t b), (a, b))
ALLOCATE(void*, realloc, (void* a, size_t b), (a, b))
ALLOCATE(void*, aligned_alloc, (size_t a, size_t b), (a, b))
ALLOCATE(int, posix_memalign, (void** a, size_t b, size_t c), (a, b, c))
COUNTED(clock_reads, 1, int, clock_gettime, (int a, void* b), (a, b))
// clang-format on
// NOLINTEND(misc-use-internal-linkage)
