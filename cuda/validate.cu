#include "arithmetic/validity.h"
#include "cuda/deposits.cuh"
#include "cuda/fold.cuh"
#include "cuda/spans.cuh"

namespace ev::gpu {
namespace {

// For each rule, the number of events from the first that breaks it to the end; so 0 for none.
struct Faults {
  int64_t x, y, t, bit, sign;

  EV_DEVICE void merge(const Faults& other) {
    *this = {greater(x, other.x), greater(y, other.y), greater(t, other.t), greater(bit, other.bit),
             greater(sign, other.sign)};
  }
};

struct FindFaults {
  using Shared = BlockFold<Faults>;

  EventColumns events;
  Sensor sensor;
  Spans spans;
  Faults* faults;

  EV_DEVICE void operator()(Shared& fold) const {
    Faults own{};
    spans.for_each([&](Range span) {
      const auto test = [&](const Column& column, int64_t& fault, auto rule) {
        bool valid[kPerLane];
        load(column, span, valid, rule);
#pragma unroll
        for (int turn = 0; turn < kPerLane; ++turn) {
          if (!valid[turn]) fault = greater(fault, events.length() - event_of(span, turn));
        }
      };
      test(events.x, own.x, [&](auto x) { return is_valid_coordinate(x, sensor.width); });
      test(events.y, own.y, [&](auto y) { return is_valid_coordinate(y, sensor.height); });
      if (events.t.type == DType::kUInt64)
        test(events.t, own.t, [](auto t) { return is_valid_time(t); });
      test(events.p, own.bit, [](auto p) { return is_bit(p); });
      test(events.p, own.sign, [](auto p) { return is_sign(p); });
    });
    own = fold(own, Merged<Faults>{});
    if (thread() == 0) merge_atomically<true>(faults, own);
  }
};

}  // namespace

std::array<int64_t, 4> first_faults(const EventColumns& events, Sensor sensor, const Queue& queue) {
  auto* const faults = reinterpret_cast<Faults*>(queue.allocate(sizeof(Faults)));
  const Spans spans(events.length());
  clear(queue, faults, sizeof(Faults));
  launch(queue, spans.blocks(), FindFaults{events, sensor, spans, faults});
  Faults found;
  check(cudaMemcpyAsync(&found, faults, sizeof(Faults), cudaMemcpyDeviceToHost, stream_of(queue)));
  check(cudaStreamSynchronize(stream_of(queue)));
  const int64_t end = events.length();
  return {end - found.x, end - found.y, end - found.t, end - lesser(found.bit, found.sign)};
}

}  // namespace ev::gpu
