#include "api/support/check.h"

#include <rdma/fi_errno.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstdio>

namespace api {
namespace {

thread_local const Note* innermost_note = nullptr;

}  // namespace

void fail(const std::string& reason, Where where) {
  std::printf("%s:%d: %s\n", where.file, where.line, reason.c_str());
  if (innermost_note != nullptr) innermost_note->print();
  std::fflush(stdout);
  _exit(1);
}

Note::Note(std::string text) : text_(std::move(text)), outer_(innermost_note) {
  innermost_note = this;
}

Note::Note(const char* name, std::uint64_t value) : Note(name + (" " + show(value))) {}

Note::~Note() { innermost_note = outer_; }

void Note::print() const {
  std::printf("  with %s\n", text_.c_str());
  if (outer_ != nullptr) outer_->print();
}

std::string show(const void* pointer) {
  std::array<char, 24> text{};
  std::snprintf(text.data(), text.size(), "%p", pointer);
  return text.data();
}

std::string show(std::string_view text) { return '"' + std::string(text) + '"'; }

std::string show_number(std::int64_t number) {
  if (number < -1 && number > -FI_ERRNO_MAX)
    return std::to_string(number) + " (" + fi_strerror(static_cast<int>(-number)) + ")";
  if (number < 256) return std::to_string(number);
  std::array<char, 48> text{};
  std::snprintf(text.data(), text.size(), "%" PRId64 " (%#" PRIx64 ")", number,
                static_cast<std::uint64_t>(number));
  return text.data();
}

void expect_ok(std::int64_t result, Where where) { expect_eq(result, 0, where); }

void expect_refused(std::int64_t result, Where where) {
  if (result >= 0 || result == -FI_EAGAIN || result == -FI_ENOSYS)
    fail("got " + show(result) + ", expected a permanent error", where);
}

void expect_at_most(std::uint64_t actual, std::uint64_t limit, Where where) {
  if (actual > limit) fail("got " + show(actual) + ", expected at most " + show(limit), where);
}

void expect_at_least(std::uint64_t actual, std::uint64_t limit, Where where) {
  if (actual < limit) fail("got " + show(actual) + ", expected at least " + show(limit), where);
}

void expect_bits(std::uint64_t actual, std::uint64_t bits, Where where) {
  if ((actual & bits) != bits)
    fail(show(actual) + " lacks the bits " + show(bits & ~actual), where);
}

void expect_mentions(std::string_view text, std::string_view part, Where where) {
  if (text.find(part) == std::string_view::npos)
    fail(show(text) + " does not mention " + show(part), where);
}

}  // namespace api
