// Every rank sends to the next one in a ring.
#include <stdlib.h>

#include "mpi/check.h"

typedef int (*StartSend)(const void*, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request*);

// Around the limits of inject, of a datagram, of eager messages and of a record.
static const int sizes[] = {0,    1,    8,     63,    255,   257,    1023,   1400,   1473,
                            8191, 8193, 16385, 65535, 65537, 150000, 524289, 2000003};
enum { size_count = sizeof sizes / sizeof *sizes };

// One message of each size, in flight together.
struct Batch {
  uint8_t* payloads[size_count];
  MPI_Request requests[size_count];
};

static int size_of(int serial) { return scaled(sizes[serial]); }

static void start_batch(struct Batch* batch, StartSend start, bool one_tag) {
  for (int i = 0; i < size_count; ++i) {
    batch->payloads[i] = new_payload(size_of(i), i);
    start(batch->payloads[i], size_of(i), MPI_BYTE, next, one_tag ? 0 : i, MPI_COMM_WORLD,
          &batch->requests[i]);
  }
}

static void finish_batch(struct Batch* batch) {
  for (int i = 0; i < size_count; ++i) {
    MPI_Wait(&batch->requests[i], MPI_STATUS_IGNORE);
    free(batch->payloads[i]);
  }
}

static void check_status(const MPI_Status* status, int size, int tag) {
  int count = -1;
  MPI_Get_count(status, MPI_BYTE, &count);
  CHECK(count == size && status->MPI_SOURCE == previous && status->MPI_TAG == tag);
}

static void check_and_free(uint8_t* bytes, const MPI_Status* status, int serial, int tag) {
  check_status(status, size_of(serial), tag);
  CHECK(holds(bytes, size_of(serial), previous, serial));
  CHECK(bytes[size_of(serial)] == 0);
  free(bytes);
}

static uint8_t* room_for(int serial) { return allocate((size_t)size_of(serial) + 1, 1); }

static void receive(int serial, int source, int tag, int sent_tag) {
  uint8_t* bytes = room_for(serial);
  MPI_Status status;
  MPI_Recv(bytes, size_of(serial) + 1, MPI_BYTE, source, tag, MPI_COMM_WORLD, &status);
  check_and_free(bytes, &status, serial, sent_tag);
}

static void expected_messages(void) {
  struct Batch receives;
  for (int i = 0; i < size_count; ++i) {
    receives.payloads[i] = room_for(i);
    MPI_Irecv(receives.payloads[i], size_of(i), MPI_BYTE, previous, i, MPI_COMM_WORLD,
              &receives.requests[i]);
  }
  MPI_Barrier(MPI_COMM_WORLD);
  struct Batch sends;
  start_batch(&sends, MPI_Isend, false);
  for (int i = 0; i < size_count; ++i) {
    MPI_Status status;
    MPI_Wait(&receives.requests[i], &status);
    check_and_free(receives.payloads[i], &status, i, i);
  }
  finish_batch(&sends);
}

static void receive_in_reverse(StartSend start) {
  struct Batch sends;
  start_batch(&sends, start, false);
  for (int i = size_count - 1; i >= 0; --i) receive(i, previous, i, i);
  finish_batch(&sends);
}

static void unexpected_messages(void) { receive_in_reverse(MPI_Isend); }

static void synchronous_messages(void) { receive_in_reverse(MPI_Issend); }

static void wildcards_keep_order(void) {
  struct Batch sends;
  start_batch(&sends, MPI_Isend, true);
  for (int i = 0; i < size_count; ++i)
    receive(i, i % 2 ? MPI_ANY_SOURCE : previous, i % 3 ? 0 : MPI_ANY_TAG, 0);
  finish_batch(&sends);
}

static void synchronous_send_waits(void) {
  MPI_Request request;
  MPI_Issend(NULL, 0, MPI_BYTE, next, 0, MPI_COMM_WORLD, &request);
  MPI_Probe(previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  MPI_Barrier(MPI_COMM_WORLD);
  int complete = 1;
  MPI_Test(&request, &complete, MPI_STATUS_IGNORE);
  CHECK(!complete);
  MPI_Barrier(MPI_COMM_WORLD);
  receive(0, previous, 0, 0);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void probes(void) {
  struct Batch sends;
  start_batch(&sends, MPI_Isend, false);
  for (int i = 0; i < size_count; ++i) {
    MPI_Status status;
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &status);
    check_status(&status, size_of(i), i);
    receive(i, previous, i, i);
  }
  int found = 1;
  MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
  CHECK(!found);
  finish_batch(&sends);
}

static void matched_probes(void) {
  struct Batch sends;
  start_batch(&sends, MPI_Isend, true);
  MPI_Message claimed[size_count];
  MPI_Status status;
  for (int i = 0; i < size_count; ++i) {
    MPI_Mprobe(previous, 0, MPI_COMM_WORLD, &claimed[i], &status);
    check_status(&status, size_of(i), 0);
  }
  for (int i = size_count - 1; i >= 0; --i) {
    uint8_t* bytes = room_for(i);
    MPI_Mrecv(bytes, size_of(i), MPI_BYTE, &claimed[i], &status);
    check_and_free(bytes, &status, i, 0);
  }
  finish_batch(&sends);
}

static void cancel(void) {
  int untouched = -1;
  MPI_Request request;
  MPI_Status status;
  MPI_Irecv(&untouched, 1, MPI_INT, previous, 0, MPI_COMM_WORLD, &request);
  MPI_Cancel(&request);
  MPI_Wait(&request, &status);
  int cancelled = 0;
  MPI_Test_cancelled(&status, &cancelled);
  CHECK(cancelled);
  MPI_Barrier(MPI_COMM_WORLD);

  int received = -1;
  MPI_Sendrecv(&rank, 1, MPI_INT, next, 0, &received, 1, MPI_INT, previous, 0, MPI_COMM_WORLD,
               MPI_STATUS_IGNORE);
  CHECK(received == previous && untouched == -1);
}

static void truncation(void) {
  enum { room = 16 };
  struct Batch sends;
  start_batch(&sends, MPI_Isend, true);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  for (int i = 0; i < size_count; ++i) {
    if (i % 2 == 0 || size_of(i) <= room) {
      receive(i, previous, 0, 0);
      continue;
    }
    uint8_t bytes[2 * room] = {0};
    int kind = MPI_SUCCESS;
    MPI_Error_class(MPI_Recv(bytes, room, MPI_BYTE, previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE),
                    &kind);
    CHECK(kind == MPI_ERR_TRUNCATE);
    for (int beyond = room; beyond < 2 * room; ++beyond) CHECK(bytes[beyond] == 0);
  }
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
  finish_batch(&sends);
}

static void flood(void) {
  const int count = scaled(3000);
  int* values = allocate((size_t)count, sizeof *values);
  MPI_Request* requests = allocate((size_t)count, sizeof(MPI_Request));
  for (int i = 0; i < count; ++i) {
    values[i] = rank * count + i;
    MPI_Isend(&values[i], 1, MPI_INT, next, i, MPI_COMM_WORLD, &requests[i]);
  }
  for (int i = count - 1; i >= 0; --i) {
    int value = -1;
    MPI_Recv(&value, 1, MPI_INT, previous, i, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    CHECK(value == previous * count + i);
  }
  for (int i = 0; i < count; ++i) MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
  free(requests);
  free(values);
}

const struct Case point_to_point_cases[] = {
    {"expected", expected_messages},
    {"unexpected", unexpected_messages},
    {"synchronous", synchronous_messages},
    {"synchronous-waits", synchronous_send_waits},
    {"wildcards", wildcards_keep_order},
    {"probes", probes},
    {"matched-probes", matched_probes},
    {"cancel", cancel},
    {"truncation", truncation},
    {"flood", flood},
    {NULL, NULL},
};
