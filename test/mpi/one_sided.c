#include <stdlib.h>

#include "mpi/check.h"

struct Window {
  MPI_Win handle;
  void* memory;
};

// Zeroed, and addressed in bytes.
static struct Window open_window(size_t count, size_t size) {
  struct Window window = {.memory = allocate(count, size)};
  MPI_Win_create(window.memory, (MPI_Aint)(count * size), 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                 &window.handle);
  return window;
}

static void close_window(struct Window* window) {
  MPI_Win_free(&window->handle);
  free(window->memory);
}

static void put_and_get(void) {
  static const int sizes[] = {1, 200, 9000, 1000003};
  struct Window window = open_window((size_t)scaled(sizes[3]) + 1, 1);
  const uint8_t* own = window.memory;
  for (int i = 0; i < 4; ++i) {
    const int size = scaled(sizes[i]);
    uint8_t* sent = new_payload(size, i);
    uint8_t* fetched = allocate((size_t)size, 1);
    MPI_Win_fence(0, window.handle);
    MPI_Put(sent, size, MPI_BYTE, next, 0, size, MPI_BYTE, window.handle);
    MPI_Win_fence(0, window.handle);
    CHECK(holds(own, size, previous, i) && own[size] == 0);
    MPI_Get(fetched, size, MPI_BYTE, next, 0, size, MPI_BYTE, window.handle);
    MPI_Win_fence(0, window.handle);
    CHECK(holds(fetched, size, rank, i));
    free(fetched);
    free(sent);
  }
  close_window(&window);
}

static void many_gets(void) {
  enum { size = 24 };
  const int count = scaled(4000);
  struct Window window = open_window((size_t)count, size);
  fill(window.memory, count * size, rank, 0);
  uint8_t* fetched = allocate((size_t)count, size);
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Win_lock(MPI_LOCK_SHARED, next, 0, window.handle);
  for (int offset = (count - 1) * size; offset >= 0; offset -= size)
    MPI_Get(fetched + offset, size, MPI_BYTE, next, offset, size, MPI_BYTE, window.handle);
  MPI_Win_unlock(next, window.handle);
  CHECK(holds(fetched, count * size, next, 0));
  free(fetched);
  close_window(&window);
}

static void accumulate(void) {
  enum { rounds = 3 };
  const int count = scaled(5000);
  struct Window window = open_window((size_t)count, sizeof(int64_t));
  int64_t* terms = allocate((size_t)count, sizeof *terms);
  for (int i = 0; i < count; ++i) terms[i] = rank + i;
  MPI_Win_fence(0, window.handle);
  for (int round = 0; round < rounds; ++round)
    MPI_Accumulate(terms, count, MPI_INT64_T, 0, 0, count, MPI_INT64_T, MPI_SUM, window.handle);
  MPI_Win_fence(0, window.handle);
  const int64_t* sums = window.memory;
  for (int i = 0; rank == 0 && i < count; ++i)
    CHECK(sums[i] == rounds * (ranks * (ranks - 1) / 2 + ranks * i));
  free(terms);
  close_window(&window);
}

// Every ticket must be drawn exactly once.
static void fetch_and_add(void) {
  const int each = 200 / ranks;
  const int total = each * ranks;
  const int64_t one = 1;
  struct Window window = open_window(1, sizeof one);
  int64_t* tickets = allocate((size_t)each, sizeof *tickets);
  MPI_Win_lock_all(0, window.handle);
  for (int i = 0; i < each; ++i)
    MPI_Fetch_and_op(&one, &tickets[i], MPI_INT64_T, 0, 0, MPI_SUM, window.handle);
  MPI_Win_unlock_all(window.handle);

  int* draws = allocate((size_t)total, sizeof *draws);
  for (int i = 0; i < each; ++i) {
    CHECK(tickets[i] >= 0 && tickets[i] < total);
    ++draws[tickets[i]];
  }
  MPI_Allreduce(MPI_IN_PLACE, draws, total, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  for (int i = 0; i < total; ++i) CHECK(draws[i] == 1);
  free(draws);
  free(tickets);
  close_window(&window);
}

// All ranks race for each slot. One wins, and the others see who.
static void compare_and_swap(void) {
  const int64_t vacant = 0;
  const int64_t own = rank + 1;
  struct Window window = open_window(1, sizeof own);
  int64_t* found = allocate((size_t)ranks, sizeof *found);
  MPI_Win_fence(0, window.handle);
  for (int target = 0; target < ranks; ++target)
    MPI_Compare_and_swap(&own, &vacant, &found[target], MPI_INT64_T, target, 0, window.handle);
  MPI_Win_fence(0, window.handle);

  int64_t* winners = allocate((size_t)ranks, sizeof *winners);
  MPI_Allgather(window.memory, 1, MPI_INT64_T, winners, 1, MPI_INT64_T, MPI_COMM_WORLD);
  for (int target = 0; target < ranks; ++target) {
    CHECK(winners[target] >= 1 && winners[target] <= ranks);
    CHECK(found[target] == (winners[target] == own ? vacant : winners[target]));
  }
  free(winners);
  free(found);
  close_window(&window);
}

const struct Case one_sided_cases[] = {
    {"put-get", put_and_get},
    {"many-gets", many_gets},
    {"accumulate", accumulate},
    {"fetch-add", fetch_and_add},
    {"compare-and-swap", compare_and_swap},
    {NULL, NULL},
};
