#pragma once

#include <cmath>
#include <cstdio>

namespace bench {

// One result: a JSON object on a line of standard output.
class Record {
 public:
  Record() { std::printf("{"); }
  Record(const Record&) = delete;
  Record& operator=(const Record&) = delete;
  ~Record() {
    std::printf("}\n");
    std::fflush(stdout);
  }

  template <typename Number>
  Record& add(const char* name, Number number) {
    const auto value = static_cast<double>(number);
    if (!std::isfinite(value)) return *this;
    std::printf("%s\"%s\": %.7g", separator_, name, value);
    separator_ = ", ";
    return *this;
  }

 private:
  const char* separator_ = "";
};

}  // namespace bench
