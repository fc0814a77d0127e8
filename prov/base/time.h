#pragma once

#include <chrono>

namespace rdl {

using namespace std::chrono_literals;

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::time_point<std::chrono::steady_clock, Duration>;

constexpr Time never = Time::max();

}  // namespace rdl
