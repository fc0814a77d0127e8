#pragma once

#include "base/bytes.h"
#include "wire/atomic_kind.h"

namespace rdl {

// Zero for a value that names no type.
std::size_t atomic_size(AtomicType type);

// Any values may be passed, also those that name nothing.
bool atomic_is_valid(AtomicType type, AtomicOp op);

constexpr bool atomic_compares(AtomicOp op) {
  return op >= AtomicOp::swap_if_equal && op <= AtomicOp::masked_swap;
}

// Applies a valid operation to each element of `target`, each one atomically. The other arrays are
// as long as `target`, need no alignment, and are null where unused.
void apply_atomic(AtomicType type, AtomicOp op, MutableBytes target, const std::byte* operand,
                  const std::byte* compare, std::byte* previous);

}  // namespace rdl
