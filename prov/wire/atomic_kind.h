#pragma once

#include <cstdint>

namespace rdl {

// The values are those of libfabric's fi_datatype and fi_op, and travel on the wire.
enum class AtomicType : std::uint8_t {
  int8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float32,
  float64,
  complex32,
  complex64,
  long_double,
  long_double_complex,
  int128,
  uint128,
  float16,
  bfloat16,
  float8_e4m3,
  float8_e5m2,
};

enum class AtomicOp : std::uint8_t {
  min,
  max,
  sum,
  product,
  logical_or,
  logical_and,
  bit_or,
  bit_and,
  logical_xor,
  bit_xor,
  read,
  write,
  swap_if_equal,
  swap_if_not_equal,
  swap_if_less_equal,
  swap_if_less,
  swap_if_greater_equal,
  swap_if_greater,
  masked_swap,
  difference,
};

}  // namespace rdl
