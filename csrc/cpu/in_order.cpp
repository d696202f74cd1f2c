#include "cpu/in_order.h"

#include <cmath>
#include <vector>

#include "cpu/chunk.h"

namespace ev::cpu {
namespace {

// Calls visit(index, x, y, t, on) for each event inside the sensor, and skip(index) for the rest.
template <class Visit, class Skip>
void for_each_event(const EventColumns& events, Sensor sensor, Visit visit, Skip skip) {
  ColumnReader<uint16_t> xs(events.x), ys(events.y);
  ColumnReader<int64_t> ts(events.t);
  ColumnReader<int8_t> ps(events.p);
  for (int64_t begin = 0; begin < events.length(); begin += kChunk) {
    const int count = lesser<int64_t>(kChunk, events.length() - begin);
    const uint16_t *const x = xs.read(begin, count), *const y = ys.read(begin, count);
    const int64_t* const t = ts.read(begin, count);
    const int8_t* const p = ps.read(begin, count);
    for (int i = 0; i < count; ++i) {
      x[i] < sensor.width&& y[i] < sensor.height ? visit(begin + i, x[i], y[i], t[i], is_on(p[i]))
                                                 : skip(begin + i);
    }
  }
}

// Calls keeps(its pixel's entry, the step between rows, t) for each event.
template <class Rule>
void filter(const Filter job, Rule keeps) {
  const int64_t row = job.sensor.width + 2;
  for_each_event(
      job.events, job.sensor,
      [=](int64_t index, int x, int y, int64_t t, bool) {
        job.kept[index] = keeps(job.newest + (y + 1) * row + x + 1, row, t);
      },
      [=](int64_t index) { job.kept[index] = false; });
}

int64_t gap(int64_t later, int64_t earlier) {
  int64_t difference;
  return __builtin_sub_overflow(later, earlier, &difference) | (earlier == kNever) ? INT64_MAX
                                                                                   : difference;
}

}  // namespace

int64_t first_step_back(const Column& times, int64_t previous) {
  return visit_dtype(times.type, [&](auto zero) {
    int64_t index = 0;
    for (; index < times.length; ++index) {
      const auto t = static_cast<int64_t>(times.get<decltype(zero)>(index));
      if (t < previous) break;
      previous = t;
    }
    return index;
  });
}

void filter_background(const Filter& job, bool diagonals) {
  filter(job, [diagonals, duration = job.duration](int64_t* own, int64_t row, int64_t t) {
    int64_t newest = greater(greater(own[-1], own[1]), greater(own[-row], own[row]));
    if (diagonals) {
      newest = greater(newest, greater(greater(own[-row - 1], own[-row + 1]),
                                       greater(own[row - 1], own[row + 1])));
    }
    *own = t;
    return gap(t, newest) < duration;
  });
}

void filter_refractory(const Filter& job, bool since_kept) {
  filter(job, [since_kept, duration = job.duration](int64_t* own, int64_t, int64_t t) {
    const bool kept = gap(t, *own) > duration;
    *own = kept | !since_kept ? t : *own;
    return kept;
  });
}

// Each pixel and polarity has a list of its events, from the newest back.
void run(const AveragedSurfaces& job) {
  struct Entry {
    int64_t t, previous;
  };
  const int64_t width = job.sensor.width, across = ceil_div(width, job.cell);
  const int64_t surfaces = 2 * across * ceil_div(job.sensor.height, job.cell);
  const int64_t side = 2 * job.radius + 1, area = side * side;
  std::vector<Entry> entries(job.events.length()), heads(2 * job.sensor.pixels(), {kNever, -1});
  std::vector<double> sums(surfaces * area), counts(surfaces);
  const auto add = [&](int64_t index, int x, int y, int64_t t, bool on) {
    const int left = x - x % job.cell, top = y - y % job.cell;
    const int right = lesser<int64_t>(left + job.cell, width) - 1;
    const int bottom = lesser(top + job.cell, job.sensor.height) - 1;
    const int64_t surface = 2 * (y / job.cell * across + x / job.cell) + on;
    double* const centre = sums.data() + surface * area + area / 2;
    Entry* const plane = heads.data() + on * job.sensor.pixels();
    for (int v = greater(y - job.radius, top); v <= lesser(y + job.radius, bottom); ++v) {
      for (int u = greater(x - job.radius, left); u <= lesser(x + job.radius, right); ++u) {
        for (Entry entry = plane[v * width + u]; entry.t >= 0 && gap(t, entry.t) <= job.window;
             entry = entries[entry.previous]) {
          const double age = gap(t, entry.t) / job.tau;
          centre[(v - y) * side + u - x] += job.linear ? 1 - age / 3 : std::exp(-age);
        }
      }
    }
    *centre += 1;
    ++counts[surface];
    entries[index] = plane[y * width + x];
    plane[y * width + x] = {t, index};
  };
  for_each_event(job.events, job.sensor, add, [](int64_t) {});
  for (int64_t i = 0; i < surfaces * area; ++i)
    job.out[i] = sums[i] / greater(counts[i / area], 1.0);
}

}  // namespace ev::cpu
