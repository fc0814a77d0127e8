// Preloaded into rdl-measure, counts the calls that any provider makes to the C library.
#include <dlfcn.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <sys/types.h>

#include "bench/measure/call_counts.h"

// NOLINTBEGIN(misc-use-internal-linkage): the dynamic linker looks these names up.
struct CallCounts rdl_call_counts;

#define COUNT(counter) __atomic_fetch_add(&rdl_call_counts.counter, 1, __ATOMIC_RELAXED)

// Pointers are passed on untouched, so void* stands for all their types.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and parameter lists.
#define COUNTED(counter, condition, type, name, parameters, arguments) \
  type name parameters {                                               \
    static type(*real) parameters;                                     \
    if (!real) *(void**)&real = dlsym(RTLD_NEXT, #name);               \
    type result = real arguments;                                      \
    if (condition) COUNT(counter);                                     \
    return result;                                                     \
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

// Like the real one, it passes on six arguments however many were given.
long syscall(long number, ...) {
  static long (*real)(long, ...);
  if (!real) *(void**)&real = dlsym(RTLD_NEXT, "syscall");
  long given[6];
  va_list list;
  va_start(list, number);
  for (int i = 0; i < 6; ++i) given[i] = va_arg(list, long);
  va_end(list);
  const long result = real(number, given[0], given[1], given[2], given[3], given[4], given[5]);
  if (number == SYS_sendto || number == SYS_sendmsg || number == SYS_sendmmsg) COUNT(sends);
  if (result > 0 && (number == SYS_recvfrom || number == SYS_recvmsg || number == SYS_recvmmsg))
    COUNT(receives);
  return result;
}
// NOLINTEND(misc-use-internal-linkage)
