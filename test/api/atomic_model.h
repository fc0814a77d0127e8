#pragma once

// The definitions of fi_atomic(3), over bytes.

#include <rdma/fi_atomic.h>

#include "api/support/buffer.h"

namespace api {

enum class AtomicCall { base, fetch, compare };

struct AtomicType {
  const char* name;
  fi_datatype datatype;
  std::size_t size;
  bool has_order;
  bool has_bits;

  // Writes one of a few telling values: zero, one, a negative one, the extremes.
  void (*sample)(std::size_t which, std::uint8_t* value);
  void (*apply)(fi_op op, std::uint8_t* target, const std::uint8_t* operand,
                const std::uint8_t* compare);
  bool (*equal)(const std::uint8_t* one, const std::uint8_t* other);  // Ignores padding.
};

constexpr std::size_t atomic_sample_count = 5;

std::span<const AtomicType> atomic_types();

bool is_valid(AtomicCall call, const AtomicType& type, fi_op op);

}  // namespace api
