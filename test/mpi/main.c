// usage: mpi-test [--small] [--until FILE] NAME... [-NAME...]
// Runs the named groups and cases, less those after a dash, on two or more ranks. With --until it
// repeats them, and the last round is the first to begin after that file has appeared.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "mpi/check.h"

int rank;
int ranks;
int next;
int previous;

static char** arguments;
static bool small;

static const struct Group {
  const char* name;
  const struct Case* cases;
} groups[] = {
    {"point-to-point", point_to_point_cases},
    {"collectives", collective_cases},
    {"one-sided", one_sided_cases},
    {"threads", thread_cases},
    {NULL, NULL},
};

int scaled(int amount) { return small && amount > 64 ? 64 + amount / 16 : amount; }

static bool given(const char* prefix, const char* name) {
  const size_t length = strlen(prefix);
  for (char** argument = arguments; *argument; ++argument)
    if (strncmp(*argument, prefix, length) == 0 && strcmp(*argument + length, name) == 0)
      return true;
  return false;
}

static void run(const struct Case* test) {
  const double start = MPI_Wtime();
  test->run();
  MPI_Barrier(MPI_COMM_WORLD);
  if (rank == 0) printf("ok %s (%.2f s)\n", test->name, MPI_Wtime() - start);
  fflush(stdout);
}

// Returns the number of cases.
static int run_round(void) {
  int cases_run = 0;
  for (const struct Group* group = groups; group->name; ++group) {
    for (const struct Case* test = group->cases; test->name; ++test) {
      if (given("-", test->name) || !(given("", group->name) || given("", test->name))) continue;
      run(test);
      ++cases_run;
    }
  }
  return cases_run;
}

static bool awaits_file(void) {
  for (char** argument = arguments; *argument; ++argument) {
    if (strcmp(*argument, "--until") != 0) continue;
    CHECK(argument[1] != NULL);
    int is_missing = access(argument[1], F_OK) != 0;
    MPI_Bcast(&is_missing, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return is_missing;
  }
  return false;
}

int main(int argc, char** argv) {
  arguments = argv + 1;
  small = given("--", "small");
  const int wanted = given("", "threads") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
  int provided = 0;
  MPI_Init_thread(&argc, &argv, wanted, &provided);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  CHECK(provided >= wanted && ranks >= 2);
  next = (rank + 1) % ranks;
  previous = (rank + ranks - 1) % ranks;

  while (awaits_file()) run_round();
  const int cases_run = run_round();
  CHECK(cases_run > 0);

  // Nothing but closing the endpoint is left to deliver this.
  int last_word = rank;
  if (rank == 0) MPI_Send(&last_word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD);
  if (rank == 1) MPI_Recv(&last_word, 1, MPI_INT, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  CHECK(rank != 1 || last_word == 0);
  MPI_Finalize();
  if (rank == 1) printf("mpi-test: finished %d cases\n", cases_run);
  return EXIT_SUCCESS;
}
