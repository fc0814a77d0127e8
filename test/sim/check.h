#pragma once

#include <string>

namespace rdl::sim {

// As a default argument, the caller's place. clang++ 14 has no std::source_location.
struct Place {
  const char* file;
  unsigned line;

  static Place current(const char* file = __builtin_FILE(), unsigned line = __builtin_LINE()) {
    return {file, line};
  }
};

// Names what runs now. A failed check, a crash or a hang prints it with the command to replay it.
void begin_run(const std::string& command);
// Fails if a figure has missed its bound.
void end_run();
// Says which of a scenario's variants runs now.
void set_variant(const std::string& variant);

// Ends the program, since most checks run where no exception may pass.
[[noreturn]] void fail(const char* claim, Place place);

inline void require(bool holds, const char* claim, Place place = Place::current()) {
  if (!holds) fail(claim, place);
}

// Both print the figure, so that a log shows how much margin there is. A miss fails only at
// end_run(), so that the log has the whole table.
void require_at_least(const char* figure, double value, double least,
                      Place place = Place::current());
void require_at_most(const char* figure, double value, double most, Place place = Place::current());

// Whether to print every datagram and operation.
inline bool tracing = false;

}  // namespace rdl::sim
