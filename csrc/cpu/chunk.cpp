#include "cpu/chunk.h"

#include "cpu/columns.h"

namespace ev::cpu {
namespace {

// Signed and unsigned integers of T's width are read as they lie.
template <class T, class Convert>
const T* read_as(const Column& column, T* buffer, Convert convert) {
  const bool aligned = reinterpret_cast<uintptr_t>(column.data) % sizeof(T) == 0;
  if (aligned && column.stride == sizeof(T) && size_of(column.type) == sizeof(T) &&
      !is_floating(column.type)) {
    return reinterpret_cast<const T*>(column.data);
  }
  with_elements(column, [=](auto get) {
    T* __restrict to = buffer;
#pragma GCC unroll 4
    for (int64_t i = 0, count = column.length; i < count; ++i) to[i] = convert(get(i));
  });
  return buffer;
}

}  // namespace

const uint16_t* read_pixels(const Column& coordinates, uint16_t* buffer) {
  return read_as(coordinates, buffer, [](auto value) { return nearest_pixel(value); });
}

const int8_t* read_polarities(const Column& polarities, int8_t* buffer) {
  return read_as(polarities, buffer, [](auto value) -> int8_t { return is_on(value); });
}

const int64_t* read_times(const Column& times, int64_t* buffer) {
  return read_as(times, buffer, [](auto value) { return static_cast<int64_t>(value); });
}

bool Corners::Axis::read_is_fractional(const Column& coordinates) {
  return with_elements(coordinates, [this, count = coordinates.length](auto get) {
    uint64_t any = 0;
#pragma GCC ivdep
    for (int64_t i = 0, n = count; i < n; ++i) {
      const Straddle position = straddle(get(i));
      pixel[0][i] = position.pixel;
      pixel[1][i] = position.pixel + 1;
      fraction[i] = position.fraction;
      any |= bit_cast<uint64_t>(position.fraction);
    }
    return any != 0;
  });
}

int Corners::read(const Column& x, const Column& y) {
  fractional_ = x_.read_is_fractional(x);
  fractional_ |= y_.read_is_fractional(y);
  return fractional_ ? 4 : 1;
}

void Corners::select(int corner, Chunk& chunk) {
  const int right = corner & 1, down = corner >> 1;
  chunk.x = x_.pixel[right];
  chunk.y = y_.pixel[down];
  chunk.share = fractional_ ? share_ : nullptr;
  if (!fractional_) return;
  vectorised([this, right, down, count = chunk.count](auto) {
    for (int i = 0; i < count; ++i) {
      share_[i] = corner_share(x_.fraction[i], right) * corner_share(y_.fraction[i], down);
    }
  });
}

}  // namespace ev::cpu
