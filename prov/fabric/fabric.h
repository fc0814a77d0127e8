#pragma once

#include <string>

#include "fabric/object.h"

namespace rdl {

class Fabric final : public Object {
 public:
  Fabric(const fi_fabric_attr& attributes, void* context);

  fid_fabric* handle() { return &face_.c; }

  // The version that the application asked for, which decides the sizes of its structs.
  std::uint32_t api_version() const { return face_.c.api_version; }
  // The provider below: "udp" or "verbs".
  const std::string& core() const { return core_; }
  const std::string& name() const { return name_; }

 private:
  Face<fid_fabric> face_;
  std::string core_;
  std::string name_;
};

}  // namespace rdl
