#pragma once

#include <stdexcept>
#include <string>

namespace rdl {

// Why an object could not be opened or a call was refused. The C shim logs the text and returns
// the code, which is a positive errno or FI_E* value.
class Failure : public std::runtime_error {
 public:
  Failure(int code, const std::string& cause) : std::runtime_error(cause), code_(code) {}
  int code() const { return code_; }

 private:
  int code_;
};

}  // namespace rdl
