#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

namespace rdl {

// A floating-point type narrower than float, computed with in double and rounded to nearest even.
// Without infinities, only the largest code is NaN, and an overflow gives it (OCP's E4M3).
template <typename Bits, int ExponentBits, bool HasInfinity = true>
class Minifloat {
 public:
  Minifloat() = default;

  explicit Minifloat(double value) {
    const unsigned sign = std::signbit(value) ? sign_bit : 0;
    bits_ = static_cast<Bits>(sign | (std::isnan(value) ? not_a_number : encode(std::fabs(value))));
  }

  explicit operator double() const {
    const unsigned code = bits_ & not_a_number;
    const double sign = (bits_ & sign_bit) != 0 ? -1 : 1;
    if (HasInfinity && code == overflow) return sign * std::numeric_limits<double>::infinity();
    if (code >= overflow) return std::numeric_limits<double>::quiet_NaN();
    const int field = static_cast<int>(code >> fraction_bits);
    const unsigned significand = code % hidden_bit + (field > 0 ? hidden_bit : 0);
    return sign * std::ldexp(significand, std::max(field, 1) - bias - fraction_bits);
  }

 private:
  static constexpr int fraction_bits = std::numeric_limits<Bits>::digits - 1 - ExponentBits;
  static constexpr int bias = (1 << (ExponentBits - 1)) - 1;
  static constexpr unsigned hidden_bit = 1U << fraction_bits;
  static constexpr unsigned sign_bit = hidden_bit << ExponentBits;
  static constexpr unsigned not_a_number = sign_bit - 1;
  static constexpr unsigned overflow = HasInfinity ? sign_bit - hidden_bit : not_a_number;

  static unsigned encode(double magnitude) {
    if (std::isinf(magnitude)) return overflow;
    if (magnitude == 0) return 0;
    const int exponent = std::max(std::ilogb(magnitude), 1 - bias);
    const double significand = std::nearbyint(std::ldexp(magnitude, fraction_bits - exponent));
    // The hidden bit adds the last one to the exponent field, and rounding up carries into it.
    const double code = std::ldexp(exponent + bias - 1, fraction_bits) + significand;
    return static_cast<unsigned>(std::min<double>(code, overflow));
  }

  Bits bits_;
};

using Float16 = Minifloat<std::uint16_t, 5>;
using BFloat16 = Minifloat<std::uint16_t, 8>;
using Float8E4M3 = Minifloat<std::uint8_t, 4, false>;
using Float8E5M2 = Minifloat<std::uint8_t, 5>;

}  // namespace rdl
