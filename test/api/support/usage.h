#pragma once

// What this process uses, and what it prints.

#include <cstdio>
#include <string>

#include "api/support/progress.h"

namespace api {

std::size_t open_descriptors();
std::size_t running_threads();
Milliseconds processor_time();

// Memory that the allocator has handed out since this was made, touched or not.
class HeapGrowth {
 public:
  std::size_t bytes() const;

 private:
  static std::size_t in_use();

  std::size_t start_ = in_use();
};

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
