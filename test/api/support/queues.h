#pragma once

#include <rdma/fi_domain.h>

#include <deque>

#include "api/support/buffer.h"
#include "api/support/owned.h"
#include "api/support/progress.h"

namespace api {

// A completion or an error.
struct Entry : fi_cq_tagged_entry {
  fi_addr_t source = FI_ADDR_NOTAVAIL;
  int error = 0;
  std::size_t overflow = 0;
  Buffer error_data;
  std::string message;  // From fi_cq_strerror.
};

// A completion queue, and what has been read from it. Only the tagged format is polled.
class Queue final : public Polled {
 public:
  explicit Queue(fid_domain* domain, fi_cq_attr attr = {.format = FI_CQ_FORMAT_TAGGED});

  void poll() override;

  // These wait for an entry and take it: the oldest, or the oldest with that context.
  Entry next(Where where = Where::here());
  Entry take(const void* context, Where where = Where::here());
  Entry done(Where where = Where::here());
  Entry done(const void* context, Where where = Where::here());
  Entry failed(const void* context, int error, Where where = Where::here());

  // Takes that many entries, which must be successes.
  void drain(std::size_t count, Where where = Where::here());

  void expect_empty(Where where = Where::here());

  Owned<fid_cq> cq;
  std::deque<Entry> entries;

 private:
  void read_error();
};

void expect_outcome(const Entry& entry, int error, Where where = Where::here());

// An event or an error.
struct Event {
  std::uint32_t kind = 0;
  fid_t fid = nullptr;
  Info info;                // Of a connection request.
  Buffer data;              // Connection data, or an error's.
  void* context = nullptr;  // Of an address vector's event, or an error.
  std::uint64_t number = 0;
  int error = 0;
  std::string message;  // From fi_eq_strerror.
};

class EventQueue final : public Polled {
 public:
  explicit EventQueue(fid_fabric* fabric, fi_eq_attr attr = {.wait_obj = FI_WAIT_UNSPEC});

  void poll() override;

  // These wait for the oldest event, and take it.
  Event next(Where where = Where::here());
  Event happened(std::uint32_t kind, fid_t fid, Where where = Where::here());
  Event failed(int error, Where where = Where::here());

  Owned<fid_eq> eq;
  std::deque<Event> events;

 private:
  void read_error();
};

class Counter {
 public:
  explicit Counter(fid_domain* domain, fi_cntr_attr attr = {.wait_obj = FI_WAIT_UNSPEC});

  std::uint64_t value() const { return fi_cntr_read(cntr); }
  std::uint64_t errors() const { return fi_cntr_readerr(cntr); }

  // Waits for exactly these values.
  void reaches(std::uint64_t successes, std::uint64_t failures = 0,
               Where where = Where::here()) const;

  Owned<fid_cntr> cntr;
};

}  // namespace api
