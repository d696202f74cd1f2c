// Windows, and their exact division into bins.
#pragma once

#include "common/portable.h"

namespace ev {

// The start and end of a window that is to be inferred from the events.
constexpr int64_t kNoWindow = INT64_MIN;

struct Window {
  int64_t start;
  int64_t end;    // what ages are measured to
  int64_t last;   // the latest time inside; below `start` if the window is empty
  uint64_t span;  // what positions are divided by; at least 1

  EV_HD static Window half_open(int64_t start, int64_t end) {
    if (end <= start) return {0, 0, -1, 1};
    return {start, end, end - 1, static_cast<uint64_t>(end) - static_cast<uint64_t>(start)};
  }

  // The window that holds every event. It ends on the latest one if `closed`, else just after.
  EV_HD static Window around(int64_t earliest, int64_t latest, bool closed) {
    if (latest < earliest) return half_open(0, 0);
    const uint64_t extent = static_cast<uint64_t>(latest) - static_cast<uint64_t>(earliest);
    const uint64_t span = closed || extent == UINT64_MAX ? extent : extent + 1;
    return {earliest, latest, latest, greater<uint64_t>(span, 1)};
  }

  EV_HD bool contains(int64_t t) const { return (t >= start) & (t <= last); }

  EV_HD uint64_t offset(int64_t t) const {
    return static_cast<uint64_t>(t) - static_cast<uint64_t>(start);
  }

  EV_HD int64_t time_at(uint64_t offset) const { return static_cast<int64_t>(start + offset); }

  // In a short window, times fit in 32-bit lanes.
  EV_HD bool is_short() const { return span < (1u << 30); }
  EV_HD uint32_t short_offset(int64_t t) const { return static_cast<uint32_t>(offset(t)); }

  // Times are subtracted as integers before any float appears.
  EV_HD double elapsed(int64_t t) const { return to_double(offset(t)); }

  EV_HD double age(int64_t t) const {
    return to_double(static_cast<uint64_t>(end) - static_cast<uint64_t>(t));
  }
};

// floor(parts * offset / span), exactly. An offset of `span` itself belongs to the last part.
struct Division {
  uint64_t span;
  int32_t parts;
  double inverse_span;

  EV_HD Division(uint64_t span, int32_t parts)
      : span(span), parts(parts), inverse_span(1 / to_double(span)) {}

  // Whether `estimate` is exact: the product, plus a half, then clears every edge by more than
  // its rounding error.
  EV_HD bool is_small() const { return to_double(span) * parts < 0x1p50; }

  EV_HD int32_t estimate(uint64_t offset) const {
    const double part = (to_double(offset) * parts + 0.5) * inverse_span;
    return static_cast<int32_t>(lesser<double>(part, greater(parts - 1, 0)));
  }

  // The first offset of `part`, without a 128-bit product.
  EV_HD uint64_t edge(int32_t part) const {
    return part * (span / parts) + (part * (span % parts) + parts - 1) / parts;
  }

  EV_HD int32_t part_of(uint64_t offset) const {
    const int32_t part = estimate(offset);
    if (is_small()) return part;
    if (offset < edge(part)) return part - 1;
    return part + 1 < parts && offset >= edge(part + 1) ? part + 1 : part;
  }
};

}  // namespace ev
