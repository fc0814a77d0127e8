#pragma once

// What this process uses, and what it prints.

#include <string>

#include "api/support/progress.h"

namespace api {

std::size_t open_descriptors();
std::size_t running_threads();
// How often the threads with that name have gone to sleep.
std::size_t sleeps_of_threads(std::string_view name);
Milliseconds processor_time();

// What malloc has handed out, touched or not.
std::size_t heap_in_use();
std::size_t resident_memory();

// How far a measure has risen since this was made.
template <std::size_t (*measure)()>
class Growth {
 public:
  std::size_t bytes() const {
    const std::size_t now = measure();
    return now > start_ ? now - start_ : 0;
  }

 private:
  std::size_t start_ = measure();
};

using HeapGrowth = Growth<heap_in_use>;
using ResidentGrowth = Growth<resident_memory>;

// A file that is removed with it.
class TemporaryFile {
 public:
  explicit TemporaryFile(std::string_view contents = {});
  TemporaryFile(const TemporaryFile&) = delete;
  ~TemporaryFile();

  const char* path() const { return path_.c_str(); }
  int descriptor() const { return descriptor_; }
  std::string contents() const;

 private:
  std::string path_;
  int descriptor_;
};

// What an action writes to standard error.
std::string standard_error_of(const std::function<void()>& action);

}  // namespace api
