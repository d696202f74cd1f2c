// How warps share the events: each takes a span of consecutive ones, a few to a lane.
//
// The grid follows the events and not the samples, so a ragged batch stays balanced, and the host
// never needs the offsets.
#pragma once

#include "cuda/launch.cuh"

namespace ev::gpu {

constexpr int kPerLane = 4, kSpan = kWarp * kPerLane;

struct Spans {
  int64_t events;
  int rounds;  // spans to a warp: more of them spread the cost of a block's table

  explicit Spans(int64_t events)
      : events(events), rounds(static_cast<int>(clamp<int64_t>(events >> 20, 1, 8))) {}

  int64_t blocks() const { return ceil_div(events, int64_t{kSpan} * kWarps * rounds); }

  // Calls visit(span) on the whole warp.
  template <class Visit>
  EV_DEVICE void for_each(Visit visit) const {
    for (int round = 0; round < rounds; ++round) {
      const int64_t begin = ((block() * rounds + round) * kWarps + warp()) * kSpan;
      if (begin < events) visit(Range{begin, lesser(begin + kSpan, events)});
    }
  }
};

// This lane's event number `turn` of a span. It may lie past the end.
EV_DEVICE int64_t event_of(Range span, int turn) { return span.begin + turn * kWarp + lane(); }

// This lane's share of a column. The type is chosen outside the loop, so the loads overlap.
template <class Result, class Convert>
EV_DEVICE void load(const Column& column, Range span, Result (&results)[kPerLane],
                    Convert convert) {
  visit_dtype(column.type, [&](auto zero) {
#pragma unroll
    for (int turn = 0; turn < kPerLane; ++turn)
      results[turn] =
          convert(column.get<decltype(zero)>(lesser(event_of(span, turn), span.end - 1)));
  });
}

EV_DEVICE void load_times(const Column& column, Range span, int64_t (&times)[kPerLane]) {
  load(column, span, times, [](auto t) { return static_cast<int64_t>(t); });
}

// A lane's coordinates and polarities. A Coordinate is the nearest pixel, or a double.
template <class Coordinate>
struct Places {
  Coordinate x[kPerLane], y[kPerLane];
  bool on[kPerLane];

  EV_DEVICE Places(const EventColumns& events, Range span) {
    const auto coordinate = [](auto value) -> Coordinate {
      if constexpr (std::is_integral_v<Coordinate>) {
        return nearest_pixel(value);
      } else {
        return static_cast<Coordinate>(value);
      }
    };
    load(events.x, span, x, coordinate);
    load(events.y, span, y, coordinate);
    load(events.p, span, on, [](auto p) { return is_on(p); });
  }
};

}  // namespace ev::gpu
