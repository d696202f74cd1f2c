#include "cpu/validate.h"

#include "arithmetic/validity.h"
#include "cpu/columns.h"
#include "cpu/search.h"

namespace ev::cpu {
namespace {

enum Rule { kX, kY, kTime, kBit, kSign, kRules };

template <class Valid>
int64_t first_invalid(const Column& column, Range run, Valid valid) {
  return with_elements(column, [=](auto get) {
    using Flag = std::conditional_t<(sizeof(get(0)) < 4), uint8_t, uint32_t>;
    return first_where<Flag>(run, [=](int64_t i) { return !valid(get(i)); });
  });
}

}  // namespace

std::array<int64_t, 4> first_faults(const EventColumns& events, Sensor sensor, int threads) {
  const auto first = first_found<kRules>({0, events.length()}, threads, [&](Range run, int rule) {
    if (rule == kBit) return first_invalid(events.p, run, [](auto p) { return is_bit(p); });
    if (rule == kSign) return first_invalid(events.p, run, [](auto p) { return is_sign(p); });
    if (rule == kTime) {
      if (events.t.type != DType::kUInt64) return run.end;
      return first_invalid(events.t, run, [](auto t) { return is_valid_time(t); });
    }
    const uint16_t side = rule == kX ? sensor.width : sensor.height;
    return first_invalid(rule == kX ? events.x : events.y, run,
                         [side](auto at) { return is_valid_coordinate(at, side); });
  });
  // Polarity is at fault once it fits neither {0, 1} nor {-1, +1}.
  return {first[kX], first[kY], first[kTime], greater(first[kBit], first[kSign])};
}

}  // namespace ev::cpu
