#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

namespace api {

// As a default argument, the caller's place in the source.
struct Where {
  const char* file;
  int line;

  static Where here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

// Ends the case's process. CMocka's own assertions would jump over destructors, and work in
// neither threads nor child processes.
[[noreturn]] void fail(const std::string& reason, Where where = Where::here());

// While it lives, a failure in this thread also prints its text: the row of a table, say.
class Note {
 public:
  explicit Note(std::string text);
  Note(const char* name, std::uint64_t value);
  Note(const Note&) = delete;
  ~Note();

  void print() const;

 private:
  std::string text_;
  const Note* outer_;
};

std::string show(const void* pointer);
std::string show(std::string_view text);
std::string show_number(std::int64_t number);

template <typename T>
concept Number = std::is_integral_v<T> || std::is_enum_v<T>;

std::string show(Number auto number) { return show_number(static_cast<std::int64_t>(number)); }

inline void expect(bool condition, Where where = Where::here()) {
  if (!condition) fail("the condition is false", where);
}

template <typename Actual, typename Expected>
void expect_eq(const Actual& actual, const Expected& expected, Where where = Where::here()) {
  bool equal = false;
  if constexpr (Number<Actual>) {
    equal = static_cast<std::int64_t>(actual) == static_cast<std::int64_t>(expected);
  } else {
    equal = actual == expected;
  }
  if (!equal) fail("got " + show(actual) + ", expected " + show(expected), where);
}

// For the result of a libfabric or system call.
void expect_ok(std::int64_t result, Where where = Where::here());
void expect_refused(std::int64_t result, Where where = Where::here());

void expect_at_most(std::uint64_t actual, std::uint64_t limit, Where where = Where::here());
void expect_at_least(std::uint64_t actual, std::uint64_t limit, Where where = Where::here());
void expect_bits(std::uint64_t actual, std::uint64_t bits, Where where = Where::here());
void expect_mentions(std::string_view text, std::string_view part, Where where = Where::here());

}  // namespace api
