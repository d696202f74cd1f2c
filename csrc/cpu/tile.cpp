#include "cpu/tile.h"

#include "cpu/simd.h"
#include "cpu/vector.h"

namespace ev::cpu {
namespace {

template <class T, class Real, bool kPacks>
struct Copy {
  T* stored;
  Real* tiled;
  int64_t channels, rows, columns;
  int64_t channel_step, row_step, column_step, pitch, plane;

  template <class L>
  void planar() const {
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t y = 0; y < rows; ++y) {
        T* const row = stored + c * channel_step + y * row_step;
        Real* const tile_row = tiled + c * plane + y * pitch;
        L::cover(columns, [&](int64_t x) {
          T* const element = row + (L::kCount == 1 ? x * column_step : x);
          kPacks ? L::store(tile_row + x, L::load(element))
                 : L::store(element, L::load(tile_row + x));
        });
      }
    }
  }

  template <class L>
  void channels_last() const {
    for (int64_t y = 0; y < rows; ++y) {
      L::cover(columns, [&](int64_t x) {
        L::cover(channels, [&](int64_t c) {
          T* const pixels = stored + c * channel_step + y * row_step + x * column_step;
          Real* const planes = tiled + c * plane + y * pitch + x;
          typename L::Vector square[L::kCount];
#pragma GCC unroll 16
          for (int i = 0; i < L::kCount; ++i) {
            square[i] = kPacks ? L::load(pixels + i * column_step) : L::load(planes + i * plane);
          }
          L::transpose(square);
#pragma GCC unroll 16
          for (int i = 0; i < L::kCount; ++i) {
            kPacks ? L::store(planes + i * plane, square[i])
                   : L::store(pixels + i * column_step, square[i]);
          }
        });
      });
    }
  }

  // A gradient of a sum repeats one element.
  void repeated() const {
    for (int64_t c = 0; c < channels; ++c) {
      for (int64_t y = 0; y < rows; ++y) {
        const Real value = static_cast<Real>(widen(stored[c * channel_step + y * row_step]));
        for (int64_t x = 0; x < columns; ++x) tiled[c * plane + y * pitch + x] = value;
      }
    }
  }

  template <int kLanes>
  void run() const {
    if (kPacks && column_step == 0) return repeated();
    if (channel_step == 1 && column_step != 1 && lesser(channels, columns) >= 4) {
      return with_lanes_within<Real, kLanes>(lesser(channels, columns),
                                             [&](auto lanes) { channels_last<decltype(lanes)>(); });
    }
    with_lanes_within<Real, kLanes>(column_step == 1 ? columns : 1,
                                    [&](auto lanes) { planar<decltype(lanes)>(); });
  }
};

template <bool kPacks, class Real>
void copy(const Tensor& tensor, const Box& box, const Tile<Real>& tile) {
  const Range rows = box.rows.within({0, tensor.height});
  const Range columns = box.columns.within({0, tensor.width});
  if (rows.size() <= 0 || columns.size() <= 0 || box.channels.size() <= 0) return;
  visit_floating(tensor.type, [&](auto zero) {
    using T = decltype(zero);
    if constexpr (std::is_same_v<Accumulator<T>, Real>) {
      const Copy<T, Real, kPacks> job{
          &tensor.at<T>(box.sample, box.channels.begin, rows.begin, columns.begin),
          tile.data + (rows.begin - box.rows.begin) * tile.pitch + columns.begin -
              box.columns.begin,
          box.channels.size(),
          rows.size(),
          columns.size(),
          tensor.channel_step,
          tensor.row_step,
          tensor.column_step,
          tile.pitch,
          tile.plane};
      vectorised([job](auto registers) {
        const auto local = job;  // which the stores cannot alias
        local.template run<WidestLanes<Real, decltype(registers)>::kCount>();
      });
    }
  });
}

}  // namespace

template <class Real>
void pack(const Tensor& from, const Box& box, const Tile<Real>& to) {
  copy<true>(from, box, to);
}

template <class Real>
void unpack(const Tile<Real>& from, const Box& box, const Tensor& to) {
  copy<false>(to, box, from);
}

template void pack(const Tensor&, const Box&, const Tile<float>&);
template void pack(const Tensor&, const Box&, const Tile<double>&);
template void unpack(const Tile<float>&, const Box&, const Tensor&);
template void unpack(const Tile<double>&, const Box&, const Tensor&);

}  // namespace ev::cpu
