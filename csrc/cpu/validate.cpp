#include "cpu/validate.h"

#include <mutex>

#include "arithmetic/validity.h"
#include "cpu/columns.h"
#include "cpu/threads.h"

namespace ev::cpu {
namespace {

template <class Valid>
int64_t first_invalid(const Column& column, int threads, Valid valid) {
  constexpr int64_t kRun = 8192;
  int64_t first = column.length;
  std::mutex mutex;
  threads = threads_for(column.length * 0.1, threads);
  parallel_shares(column.length, threads, [&](int64_t begin, int64_t end) {
    const int64_t found = with_elements(column, [=](auto get) {
      // A loop that cannot stop early vectorises; only a bad run is searched.
      for (int64_t run = begin; run < end; run += kRun) {
        const int64_t stop = lesser(run + kRun, end);
        std::conditional_t<(sizeof(get(0)) < 4), uint8_t, uint32_t> bad = 0;
        for (int64_t i = run; i < stop; ++i) bad |= !valid(get(i));
        for (int64_t i = run; bad && i < stop; ++i) {
          if (!valid(get(i))) return i;
        }
      }
      return column.length;
    });
    const std::lock_guard lock(mutex);
    first = lesser(first, found);
  });
  return first;
}

int64_t first_bad_coordinate(const Column& column, uint16_t side, int threads) {
  return first_invalid(column, threads, [side](auto x) { return is_valid_coordinate(x, side); });
}

// The first event at which the column fits neither {0, 1} nor {-1, +1}.
int64_t first_bad_polarity(const Column& column, int threads) {
  const int64_t as_bit = first_invalid(column, threads, [](auto p) { return is_bit(p); });
  if (as_bit == column.length) return as_bit;
  return greater(as_bit, first_invalid(column, threads, [](auto p) { return is_sign(p); }));
}

int64_t first_bad_time(const Column& column, int threads) {
  if (column.type != DType::kUInt64) return column.length;
  return first_invalid(column, threads, [](auto t) { return is_valid_time(t); });
}

}  // namespace

std::array<int64_t, 4> first_faults(const EventColumns& events, Sensor sensor, int threads) {
  return {first_bad_coordinate(events.x, sensor.width, threads),
          first_bad_coordinate(events.y, sensor.height, threads), first_bad_time(events.t, threads),
          first_bad_polarity(events.p, threads)};
}

}  // namespace ev::cpu
