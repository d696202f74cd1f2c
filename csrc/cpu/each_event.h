// One thread's loop over events in stored order.
#pragma once

#include "cpu/chunk.h"

namespace ev::cpu {

// Calls visit(index, cell, t) for each event inside the sensor, and skip(index) for the rest. A
// vector pass finds the cells first, so that no load waits for the address of an earlier store.
// Inlined, so that what the two capture by value stays in registers.
template <class Visit, class Skip>
__attribute__((always_inline)) inline void for_each_event(const EventColumns& events, Sensor sensor,
                                                          CellSteps steps, Visit visit, Skip skip) {
  ColumnReader<uint16_t> xs(events.x), ys(events.y);
  ColumnReader<int64_t> ts(events.t);
  ColumnReader<int8_t> ps(events.p);
  alignas(64) int32_t cells[kChunk];
  for (int64_t begin = 0; begin < events.length(); begin += kChunk) {
    const int count = lesser<int64_t>(kChunk, events.length() - begin);
    const int64_t* const t = ts.read(begin, count);
    find_cells(xs.read(begin, count), ys.read(begin, count),
               steps.plane ? ps.read(begin, count) : nullptr, count, sensor, steps, cells);
    const Prefetch ahead(events, begin);
    for (int64_t first = 0; first < count; first += Prefetch::kGroup) {
      ahead.group(first);
      const int64_t end = lesser<int64_t>(first + Prefetch::kGroup, count);
#pragma GCC unroll 4
      for (int64_t i = first; i < end; ++i) {
        const int64_t cell = cells[i];
        __builtin_expect(cell >= 0, true) ? visit(begin + i, cell, t[i]) : skip(begin + i);
      }
    }
  }
}

}  // namespace ev::cpu
