#pragma once

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct Case {
  const char* name;
  void (*run)(void);
};

// Each list ends with an empty case.
extern const struct Case point_to_point_cases[];
extern const struct Case collective_cases[];
extern const struct Case one_sided_cases[];
extern const struct Case thread_cases[];

extern int rank;
extern int ranks;
// The neighbours in a ring of all ranks.
extern int next;
extern int previous;

// MPI's default error handler ends the job, so results of MPI calls need no check.
#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))
_Noreturn void fail(const char* file, int line, const char* condition);

// A size or a count, cut down by --small.
int scaled(int amount);

// Zeroed, and never null.
void* allocate(size_t count, size_t size);

// A payload differs at every position, and for every sender and serial number.
void fill(uint8_t* bytes, int size, int sender, int serial);
bool holds(const uint8_t* bytes, int size, int sender, int serial);
uint8_t* new_payload(int size, int serial);
