// One call for a representation: which events, which windows, and where the result goes.
#pragma once

#include "arithmetic/timeline.h"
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

// The output has a row for each window of each sample.
struct Request {
  EventColumns events;
  Sensor sensor;
  Column offsets;  // samples + 1 of int64; no data for a single stream
  int64_t samples;
  int64_t windows;        // per sample
  Integers starts, ends;  // per row
  Output out;

  // Clamped, so that offsets edited during a call cannot lead outside the columns.
  EV_HD EventColumns sample(int64_t index) const {
    if (!offsets.data) return events;
    const int64_t begin = clamp<int64_t>(offsets.get<int64_t>(index), 0, events.length());
    return events.slice(begin, clamp(offsets.get<int64_t>(index + 1), begin, events.length()));
  }

  EV_HD bool infers_window(int64_t row) const { return ends[row] == kNoWindow; }
};

}  // namespace ev
