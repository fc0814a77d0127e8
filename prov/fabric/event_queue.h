#pragma once

#include "fabric/fabric.h"

namespace rdl {

// Has a lock of its own, so it may be written to with or without a runtime's.
class EventQueue final : public Object {
 public:
  // An fi_eq_entry, such as FI_AV_COMPLETE.
  void report(std::uint32_t event, fid& source, void* context, std::uint64_t data) noexcept;
  // An fi_eq_err_entry. `error` is a positive FI_E* value.
  void report_error(fid& source, void* context, std::uint64_t data, int error,
                    std::string_view cause = {}) noexcept;
};

}  // namespace rdl
