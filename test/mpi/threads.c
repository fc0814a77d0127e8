// Several threads of each rank use MPI at once, under MPI_THREAD_MULTIPLE.
#include <pthread.h>
#include <stdlib.h>

#include "mpi/check.h"

enum { thread_count = 3, slot_size = 70000 };

static MPI_Win window;

// Each thread gets a pointer to its number.
static void run_threads(void* (*work)(void*)) {
  pthread_t threads[thread_count];
  int numbers[thread_count];
  for (int i = 0; i < thread_count; ++i) {
    numbers[i] = i;
    CHECK(pthread_create(&threads[i], NULL, work, &numbers[i]) == 0);
  }
  for (int i = 0; i < thread_count; ++i) pthread_join(threads[i], NULL);
}

// Each round waits for a time slice when threads outnumber CPUs.
static int rounds(void) { return 4 + 40 / ranks; }

static void* exchange(void* number) {
  static const int sizes[] = {4, 2000, 30000, 200000};
  const int tag = *(int*)number;
  for (int round = 0; round < rounds(); ++round) {
    const int size = scaled(sizes[round % 4]);
    const int serial = round * thread_count + tag;
    uint8_t* out = new_payload(size, serial);
    uint8_t* in = allocate((size_t)size, 1);
    MPI_Sendrecv(out, size, MPI_BYTE, next, tag, in, size, MPI_BYTE, previous, tag, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    CHECK(holds(in, size, previous, serial));
    free(in);
    free(out);
  }
  return NULL;
}

static void* put_and_read_back(void* number) {
  const int slot = *(int*)number;
  const int size = scaled(slot_size);
  const MPI_Aint offset = (MPI_Aint)slot * slot_size;
  for (int round = 0; round < rounds() / 2; ++round) {
    const int serial = round * thread_count + slot;
    uint8_t* out = new_payload(size, serial);
    uint8_t* in = allocate((size_t)size, 1);
    MPI_Put(out, size, MPI_BYTE, next, offset, size, MPI_BYTE, window);
    MPI_Win_flush(next, window);
    MPI_Get(in, size, MPI_BYTE, next, offset, size, MPI_BYTE, window);
    MPI_Win_flush(next, window);
    CHECK(holds(in, size, rank, serial));
    free(in);
    free(out);
  }
  return NULL;
}

static void threaded_messages(void) { run_threads(exchange); }

static void threaded_window(void) {
  void* memory = allocate(thread_count, slot_size);
  MPI_Win_create(memory, thread_count * slot_size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
  MPI_Win_lock_all(0, window);
  run_threads(put_and_read_back);
  MPI_Win_unlock_all(window);
  MPI_Win_free(&window);
  free(memory);
}

const struct Case thread_cases[] = {
    {"threaded-messages", threaded_messages},
    {"threaded-window", threaded_window},
    {NULL, NULL},
};
