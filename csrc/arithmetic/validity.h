// What `Events` demands of each value.
#pragma once

#include "arithmetic/event.h"

namespace ev {

template <class T>
EV_HD bool is_valid_coordinate(T value, uint16_t side) {
  if constexpr (std::is_floating_point_v<T>) {
    return is_finite(value);
  } else if constexpr (sizeof(T) == 2) {
    return static_cast<uint16_t>(value) < side;
  } else {
    return nearest_pixel(value) < side;
  }
}

template <class T>
EV_HD bool is_valid_time(T t) {
  if constexpr (std::is_same_v<T, uint64_t>) return t <= INT64_MAX;
  return true;
}

// A column of polarities must be all bits or all signs.
template <class T>
EV_HD bool is_bit(T p) {
  return (p == 0) | (p == 1);
}

template <class T>
EV_HD bool is_sign(T p) {
  return (p == 1) | (std::is_signed_v<T> & (p == static_cast<T>(-1)));
}

}  // namespace ev
