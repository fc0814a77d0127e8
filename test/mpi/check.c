#include "mpi/check.h"

#include <stdio.h>
#include <stdlib.h>

void fail(const char* file, int line, const char* condition) {
  fprintf(stderr, "%s:%d: rank %d: not true: %s\n", file, line, rank, condition);
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  abort();
}

void* allocate(size_t count, size_t size) {
  void* memory = calloc(count + 1, size);
  CHECK(memory);
  return memory;
}

static uint8_t payload_byte(int position, int sender, int serial) {
  const uint32_t mixed = (uint32_t)position + (uint32_t)sender * 7919 + (uint32_t)serial * 104729;
  return (uint8_t)((mixed * 2654435761U) >> 24);
}

void fill(uint8_t* bytes, int size, int sender, int serial) {
  for (int i = 0; i < size; ++i) bytes[i] = payload_byte(i, sender, serial);
}

bool holds(const uint8_t* bytes, int size, int sender, int serial) {
  for (int i = 0; i < size; ++i)
    if (bytes[i] != payload_byte(i, sender, serial)) return false;
  return true;
}

uint8_t* new_payload(int size, int serial) {
  uint8_t* bytes = allocate((size_t)size, 1);
  fill(bytes, size, rank, serial);
  return bytes;
}
