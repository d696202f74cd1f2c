// The one pass that adds every event to its cells, for any representation.
#pragma once

#include "arithmetic/representation.h"
#include "cuda/deposits.cuh"
#include "cuda/windows.cuh"

namespace ev::gpu {

// The cells of some rows: (rows, bins, planes, H, W) of a variant's Cell.
template <class Options, class Variant>
struct Grid {
  using Cell = typename Variant::Cell;

  Options options;
  Rows rows;
  Cell* cells;

  EV_HD int64_t pixels() const { return rows.request.sensor.pixels(); }
  EV_HD int64_t planes() const { return int64_t{options.bins} * Options::kPlanes; }

  EV_DEVICE Variant variant_for(const Row& row) const {
    if constexpr (std::is_constructible_v<Variant, Options, Window, int64_t>) {
      return Variant(options, row.window, row.events.size());
    } else {
      return Variant(options, row.window);
    }
  }

  // What a cell holds after this event alone.
  EV_DEVICE Cell cell_of(const Variant& variant, const Row& row, const Event& event,
                         int tap) const {
    // The host cannot know whether a window is short, so float cells must serve long ones too.
    if constexpr (Options::kUsesTime && std::is_same_v<Cell, float>) {
      using Double = typename Options::Double;
      if (!row.window.is_short())
        return static_cast<float>(Double(options, row.window).value(event, tap));
    }
    Cell cell{};
    variant.add(cell, refined(variant, variant.value(event, tap)));
    return cell;
  }
};

template <class Options, class Variant, bool kBilinear>
struct Accumulate {
  using Cell = typename Variant::Cell;
  using Shared = Deposits<Cell, std::is_base_of_v<KeepingLargest<Cell>, Variant>>;
  using Coordinate = std::conditional_t<kBilinear, double, uint16_t>;

  Grid<Options, Variant> grid;
  Ranks ranks;
  Spans spans;

  EV_DEVICE void operator()(Shared& deposits) const {
    deposits.open();
    spans.for_each([&](Range span) {
      const Range samples = grid.rows.samples_in(span);
      if (samples.size() <= 0) return;
      const EventColumns& events = grid.rows.request.samples.events;
      int64_t times[kPerLane];
      load_times(events.t, span, times);
      const Places<Coordinate> places(events, span);
      grid.rows.for_each(samples, times,
                         [&](const Row& row) { add_span(deposits, row, span, times, places); });
    });
    deposits.close(grid.cells);
  }

  EV_DEVICE void add_span(Shared& deposits, const Row& row, Range span,
                          const int64_t (&times)[kPerLane],
                          const Places<Coordinate>& places) const {
    const Shape shape = Shape::of(grid.options);
    const Variant variant = grid.variant_for(row);
    const Division division(shape.by_count ? greater(ranks.total(row), 1) : row.window.span,
                            shape.intervals());
    int64_t rank = shape.by_count ? ranks.before(row, span.begin / kSpan) : 0;
#pragma unroll
    for (int turn = 0; turn < kPerLane; ++turn) {
      const bool inside = row.holds(event_of(span, turn), times[turn]);
      uint64_t position = row.window.offset(times[turn]);
      if (shape.by_count) {
        const unsigned lanes = __ballot_sync(kWholeWarp, inside);
        position = rank + __popc(lanes & ((1u << lane()) - 1));
        rank += __popc(lanes);
      }
      if (!inside) continue;
      Event event{times[turn], division.part_of(position), places.on[turn], 1};
      if constexpr (kBilinear) {
        const Straddle x = straddle(places.x[turn], shape.as_dsec),
                       y = straddle(places.y[turn], shape.as_dsec);
        EV_UNROLL(1)
        for (int corner = 0; corner < 4; ++corner) {
          event.share = corner_share(x.fraction, corner % 2) * corner_share(y.fraction, corner / 2);
          add_event(deposits, variant, row, event, x.pixel + corner % 2, y.pixel + corner / 2);
        }
      } else {
        add_event(deposits, variant, row, event, places.x[turn], places.y[turn]);
      }
    }
  }

  EV_DEVICE void add_event(Shared& deposits, const Variant& variant, const Row& row,
                           const Event& event, uint16_t x, uint16_t y) const {
    const Sensor sensor = grid.rows.request.sensor;
    if (x >= sensor.width || y >= sensor.height) return;
#pragma unroll
    for (int tap = 0; tap < Options::kTaps; ++tap) {
      if (event.bin + tap >= grid.options.bins) break;
      const int32_t plane =
          (event.bin + tap) * Options::kPlanes + (Options::kPlanes == 2 && event.on);
      deposits.add(grid.cells,
                   (row.index * grid.planes() + plane) * grid.pixels() + (y * sensor.width + x),
                   grid.cell_of(variant, row, event, tap));
    }
  }
};

template <class Options, class Variant>
void accumulate(const Grid<Options, Variant>& grid, const Ranks& ranks, const Queue& queue) {
  const EventColumns& events = grid.rows.request.samples.events;
  const Spans spans(events.length());
  if constexpr (Options::kBilinear) {
    if (is_floating(events.x.type) || is_floating(events.y.type))
      return launch(queue, spans.blocks(), Accumulate<Options, Variant, true>{grid, ranks, spans});
  }
  launch(queue, spans.blocks(), Accumulate<Options, Variant, false>{grid, ranks, spans});
}

}  // namespace ev::gpu
