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

  template <class T>
  using Direct = void;
};

}  // namespace ev
