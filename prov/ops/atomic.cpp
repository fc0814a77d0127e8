#include "ops/atomic.h"

#include <array>
#include <atomic>
#include <complex>
#include <functional>
#include <optional>

#include "ops/minifloat.h"

namespace rdl {
namespace {

__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

enum class Family : std::uint8_t { integer, real, complex };

// `Stored` is the type in memory, and `Value` the one to compute in.
template <Family Kind, typename Stored, typename Value = Stored>
struct Element {
  static Value load(const std::byte* from) {
    Stored stored{};
    if (from) std::memcpy(static_cast<void*>(&stored), from, sizeof stored);
    return static_cast<Value>(stored);
  }

  // Integers wrap, which signed arithmetic may not.
  template <typename Operation>
  static Value compute(Value a, Value b, Operation operation) {
    if constexpr (Kind == Family::integer) {
      return static_cast<Value>(operation(static_cast<Uint128>(a), static_cast<Uint128>(b)));
    } else {
      return operation(a, b);
    }
  }

  static Value combine(AtomicOp op, Value target, Value operand, Value compare) {
    const auto truth = [](bool holds) { return holds ? Value{1} : Value{0}; };
    const bool target_set = target != Value{0};
    const bool operand_set = operand != Value{0};
    if (op == AtomicOp::sum) return compute(target, operand, std::plus<>());
    if (op == AtomicOp::difference) return compute(target, operand, std::minus<>());
    if (op == AtomicOp::product) return compute(target, operand, std::multiplies<>());
    if (op == AtomicOp::logical_or) return truth(target_set || operand_set);
    if (op == AtomicOp::logical_and) return truth(target_set && operand_set);
    if (op == AtomicOp::logical_xor) return truth(target_set != operand_set);
    if constexpr (Kind == Family::integer) {
      if (op == AtomicOp::bit_or) return compute(target, operand, std::bit_or<>());
      if (op == AtomicOp::bit_and) return compute(target, operand, std::bit_and<>());
      if (op == AtomicOp::bit_xor) return compute(target, operand, std::bit_xor<>());
      return static_cast<Value>((operand & compare) | (target & ~compare));
    }
    return target;
  }

  // For the operations that either store the operand or leave the target alone.
  static std::optional<bool> replaces(AtomicOp op, Value target, Value operand, Value compare) {
    if (op == AtomicOp::read) return false;
    if (op == AtomicOp::write) return true;
    if (op == AtomicOp::swap_if_equal) return compare == target;
    if (op == AtomicOp::swap_if_not_equal) return compare != target;
    if constexpr (Kind != Family::complex) {
      if (op == AtomicOp::min) return operand < target;
      if (op == AtomicOp::max) return operand > target;
      if (op == AtomicOp::swap_if_less_equal) return compare <= target;
      if (op == AtomicOp::swap_if_less) return compare < target;
      if (op == AtomicOp::swap_if_greater_equal) return compare >= target;
      if (op == AtomicOp::swap_if_greater) return compare > target;
    }
    return std::nullopt;
  }

  // False if the element stays as it is.
  static bool update(AtomicOp op, std::byte* element, const std::byte* operand,
                     const std::byte* compare) {
    const Value target = load(element);
    if (const auto replace = replaces(op, target, load(operand), load(compare))) {
      if (*replace) std::memcpy(element, operand, sizeof(Stored));
      return *replace;
    }
    const auto result = static_cast<Stored>(combine(op, target, load(operand), load(compare)));
    std::memcpy(element, &result, sizeof result);
    return true;
  }
};

struct TypeInfo {
  Family family;
  std::size_t size;
  bool (*update)(AtomicOp, std::byte*, const std::byte*, const std::byte*);
};

template <Family Kind, typename Stored, typename Value = Stored>
constexpr TypeInfo info{Kind, sizeof(Stored), Element<Kind, Stored, Value>::update};

// In the order of AtomicType.
constexpr std::array types{info<Family::integer, std::int8_t>,
                           info<Family::integer, std::uint8_t>,
                           info<Family::integer, std::int16_t>,
                           info<Family::integer, std::uint16_t>,
                           info<Family::integer, std::int32_t>,
                           info<Family::integer, std::uint32_t>,
                           info<Family::integer, std::int64_t>,
                           info<Family::integer, std::uint64_t>,
                           info<Family::real, float>,
                           info<Family::real, double>,
                           info<Family::complex, std::complex<float>>,
                           info<Family::complex, std::complex<double>>,
                           info<Family::real, long double>,
                           info<Family::complex, std::complex<long double>>,
                           info<Family::integer, Int128>,
                           info<Family::integer, Uint128>,
                           info<Family::real, Float16, double>,
                           info<Family::real, BFloat16, double>,
                           info<Family::real, Float8E4M3, double>,
                           info<Family::real, Float8E5M2, double>};

struct Step {
  const TypeInfo& type;
  AtomicOp op;
  std::byte* target;
  const std::byte* operand;
  const std::byte* compare;
  std::byte* previous;
};

template <typename Word>
void step_by_instruction(const Step& step) {
  const std::atomic_ref<Word> word(*reinterpret_cast<Word*>(step.target));
  Word before = word.load();
  Word after = before;
  while (
      step.type.update(step.op, reinterpret_cast<std::byte*>(&after), step.operand, step.compare) &&
      !word.compare_exchange_strong(before, after)) {
    after = before;
  }
  if (step.previous) std::memcpy(step.previous, &before, sizeof before);
}

// For elements that are too wide or misaligned for an instruction. Domains may share memory, so the
// lock is the whole process's.
void step_under_lock(const Step& step) {
  static constinit std::atomic<int> locked = 0;
  while (locked.exchange(1, std::memory_order_acquire) != 0) locked.wait(1);
  if (step.previous) std::memcpy(step.previous, step.target, step.type.size);
  step.type.update(step.op, step.target, step.operand, step.compare);
  locked.store(0);
  locked.notify_one();
}

void take(const Step& step) {
  const bool aligned = reinterpret_cast<std::uintptr_t>(step.target) % step.type.size == 0;
  switch (aligned ? step.type.size : 0) {
    case 1:
      step_by_instruction<std::uint8_t>(step);
      break;
    case 2:
      step_by_instruction<std::uint16_t>(step);
      break;
    case 4:
      step_by_instruction<std::uint32_t>(step);
      break;
    case 8:
      step_by_instruction<std::uint64_t>(step);
      break;
    default:
      step_under_lock(step);
  }
}

}  // namespace

std::size_t atomic_size(AtomicType type) {
  const auto index = static_cast<std::size_t>(type);
  return index < types.size() ? types[index].size : 0;
}

bool atomic_is_valid(AtomicType type, AtomicOp op) {
  if (atomic_size(type) == 0 || op > AtomicOp::difference) return false;
  const Family family = types[static_cast<std::size_t>(type)].family;
  const bool bitwise = op == AtomicOp::bit_or || op == AtomicOp::bit_and ||
                       op == AtomicOp::bit_xor || op == AtomicOp::masked_swap;
  const bool orders = op == AtomicOp::min || op == AtomicOp::max ||
                      (op >= AtomicOp::swap_if_less_equal && op <= AtomicOp::swap_if_greater);
  return bitwise ? family == Family::integer : !orders || family != Family::complex;
}

void apply_atomic(AtomicType type, AtomicOp op, MutableBytes target, const std::byte* operand,
                  const std::byte* compare, std::byte* previous) {
  const TypeInfo& element = types[static_cast<std::size_t>(type)];
  for (std::size_t at = 0; at < target.size(); at += element.size) {
    const auto advanced = [at](auto* array) { return array ? array + at : nullptr; };
    take({element, op, &target[at], advanced(operand), advanced(compare), advanced(previous)});
  }
}

}  // namespace rdl
