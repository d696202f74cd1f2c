#include "cpu/narrowing.h"

#include <atomic>

#include "arithmetic/validity.h"
#include "cpu/columns.h"
#include "cpu/threads.h"

namespace ev::cpu {
namespace {

enum Fault : uint32_t { kOutOfRange = 1, kNotBits = 2, kNotSigns = 4 };

// Writes scale * (value - origin), truncated, and returns the faults that `check` finds in that.
template <class Out, class Check>
uint32_t narrow_column(const Column& column, Out* out, double origin, double scale, Check check) {
  return with_elements<true>(column, [=, count = column.length](auto get) {
    Out* __restrict to = out;
    uint32_t faults = 0;
    for (int64_t i = 0, n = count; i < n; ++i) {
      const double value = (static_cast<double>(get(i)) - origin) * scale;
      to[i] = static_cast<Out>(static_cast<int32_t>(clamp<double>(value, -1, kTicks)));
      faults |= check(value);
    }
    return faults;
  });
}

auto between(double low, double high) {
  return [=](double value) -> uint32_t { return !((value > low) & (value < high)) * kOutOfRange; };
}

}  // namespace

bool narrow_events(const Narrowing& job, int threads) {
  constexpr int64_t kRun = 512;  // so that interleaved columns come from memory once
  const double scale = kTicks / (job.latest > job.earliest ? job.latest - job.earliest : 1e-290);
  const auto polarity = [](double p) -> uint32_t {
    return !is_bit(p) * kNotBits | !is_sign(p) * kNotSigns;
  };
  const int64_t count = job.events.length();
  std::atomic<uint32_t> all{0};
  parallel_shares(count, threads_for(count, threads), [&](int64_t begin, int64_t end) {
    uint32_t faults = 0;
    for (; begin < end; begin += kRun) {
      const EventColumns run = job.events.slice(begin, lesser(begin + kRun, end));
      faults |=
          narrow_column(run.t, job.ticks + begin, job.earliest, scale, between(-1, kTicks + 1));
      if (!job.x) continue;
      faults |= narrow_column(run.x, job.x + begin, 0, 1, between(-1, job.sensor.width));
      faults |= narrow_column(run.y, job.y + begin, 0, 1, between(-1, job.sensor.height));
      faults |= narrow_column(run.p, job.p + begin, 0, 1, polarity);
    }
    all |= faults;
  });
  return !(all & kOutOfRange) && all != (kNotBits | kNotSigns);
}

}  // namespace ev::cpu
