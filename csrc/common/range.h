#pragma once

#include "common/portable.h"

namespace ev {

// Half-open.
struct Range {
  int64_t begin, end;

  EV_HD int64_t size() const { return end - begin; }
  EV_HD Range shifted(int64_t by) const { return {begin + by, end + by}; }
  EV_HD Range within(Range bounds) const {
    return {greater(begin, bounds.begin), lesser(end, bounds.end)};
  }

  // One of `count` even parts.
  EV_HD Range part(int64_t index, int64_t count) const {
    return {begin + size() * index / count, begin + size() * (index + 1) / count};
  }
};

}  // namespace ev
