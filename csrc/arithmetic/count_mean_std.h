// Ev-SegNet's image: the count, mean time and deviation of time at each pixel and polarity.
#pragma once

#include <cmath>

#include "arithmetic/representation.h"

namespace ev {

struct CountMeanStd : Layout {
  static constexpr int kComponents = 3;

  bool released_order = false;

  EV_HD int32_t output_plane(int32_t on, int component) const {
    if (!released_order) return 2 * component + on;
    return component == 0 ? 1 - on : 1 + component + 2 * (1 - on);
  }

  struct Single {
    // Sums of whole microseconds, so exact until they pass 2^53.
    struct Cell {
      double count, sum, squares;
    };
    using Value = double;
    using Result = double;
    static constexpr int64_t kExactEvents = 0;

    Window window;
    double inverse_span;

    EV_HD Single(const CountMeanStd&, const Window& window)
        : window(window), inverse_span(1 / to_double(window.span)) {}

    EV_HD Value value(const Event& event, int) const { return window.elapsed(event.t); }
    EV_HD static void add(Cell& cell, Value time) { merge(cell, {1, time, time * time}); }

    EV_HD static void merge(Cell& cell, const Cell& other) {
      cell.count += other.count;
      cell.sum += other.sum;
      cell.squares += other.squares;
    }

    EV_HD Result finish(const Cell& cell, int component) const {
      if (component == 0) return cell.count;
      if (component == 1) return cell.sum / greater(cell.count, 1.0) * inverse_span;
      const double scatter = greater(cell.count * cell.squares - cell.sum * cell.sum, 0.0);
      return sqrt(scatter / greater(cell.count * (cell.count - 1), 1.0)) * inverse_span;
    }
  };

  using Double = Single;

  // Whole sums. A window of over 2^31 us counts in a coarser unit, so that they fit.
  struct Whole {
    struct Cell {
      int64_t count, sum, high_squares, low_squares;
    };
    using Value = int64_t;
    using Result = double;

    Single floating;
    int shift;

    EV_HD Whole(const CountMeanStd& options, const Window& window)
        : floating(options, window), shift(greater(floor_log2(window.span) - 30, 0)) {
      floating.inverse_span *= to_double(uint64_t{1} << shift);
    }

    EV_HD Value value(const Event& event, int) const {
      return floating.window.offset(event.t) >> shift;
    }

    EV_HD static void add(Cell& cell, Value time) {
      ++cell.count;
      cell.sum += time;
      cell.high_squares += time * time >> 31;
      cell.low_squares += time * time & INT32_MAX;
    }

    EV_HD Result finish(const Cell& cell, int component) const {
      const double squares = to_double(cell.high_squares) * 0x1p31 + to_double(cell.low_squares);
      return floating.finish({to_double(cell.count), to_double(cell.sum), squares}, component);
    }
  };

  template <class Real>
  using OrderFree = Whole;

  template <class T>
  using Direct = void;
};

}  // namespace ev
