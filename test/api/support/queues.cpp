#include "api/support/queues.h"

#include <algorithm>
#include <array>
#include <cstring>

namespace api {
namespace {

constexpr std::size_t error_data_room = 512;
constexpr std::size_t message_room = 512;

template <typename T>
T take_oldest(std::deque<T>& queue, Where where) {
  eventually([&] { return !queue.empty(); }, where);
  T oldest = std::move(queue.front());
  queue.pop_front();
  return oldest;
}

// Before API 1.5 the data stays in the provider's buffer, and its size is not told.
Buffer error_data_of(const auto& error, Bytes room) {
  if (error.err_data != room.data()) return {};
  expect_at_most(error.err_data_size, room.size());
  return {room.data(), room.data() + error.err_data_size};
}

void expect_error(int actual, const std::string& message, int expected, Where where) {
  if (actual != expected)
    fail("got " + show(-actual) + " " + message + ", expected " + show(-expected), where);
}

}  // namespace

Queue::Queue(fid_domain* domain, fi_cq_attr attr) {
  if (attr.format != FI_CQ_FORMAT_TAGGED) pause();
  expect_ok(fi_cq_open(domain, &attr, cq.out(), this));
}

void Queue::poll() {
  constexpr std::size_t batch = 64;
  std::array<fi_cq_tagged_entry, batch> read;
  std::array<fi_addr_t, batch> sources;
  const ssize_t count = fi_cq_readfrom(cq, read.data(), batch, sources.data());
  if (count == -FI_EAGAIN) return;
  if (count == -FI_EAVAIL) return read_error();
  if (count <= 0) fail("fi_cq_readfrom gave " + show(count));
  for (std::size_t i = 0; std::cmp_less(i, count); ++i) entries.push_back({read[i], sources[i]});
}

void Queue::read_error() {
  std::array<std::uint8_t, error_data_room> data{};
  fi_cq_err_entry error{.err_data = data.data(), .err_data_size = data.size()};
  expect_eq(fi_cq_readerr(cq, &error, 0), 1);
  expect(error.err > 0);
  Entry entry{{error.op_context, error.flags, error.len, error.buf, error.data, error.tag}};
  entry.error = error.err;
  entry.overflow = error.olen;
  entry.error_data = error_data_of(error, data);
  std::array<char, message_room> text{};
  entry.message = fi_cq_strerror(cq, error.prov_errno, error.err_data, text.data(), text.size());
  entries.push_back(std::move(entry));
}

Entry Queue::next(Where where) { return take_oldest(entries, where); }

Entry Queue::take(const void* context, Where where) {
  const auto find = [&] { return std::ranges::find(entries, context, &Entry::op_context); };
  eventually([&] { return find() != entries.end(); }, where);
  const auto found = find();
  Entry entry = std::move(*found);
  entries.erase(found);
  return entry;
}

Entry Queue::done(Where where) {
  Entry entry = next(where);
  expect_outcome(entry, 0, where);
  return entry;
}

Entry Queue::done(const void* context, Where where) { return failed(context, 0, where); }

Entry Queue::failed(const void* context, int error, Where where) {
  Entry entry = take(context, where);
  expect_outcome(entry, error, where);
  return entry;
}

void Queue::drain(std::size_t count, Where where) {
  for (std::size_t i = 0; i < count; ++i) done(where);
}

void Queue::expect_empty(Where where) {
  poll();
  if (entries.empty()) return;
  const Entry& entry = entries.front();
  fail("a stray entry with context " + show(entry.op_context) + ", flags " + show(entry.flags) +
           " and result " + show(-entry.error) + " " + entry.message,
       where);
}

void expect_outcome(const Entry& entry, int error, Where where) {
  expect_error(entry.error, entry.message, error, where);
}

EventQueue::EventQueue(fid_fabric* fabric, fi_eq_attr attr) {
  expect_ok(fi_eq_open(fabric, &attr, eq.out(), this));
}

void EventQueue::poll() {
  alignas(fi_eq_cm_entry) std::array<std::uint8_t, 1024> room;
  Event event;
  const ssize_t size = fi_eq_read(eq, &event.kind, room.data(), room.size(), 0);
  if (size == -FI_EAGAIN) return;
  if (size == -FI_EAVAIL) return read_error();
  if (std::cmp_less(size, sizeof(fi_eq_cm_entry))) fail("fi_eq_read gave " + show(size));
  if (event.kind == FI_AV_COMPLETE) {
    const auto* entry = reinterpret_cast<const fi_eq_entry*>(room.data());
    event.fid = entry->fid;
    event.context = entry->context;
    event.number = entry->data;
  } else {
    const auto* entry = reinterpret_cast<const fi_eq_cm_entry*>(room.data());
    event.fid = entry->fid;
    if (event.kind == FI_CONNREQ) event.info.reset(entry->info);
    event.data.assign(room.begin() + sizeof *entry, room.begin() + size);
  }
  events.push_back(std::move(event));
}

void EventQueue::read_error() {
  std::array<std::uint8_t, error_data_room> data{};
  fi_eq_err_entry error{.err_data = data.data(), .err_data_size = data.size()};
  expect(fi_eq_readerr(eq, &error, 0) > 0);
  expect(error.err > 0);
  std::array<char, message_room> text{};
  events.push_back({
      .fid = error.fid,
      .data = error_data_of(error, data),
      .context = error.context,
      .number = error.data,
      .error = error.err,
      .message = fi_eq_strerror(eq, error.prov_errno, error.err_data, text.data(), text.size()),
  });
}

Event EventQueue::next(Where where) { return take_oldest(events, where); }

Event EventQueue::happened(std::uint32_t kind, fid_t fid, Where where) {
  Event event = failed(0, where);
  expect_eq(event.kind, kind, where);
  expect_eq(event.fid, fid, where);
  return event;
}

Event EventQueue::failed(int error, Where where) {
  Event event = next(where);
  expect_error(event.error, event.message, error, where);
  return event;
}

Counter::Counter(fid_domain* domain, fi_cntr_attr attr) {
  expect_ok(fi_cntr_open(domain, &attr, cntr.out(), this));
}

void Counter::reaches(std::uint64_t successes, std::uint64_t failures, Where where) const {
  eventually([&] { return value() + errors() >= successes + failures; }, where);
  expect_eq(value(), successes, where);
  expect_eq(errors(), failures, where);
}

}  // namespace api
