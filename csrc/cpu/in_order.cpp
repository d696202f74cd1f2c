#include "cpu/in_order.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "common/range.h"
#include "cpu/columns.h"
#include "cpu/each_event.h"
#include "cpu/memory.h"
#include "cpu/search.h"

namespace ev::cpu {
namespace {

// Calls keeps(its pixel's entry, the step between rows, t) for each event.
template <class Rule>
__attribute__((flatten)) void filter(const Filter& job, Rule keeps) {
  uint8_t* const kept = job.kept;
  int64_t* const first_pixel = job.memory + job.sensor.width + 3;
  const int64_t row = job.sensor.width + 2;
  for_each_event(
      job.events, job.sensor, {job.sensor.width + 2, 0},
      [=](int64_t index, int64_t cell, int64_t t) mutable {
        kept[index] = keeps(first_pixel + cell, row, t);
      },
      [=](int64_t index) { kept[index] = false; });
}

// `duration` before t, but after kNever.
int64_t ago(int64_t t, int64_t duration) { return greater(t, kNever + 1 + duration) - duration; }

int64_t gap(int64_t later, int64_t earlier) {
  int64_t difference;
  return __builtin_sub_overflow(later, earlier, &difference) | (earlier == kNever) ? INT64_MAX
                                                                                   : difference;
}

// For a rule whose memory is each pixel's last time, and which looks back no further than the
// duration. Each later thread rebuilds that much of the memory from the events before its share.
template <class Rule>
void filter_in_shares(const Filter& job, int threads, Rule keeps) {
  const int64_t row = job.sensor.width + 2, cells = row * (job.sensor.height + 2);
  const Range all{0, job.events.length()};
  const int shares = lesser<int64_t>(threads_for(all.size() * 2.0, threads), all.size() / cells);
  const auto time = [&](int64_t index) {
    return *ColumnReader<int64_t>(job.events.t).read(index, 1);
  };
  // The drop-ins start every pixel at t = 0 or just before, which is not older than such events.
  if (shares < 2 || time(0) < 0) return filter(job, keeps);
  const Scratch copies((shares - 1) * cells * sizeof(int64_t));
  const auto memory_of = [&](int64_t share) {
    return share == shares - 1 ? job.memory : copies.data<int64_t>() + share * cells;
  };
  for (int share = 0; share < shares - 1; ++share) std::copy_n(job.memory, cells, memory_of(share));
  parallel_for(shares, shares, [&](int64_t share) {
    const Range own = all.part(share, shares);
    int64_t* const memory = memory_of(share);
    int64_t first = own.begin;
    while (first > 0 && time(first - 1) >= ago(time(own.begin), job.duration))
      first = greater<int64_t>(first - kChunk, 0);
    const auto recall = [=](int64_t, int64_t cell, int64_t t) { memory[row + 1 + cell] = t; };
    for_each_event(job.events.slice(first, own.begin), job.sensor, {job.sensor.width + 2, 0},
                   recall, [](int64_t) {});
    filter({job.events.slice(own.begin, own.end), job.sensor, memory, job.duration,
            job.kept + own.begin},
           keeps);
  });
  vectorised([memory = job.memory, others = copies.data<int64_t>(), shares, cells](auto) {
    for (int64_t share = 0; share < shares - 1; ++share) {
      for (int64_t i = 0, n = cells; i < n; ++i)
        memory[i] = greater(memory[i], others[share * n + i]);
    }
  });
}

}  // namespace

int64_t first_step_back(const Column& times, int64_t previous, int threads) {
  if (times.length == 0 || *ColumnReader<int64_t>(times).read(0, 1) < previous) return 0;
  return first_found<1>({1, times.length}, threads, [&](Range run, int) {
    return with_elements(times, [=](auto get) {
      return first_where<uint64_t>(run, [=](int64_t i) { return get(i) < get(i - 1); });
    });
  })[0];
}

void filter_background(const Filter& job, int threads, bool diagonals, int64_t support) {
  // Calls visit(time) for each neighbour, and then stores this event's.
  const auto around = [diagonals](int64_t* own, int64_t row, int64_t t, auto visit) {
    visit(own[-1]), visit(own[1]), visit(own[-row]), visit(own[row]);
    if (diagonals)
      visit(own[-row - 1]), visit(own[-row + 1]), visit(own[row - 1]), visit(own[row + 1]);
    *own = t;
  };
  const int64_t duration = job.duration;
  if (support == 1) {
    return filter_in_shares(job, threads, [=](int64_t* own, int64_t row, int64_t t) {
      int64_t newest = kNever;
      around(own, row, t, [&](int64_t other) { newest = greater(newest, other); });
      return newest > ago(t, duration);
    });
  }
  filter_in_shares(job, threads, [=](int64_t* own, int64_t row, int64_t t) {
    int64_t recent = 0;
    around(own, row, t, [&](int64_t other) { recent += other > ago(t, duration); });
    return recent >= support;
  });
}

void filter_refractory(const Filter& job, int threads, bool since_kept) {
  const auto keeps = [since_kept, duration = job.duration](int64_t* own, int64_t, int64_t t) {
    const bool kept = *own < ago(t, duration);
    *own ^= (*own ^ t) & -int64_t{kept | !since_kept};  // a branch would be a coin toss
    return kept;
  };
  since_kept ? filter(job, keeps) : filter_in_shares(job, threads, keeps);
}

// A pixel's memory is its last period's number, whether the one before was hot, and its count.
void filter_hot_pixels(const Filter& job, int, int64_t most, int64_t origin) {
  constexpr uint32_t kWasHot = 1u << 31;
  const uint64_t duration = greater<int64_t>(job.duration, 1);
  const uint32_t limit = clamp<int64_t>(most, 0, kWasHot - 2);
  filter(job, [=, period = uint32_t{0}, next = duration](int64_t* own, int64_t, int64_t t) mutable {
    if (const uint64_t offset = static_cast<uint64_t>(t) - origin; offset >= next)
      period = offset / duration, next = offset - offset % duration + duration;
    const uint32_t since = period - static_cast<uint32_t>(*own >> 32), held = *own;
    const uint32_t fresh = since == 1 && (held & ~kWasHot) > limit ? kWasHot : 0;
    const uint32_t before = since == 0 ? held : fresh;
    const uint32_t now = before + ((before & ~kWasHot) <= limit);
    *own = static_cast<int64_t>(uint64_t{period} << 32 | now);
    return now <= limit;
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
  const auto add = [&](int64_t index, int32_t cell, int64_t t) {
    const int x = cell % job.sensor.width, y = cell / job.sensor.width % job.sensor.height;
    const bool on = cell >= job.sensor.pixels();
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
  for_each_event(job.events, job.sensor, {job.sensor.width, job.sensor.width * job.sensor.height},
                 add, [](int64_t) {});
  for (int64_t i = 0; i < surfaces * area; ++i)
    job.out[i] = sums[i] / greater(counts[i / area], 1.0);
}

}  // namespace ev::cpu
