#include "api/support/usage.h"

#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <filesystem>
#include <fstream>

// Only a sanitizer's runtime has it, and then malloc is the sanitizer's.
// NOLINTNEXTLINE(bugprone-reserved-identifier): the sanitizers' own name.
extern "C" [[gnu::weak]] std::size_t __sanitizer_get_current_allocated_bytes();

namespace api {
namespace {

std::size_t entries_in(const char* path) {
  DIR* directory = opendir(path);
  if (directory == nullptr) fail(std::string("cannot list ") + path);
  std::size_t count = 0;
  while (const dirent* entry = readdir(directory)) count += entry->d_name[0] == '.' ? 0 : 1;
  closedir(directory);
  return count;
}

std::string temporary_pattern() {
  const char* directory = std::getenv("TMPDIR");
  return std::string(directory != nullptr ? directory : "/tmp") + "/rdl-api-XXXXXX";
}

}  // namespace

std::size_t open_descriptors() { return entries_in("/proc/self/fd"); }

std::size_t running_threads() { return entries_in("/proc/self/task"); }

std::size_t sleeps_of_threads(std::string_view name) {
  std::size_t total = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::ifstream status(task.path() / "status");
    std::string word;
    if (!(status >> word >> word) || word != name) continue;
    while (status >> word && word != "voluntary_ctxt_switches:") {
    }
    std::size_t count = 0;
    expect(!(status >> count).fail());
    total += count;
  }
  return total;
}

Milliseconds processor_time() { return Milliseconds(std::clock() / (CLOCKS_PER_SEC / 1000)); }

std::size_t heap_in_use() {
  if (__sanitizer_get_current_allocated_bytes != nullptr)
    return __sanitizer_get_current_allocated_bytes();
  const auto heap = mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

std::size_t resident_memory() {
  std::array<char, 128> text{};
  const int file = open("/proc/self/statm", O_RDONLY);
  expect(read(file, text.data(), text.size() - 1) > 0);
  close(file);
  const char* second_field = std::strchr(text.data(), ' ');
  return std::strtoul(second_field, nullptr, 10) * static_cast<std::size_t>(getpagesize());
}

TemporaryFile::TemporaryFile(std::string_view contents)
    : path_(temporary_pattern()), descriptor_(mkstemp(path_.data())) {
  expect_eq(write(descriptor_, contents.data(), contents.size()), contents.size());
}

TemporaryFile::~TemporaryFile() {
  close(descriptor_);
  unlink(path());
}

std::string TemporaryFile::contents() const {
  std::string text(static_cast<std::size_t>(lseek(descriptor_, 0, SEEK_END)), '\0');
  expect_eq(pread(descriptor_, text.data(), text.size(), 0), text.size());
  return text;
}

std::string standard_error_of(const std::function<void()>& action) {
  const TemporaryFile capture;
  const int original = dup(STDERR_FILENO);
  dup2(capture.descriptor(), STDERR_FILENO);
  action();
  dup2(original, STDERR_FILENO);
  close(original);
  return capture.contents();
}

}  // namespace api
