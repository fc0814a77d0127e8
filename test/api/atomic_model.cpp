#include "api/atomic_model.h"

#include <array>
#include <complex>
#include <cstring>

namespace api {
namespace {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

template <typename T>
constexpr bool is_complex = requires(T value) { value.imag(); };
template <typename T>
constexpr bool is_integer = !is_complex<T> && !std::is_floating_point_v<T>;

template <typename T>
T load(const std::uint8_t* bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof value);
  return value;
}

// The fractions are exact, so that no result depends on rounding.
template <typename T>
T sample_value(std::size_t which) {
  if constexpr (is_complex<T>) {
    return std::array<T, atomic_sample_count>{T{}, T{1, 0}, T{0, -2.5}, T{1, 3},
                                              T{-8, 0.25}}[which];
  } else if constexpr (is_integer<T>) {
    const Uint128 top_bit = Uint128{1} << (8 * sizeof(T) - 1);
    return static_cast<T>(
        std::array<Uint128, atomic_sample_count>{0, 1, ~Uint128{2}, top_bit, top_bit - 1}[which]);
  } else {
    return std::array<T, atomic_sample_count>{0, 1, -2.5, 1024, -0.0}[which];
  }
}

template <typename T>
T ordered_result(fi_op op, T target, T operand, T compare) {
  switch (op) {
    case FI_MIN:
      return operand < target ? operand : target;
    case FI_MAX:
      return operand > target ? operand : target;
    case FI_CSWAP_LE:
      return compare <= target ? operand : target;
    case FI_CSWAP_LT:
      return compare < target ? operand : target;
    case FI_CSWAP_GE:
      return compare >= target ? operand : target;
    default:
      return compare > target ? operand : target;
  }
}

// In the widest type, where overflow is defined.
Uint128 integer_result(fi_op op, Uint128 target, Uint128 operand, Uint128 compare) {
  switch (op) {
    case FI_SUM:
      return target + operand;
    case FI_PROD:
      return target * operand;
    case FI_BOR:
      return target | operand;
    case FI_BAND:
      return target & operand;
    case FI_BXOR:
      return target ^ operand;
    default:
      return (operand & compare) | (target & ~compare);
  }
}

bool needs_order(fi_op op) {
  return op == FI_MIN || op == FI_MAX || (op >= FI_CSWAP_LE && op <= FI_CSWAP_GT);
}

bool needs_bits(fi_op op) {
  return op == FI_BOR || op == FI_BAND || op == FI_BXOR || op == FI_MSWAP;
}

template <typename T>
T result(fi_op op, T target, T operand, T compare) {
  const auto truth = [](bool value) { return value ? T{1} : T{}; };
  switch (op) {
    case FI_LOR:
      return truth(target != T{} || operand != T{});
    case FI_LAND:
      return truth(target != T{} && operand != T{});
    case FI_LXOR:
      return truth((target != T{}) != (operand != T{}));
    case FI_ATOMIC_READ:
      return target;
    case FI_ATOMIC_WRITE:
      return operand;
    case FI_CSWAP:
      return compare == target ? operand : target;
    case FI_CSWAP_NE:
      return compare != target ? operand : target;
    default:
      break;
  }
  if constexpr (!is_complex<T>) {
    if (needs_order(op)) return ordered_result(op, target, operand, compare);
  }
  if constexpr (is_integer<T>) {
    return static_cast<T>(integer_result(op, static_cast<Uint128>(target),
                                         static_cast<Uint128>(operand),
                                         static_cast<Uint128>(compare)));
  } else {
    return op == FI_SUM ? target + operand : target * operand;
  }
}

template <typename T>
constexpr AtomicType describe(const char* name, fi_datatype datatype) {
  return {
      name,
      datatype,
      sizeof(T),
      !is_complex<T>,
      is_integer<T>,
      [](std::size_t which, std::uint8_t* bytes) {
        const T value = sample_value<T>(which);
        std::memcpy(bytes, &value, sizeof value);
      },
      [](fi_op op, std::uint8_t* target, const std::uint8_t* operand, const std::uint8_t* compare) {
        const T value = result(op, load<T>(target), load<T>(operand), load<T>(compare));
        std::memcpy(target, &value, sizeof value);
      },
      [](const std::uint8_t* one, const std::uint8_t* other) {
        return load<T>(one) == load<T>(other);
      },
  };
}

constexpr std::array types{
    describe<std::int8_t>("FI_INT8", FI_INT8),
    describe<std::uint8_t>("FI_UINT8", FI_UINT8),
    describe<std::int16_t>("FI_INT16", FI_INT16),
    describe<std::uint16_t>("FI_UINT16", FI_UINT16),
    describe<std::int32_t>("FI_INT32", FI_INT32),
    describe<std::uint32_t>("FI_UINT32", FI_UINT32),
    describe<std::int64_t>("FI_INT64", FI_INT64),
    describe<std::uint64_t>("FI_UINT64", FI_UINT64),
    describe<Int128>("FI_INT128", FI_INT128),
    describe<Uint128>("FI_UINT128", FI_UINT128),
    describe<float>("FI_FLOAT", FI_FLOAT),
    describe<double>("FI_DOUBLE", FI_DOUBLE),
    describe<long double>("FI_LONG_DOUBLE", FI_LONG_DOUBLE),
    describe<std::complex<float>>("FI_FLOAT_COMPLEX", FI_FLOAT_COMPLEX),
    describe<std::complex<double>>("FI_DOUBLE_COMPLEX", FI_DOUBLE_COMPLEX),
    describe<std::complex<long double>>("FI_LONG_DOUBLE_COMPLEX", FI_LONG_DOUBLE_COMPLEX),
};

}  // namespace

std::span<const AtomicType> atomic_types() { return types; }

bool is_valid(AtomicCall call, const AtomicType& type, fi_op op) {
  if ((needs_order(op) && !type.has_order) || (needs_bits(op) && !type.has_bits)) return false;
  if (op >= FI_CSWAP) return call == AtomicCall::compare;
  return call == AtomicCall::fetch || (call == AtomicCall::base && op != FI_ATOMIC_READ);
}

}  // namespace api
