#include <bit>

#include "ops/minifloat.h"

#include "unit/core/unit.h"

namespace rdl::test {
namespace {

template <typename Float, typename Bits>
void assert_every_code_survives() {
  for (unsigned code = 0; code <= std::numeric_limits<Bits>::max(); ++code) {
    const auto value = static_cast<double>(std::bit_cast<Float>(static_cast<Bits>(code)));
    if (!std::isnan(value)) assert_int_equal(std::bit_cast<Bits>(Float(value)), code);
  }
}

void every_code_survives_a_round_trip(void**) {
  assert_every_code_survives<Float16, std::uint16_t>();
  assert_every_code_survives<BFloat16, std::uint16_t>();
  assert_every_code_survives<Float8E4M3, std::uint8_t>();
  assert_every_code_survives<Float8E5M2, std::uint8_t>();
}

void values_round_to_nearest_even(void**) {
  const auto half = [](double value) { return std::bit_cast<std::uint16_t>(Float16(value)); };
  assert_int_equal(half(1), 0x3c00);
  assert_int_equal(half(2049), 0x6800);
  assert_int_equal(half(2051), 0x6802);
  assert_int_equal(half(65519), 0x7bff);
  assert_int_equal(half(65520), 0x7c00);
  assert_int_equal(half(0x1p-24), 1);
  assert_int_equal(half(-0x1p-25), 0x8000);
  assert_int_equal(std::bit_cast<std::uint16_t>(BFloat16(-2.5)), 0xc020);
  assert_int_equal(std::bit_cast<std::uint8_t>(Float8E4M3(448)), 0x7e);
  assert_int_equal(std::bit_cast<std::uint8_t>(Float8E4M3(480)), 0x7f);
  assert_int_equal(std::bit_cast<std::uint8_t>(Float8E5M2(57344)), 0x7b);
}

}  // namespace

Cases minifloat_cases() {
  return {cmocka_unit_test(every_code_survives_a_round_trip),
          cmocka_unit_test(values_round_to_nearest_even)};
}

}  // namespace rdl::test
