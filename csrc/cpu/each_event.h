// One thread's plain loop over events.
#pragma once

#include "cpu/chunk.h"

namespace ev::cpu {

// Calls visit(index, x, y, t, on) for each event inside the sensor, and skip(index) for the rest.
// Inlined, so that what the two capture by value stays in registers.
template <class Visit, class Skip>
__attribute__((always_inline)) inline void for_each_event(const EventColumns& events,
                                                          const Sensor sensor, Visit visit,
                                                          Skip skip) {
  ColumnReader<uint16_t> xs(events.x), ys(events.y);
  ColumnReader<int64_t> ts(events.t);
  ColumnReader<int8_t> ps(events.p);
  for (int64_t begin = 0; begin < events.length(); begin += kChunk) {
    const int count = lesser<int64_t>(kChunk, events.length() - begin);
    const uint16_t *const x = xs.read(begin, count), *const y = ys.read(begin, count);
    const int64_t* const t = ts.read(begin, count);
    const int8_t* const p = ps.read(begin, count);
    for (int64_t i = 0; i < count; ++i) {
      const bool inside = (x[i] < sensor.width) && (y[i] < sensor.height);
      __builtin_expect(inside, true) ? visit(begin + i, x[i], y[i], t[i], is_on(p[i]))
                                     : skip(begin + i);
    }
  }
}

}  // namespace ev::cpu
