#include "cpu/chunk.h"

#include "cpu/columns.h"

namespace ev::cpu {
namespace {

template <class T, class Convert>
void convert_with(const Column& column, T* buffer, Convert convert) {
  with_elements(column, [=](auto get) {
    T* __restrict to = buffer;
#pragma GCC unroll 4
    for (int64_t i = 0, count = column.length; i < count; ++i) to[i] = convert(get(i));
  });
}

}  // namespace

void convert(const Column& coordinates, uint16_t* pixels) {
  convert_with(coordinates, pixels, [](auto value) { return nearest_pixel(value); });
}

void convert(const Column& coordinates, double* positions) {
  convert_with(coordinates, positions, [](auto value) { return static_cast<double>(value); });
}

void convert(const Column& polarities, int8_t* on) {
  convert_with(polarities, on, [](auto value) -> int8_t { return is_on(value); });
}

void convert(const Column& times, int64_t* microseconds) {
  convert_with(times, microseconds, [](auto value) { return static_cast<int64_t>(value); });
}

void find_cells(const uint16_t* x, const uint16_t* y, const int8_t* p, int count, Sensor sensor,
                CellSteps steps, int32_t* cells) {
  static constexpr int8_t kOff[kChunk] = {};
  vectorised([=, on = p ? p : kOff](auto) {
    int32_t* __restrict to = cells;
    for (int i = 0, n = count; i < n; ++i) {
      const int32_t u = x[i], v = y[i];
      const uint32_t cell =
          u + v * static_cast<uint32_t>(steps.row) + (on[i] > 0 ? steps.plane : 0);
      to[i] = (u < sensor.width) & (v < sensor.height) ? cell : -1;
    }
  });
}

bool Corners::Axis::read_is_fractional(const Column& coordinates, bool truncates) {
  return with_elements(coordinates, [this, truncates, count = coordinates.length](auto get) {
    uint64_t any = 0;
#pragma GCC ivdep
    for (int64_t i = 0, n = count; i < n; ++i) {
      const Straddle position = straddle(get(i), truncates);
      pixel[0][i] = position.pixel;
      pixel[1][i] = position.pixel + 1;
      fraction[i] = position.fraction;
      any |= bit_cast<uint64_t>(position.fraction);
    }
    return any != 0;
  });
}

int Corners::read(const Column& x, const Column& y, bool truncates) {
  fractional_ = x_.read_is_fractional(x, truncates);
  fractional_ |= y_.read_is_fractional(y, truncates);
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
