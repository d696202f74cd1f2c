// One call for a representation: which events, which windows, and where the result goes.
#pragma once

#include <stdexcept>
#include <string>

#include "arithmetic/timeline.h"
#include "common/range.h"
#include "common/views.h"

namespace ev {

// A column of int64, or one value for every index.
struct Integers {
  Column column;
  int64_t constant = 0;

  EV_HD int64_t operator[](int64_t index) const {
    return column.data ? column.get<int64_t>(index) : constant;
  }
};

// A stream, or a ragged batch of them.
struct Samples {
  EventColumns events;
  Column offsets;  // count + 1 of int64; no data for a single stream
  int64_t count;

  // Clamped, so that no offsets lead outside the columns.
  EV_HD Range range(int64_t sample) const {
    if (!offsets.data) return {0, events.length()};
    const int64_t begin = clamp<int64_t>(offsets.get<int64_t>(sample), 0, events.length());
    return {begin, clamp(offsets.get<int64_t>(sample + 1), begin, events.length())};
  }

  EV_HD EventColumns operator[](int64_t sample) const {
    const Range part = range(sample);
    return events.slice(part.begin, part.end);
  }

  // The sample that holds an event. Always a valid one, whatever the offsets.
  EV_HD int64_t holding(int64_t event) const {
    int64_t low = 0, high = count - 1;
    while (low < high) {
      const int64_t middle = (low + high + 1) / 2;
      offsets.get<int64_t>(middle) <= event ? low = middle : high = middle - 1;
    }
    return low;
  }

  // For offsets in host memory.
  void check() const {
    int64_t previous = 0;
    for (int64_t index = 0; offsets.data && index <= count; ++index) {
      const int64_t offset = offsets.get<int64_t>(index);
      if (offset < previous || (index == 0 && offset != 0) ||
          (index == count && offset != events.length())) {
        throw std::invalid_argument(
            "offsets must rise from 0 to the number of events, but offset " +
            std::to_string(index) + " is " + std::to_string(offset));
      }
      previous = offset;
    }
  }
};

// The output has a row for each window of each sample.
struct Request {
  Samples samples;
  Sensor sensor;
  int64_t windows;        // per sample
  Integers starts, ends;  // per row
  Output out;

  EV_HD int64_t rows() const { return samples.count * windows; }
  EV_HD bool infers_window(int64_t row) const { return ends[row] == kNoWindow; }

  // For offsets and windows in host memory.
  void check() const {
    samples.check();
    for (int64_t row = 0; row < rows(); ++row) {
      if (ends[row] >= starts[row]) continue;
      throw std::invalid_argument("window " + std::to_string(row) + " ends before it starts: (" +
                                  std::to_string(starts[row]) + ", " + std::to_string(ends[row]) +
                                  ")");
    }
  }
};

}  // namespace ev
