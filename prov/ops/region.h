#pragma once

#include <memory>
#include <unordered_map>

#include "base/segments.h"

namespace rdl {

// Memory that peers may access. Transfers share ownership of this description, not of the memory.
struct Region {
  Segments memory;
  std::uint64_t base = 0;  // The address by which peers name its first byte.
  bool readable = false;
  bool writable = false;
  void* owner = nullptr;  // The registrar's own.

  bool closed = false;
  std::size_t pins = 0;  // Frames in flight that point into the memory.
};

// By key. To take a region away: erase it, then call Runtime::close_region.
using RegionTable = std::unordered_map<std::uint64_t, std::shared_ptr<Region>>;

}  // namespace rdl
