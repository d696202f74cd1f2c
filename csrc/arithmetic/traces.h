// The small tracker's traces, which fade with the number of nearby events. Arrays are contiguous.
#pragma once

#include "arithmetic/elementary.h"

namespace ev {

struct Traces {
  static constexpr int kCell = 4, kReach = 3;  // nearby is a square of 2 * kReach + 1 cells
  static constexpr int kLengths = 3, kTraces = 5, kChannels = 8;
  static constexpr float kFaded = 0.01f;  // also keeps denormal floats away

  int32_t height, width;
  float rates[kLengths];
  const float *counts, *newest;  // OFF and ON planes of this window
  const float* before;           // kTraces planes
  float* surface;                // kChannels planes: the traces, `newest`, the signed count
  float* work;                   // the cells' counts with a border of zeros, then what is kept

  EV_HD int64_t pixels() const { return int64_t{height} * width; }
  EV_HD int32_t cell_rows() const { return (height + kCell - 1) / kCell; }
  EV_HD int32_t cell_columns() const { return (width + kCell - 1) / kCell; }

  EV_HD float* cell_counts(int64_t row) const { return work + row * (cell_columns() + 2 * kReach); }

  // For a row of cells, a value for each column of pixels.
  EV_HD float* kept(int64_t row, int length) const {
    return cell_counts(cell_rows() + 2 * kReach) +
           (row * kLengths + length) * cell_columns() * kCell;
  }

  int64_t work_elements() const {
    return int64_t{cell_rows() + 2 * kReach} * (cell_columns() + 2 * kReach) +
           int64_t{cell_rows()} * kLengths * cell_columns() * kCell;
  }
};

struct CountCells : Traces {
  static constexpr double kNanoseconds = 10;
  EV_HD int64_t rows() const { return cell_rows() + 2 * kReach; }
  EV_HD int64_t columns() const { return cell_columns() + 2 * kReach; }

  EV_HD void operator()(int32_t row, int32_t column) const {
    const int32_t top = (row - kReach) * kCell, left = (column - kReach) * kCell;
    float sums[kCell] = {};
    for (int32_t y = greater(top, 0); left >= 0 && y < lesser(top + kCell, height); ++y) {
      const float* const off = counts + int64_t{y} * width;
      EV_UNROLL(4)
      for (int i = 0; i < kCell; ++i) {
        if (left + i < width) sums[i] += off[left + i] + off[left + i + pixels()];
      }
    }
    cell_counts(row)[column] = (sums[0] + sums[1]) + (sums[2] + sums[3]);
  }
};

struct FindKept : Traces {
  static constexpr double kNanoseconds = 5;
  EV_HD int64_t rows() const { return cell_rows(); }
  EV_HD int64_t columns() const { return cell_columns(); }

  // How many pixels are near a cell, along an axis.
  EV_HD static int32_t nearby(int32_t cell, int32_t side) {
    return lesser((cell + kReach + 1) * kCell, side) - greater((cell - kReach) * kCell, 0);
  }

  EV_HD void operator()(int32_t row, int32_t column) const {
    float sum = 0;
    EV_UNROLL(7)
    for (int down = 0; down <= 2 * kReach; ++down) {
      EV_UNROLL(7)
      for (int across = 0; across <= 2 * kReach; ++across)
        sum += (cell_counts(row + down) + across)[column];
    }
    const float mean = sum / static_cast<float>(nearby(row, height) * nearby(column, width));
    EV_UNROLL(3)
    for (int length = 0; length < kLengths; ++length) {
      const float share = exp_nonpositive(-mean * rates[length]);
      EV_UNROLL(4)
      for (int i = 0; i < kCell; ++i) kept(row, length)[int64_t{column} * kCell + i] = share;
    }
  }
};

struct FadeTraces : Traces {
  static constexpr double kNanoseconds = 3;
  EV_HD int64_t rows() const { return height; }
  EV_HD int64_t columns() const { return width; }

  EV_HD void operator()(int32_t y, int32_t x) const {
    const int64_t at = int64_t{y} * width + x, plane = pixels();
    const float off = counts[at], on = counts[at + plane];
    const float added[kTraces] = {off, on, off, on, on - off};
    EV_UNROLL(5)
    for (int i = 0; i < kTraces; ++i) {
      const float trace =
          before[at + i * plane] * kept(y / kCell, i / 2)[x] + added[i] * rates[i / 2];
      surface[at + i * plane] = fabsf(trace) > kFaded ? trace : 0;
    }
    surface[at + kTraces * plane] = newest[at];
    surface[at + (kTraces + 1) * plane] = newest[at + plane];
    surface[at + (kTraces + 2) * plane] = on - off;
  }
};

}  // namespace ev
