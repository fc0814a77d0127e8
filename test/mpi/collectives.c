#include <stdlib.h>

#include "mpi/check.h"

static const int sizes[] = {1, 3000, 100000};
enum { size_count = sizeof sizes / sizeof *sizes };

static uint8_t* part(uint8_t* bytes, int size, int index) {
  return bytes + (ptrdiff_t)size * index;
}

static void broadcast(void) {
  for (int i = 0; i < size_count; ++i) {
    const int size = scaled(sizes[i] * 10);
    const int root = i % ranks;
    uint8_t* bytes = new_payload(size, i);
    MPI_Bcast(bytes, size, MPI_BYTE, root, MPI_COMM_WORLD);
    CHECK(holds(bytes, size, root, i));
    free(bytes);
  }
}

static void all_reduce(void) {
  for (int i = 0; i < size_count; ++i) {
    const int count = scaled(sizes[i]);
    int* values = allocate((size_t)count, sizeof *values);
    for (int j = 0; j < count; ++j) values[j] = rank + j;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int j = 0; j < count; ++j) CHECK(values[j] == ranks * (ranks - 1) / 2 + ranks * j);
    free(values);
  }
}

static void gather(void) {
  for (int i = 0; i < size_count; ++i) {
    const int size = scaled(sizes[i]);
    uint8_t* own = new_payload(size, i);
    uint8_t* all = allocate((size_t)ranks, (size_t)size);
    MPI_Gather(own, size, MPI_BYTE, all, size, MPI_BYTE, 0, MPI_COMM_WORLD);
    for (int peer = 0; rank == 0 && peer < ranks; ++peer)
      CHECK(holds(part(all, size, peer), size, peer, i));
    free(all);
    free(own);
  }
}

static void all_to_all(void) {
  for (int i = 0; i < size_count; ++i) {
    const int size = scaled(sizes[i]);
    uint8_t* out = allocate((size_t)ranks, (size_t)size);
    uint8_t* in = allocate((size_t)ranks, (size_t)size);
    for (int peer = 0; peer < ranks; ++peer)
      fill(part(out, size, peer), size, rank, i * ranks + peer);
    MPI_Alltoall(out, size, MPI_BYTE, in, size, MPI_BYTE, MPI_COMM_WORLD);
    for (int peer = 0; peer < ranks; ++peer)
      CHECK(holds(part(in, size, peer), size, peer, i * ranks + rank));
    free(in);
    free(out);
  }
}

static void split_communicator(void) {
  MPI_Comm half;
  MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
  int sum = 0;
  MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, half);
  for (int member = rank % 2; member < ranks; member += 2) sum -= member;
  CHECK(sum == 0);
  MPI_Comm_free(&half);
}

const struct Case collective_cases[] = {
    {"broadcast", broadcast},   {"all-reduce", all_reduce},    {"gather", gather},
    {"all-to-all", all_to_all}, {"split", split_communicator}, {NULL, NULL},
};
