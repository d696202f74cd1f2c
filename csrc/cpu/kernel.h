// A representation's arithmetic as loops over a chunk, behind an interface that the scheduling
// code can call without being compiled again for each.
#pragma once

#include "arithmetic/representation.h"
#include "cpu/chunk.h"
#include "cpu/columns.h"
#include "cpu/compact.h"
#include "cpu/time_index.h"

namespace ev::cpu {

// The cells, of a window's bins x planes x pixels, that one task accumulates. Under 2^31 of them.
struct Slab {
  Range bins;
  uint32_t skipped;  // cells at the start of the first bin that are not the task's
  uint32_t cells;
};

// What a chunk adds to a slab.
struct Deposits {
  int count;
  alignas(64) uint32_t index[kChunk];
  alignas(64) char values[kChunk * 8];
};

class Kernel {
 public:
  Kernel(int64_t cell_bytes, int64_t exact_events)
      : cell_bytes(cell_bytes), exact_events(exact_events) {}

  // A vectorised pass finds each event's cell and value; then a scalar one adds them.
  virtual void encode(const Window& window, const Chunk& chunk, int tap, const Slab& slab,
                      Deposits& deposits) const = 0;
  virtual void add(const Window& window, const Deposits& deposits, const Prefetch& ahead,
                   char* cells) const = 0;

  const int64_t cell_bytes, exact_events;
};

// A kernel whose cells are not the output itself.
class BufferedKernel : public Kernel {
 public:
  using Kernel::Kernel;

  virtual void merge(char* cells, const char* others, int64_t count) const = 0;
  virtual void finish(const Window& window, const char* cells, int64_t count, int component,
                      Output out) const = 0;
  virtual int32_t output_plane(int32_t plane, int component) const = 0;

  // Whether any order of the events gives the same bits.
  bool is_order_free() const { return exact_events == kMaxWindowEvents; }
};

constexpr int kMostCellBytes = 24;

template <class Options, class Op, class Base = Kernel>
class KernelOf : public Base {
 public:
  using Cell = typename Op::Cell;
  using Value = typename Op::Value;
  static_assert(sizeof(Cell) <= kMostCellBytes && sizeof(Value) <= 8);

  KernelOf(const Options& options, Sensor sensor)
      : Base(sizeof(Cell), Op::kExactEvents), options_(options), sensor_(sensor) {}

  void encode(const Window& window, const Chunk& chunk, int tap, const Slab& slab,
              Deposits& deposits) const override {
    auto loop = chunk.bins ? &KernelOf::encode_as<true, false> : &KernelOf::encode_as<false, false>;
    if constexpr (Options::kBilinear) {
      if (chunk.share) {
        loop = chunk.bins ? &KernelOf::encode_as<true, true> : &KernelOf::encode_as<false, true>;
      }
    }
    deposits.count = (this->*loop)(window, chunk, tap, slab, deposits);
    if (deposits.count == 0) return;
    if (deposits.count < chunk.count) {
      compact(deposits.index, deposits.values, kHasValue ? sizeof(Value) : 0, chunk.count);
    }
    if constexpr (requires { &Op::refine; }) {
      vectorised([&](auto) {
        const Op op(options_, window);
        Value* __restrict values = reinterpret_cast<Value*>(deposits.values);
        for (int i = 0, count = deposits.count; i < count; ++i) values[i] = op.refine(values[i]);
      });
    }
  }

  void add(const Window& window, const Deposits& deposits, const Prefetch& prefetch,
           char* cells) const override {
    const Op op(options_, window);
    const uint32_t* __restrict index = deposits.index;
    const Value* __restrict values = reinterpret_cast<const Value*>(deposits.values);
    Cell* __restrict to = reinterpret_cast<Cell*>(cells);
    const Prefetch ahead = prefetch;
    const int64_t count = deposits.count;
    int64_t first = 0;
    for (; first + Prefetch::kGroup <= count; first += Prefetch::kGroup) {
      ahead.group(first);
#pragma GCC unroll 32
      for (int i = 0; i < Prefetch::kGroup; ++i) op.add(to[index[first + i]], values[first + i]);
    }
    for (int64_t i = first; i < count; ++i) op.add(to[index[i]], values[i]);
    for (; first < kChunk; first += Prefetch::kGroup) ahead.group(first);
  }

 protected:
  const Options options_;

 private:
  static constexpr bool kHasValue = !std::is_empty_v<Value>;

  template <bool kManyBins, bool kShared>
  int encode_as(const Window& window, const Chunk& events, int this_tap, const Slab& owned,
                Deposits& deposits) const {
    return vectorised([&](auto) {
      // Local copies tell the compiler that the loop's stores change none of them.
      const Op op(options_, window);
      const Chunk chunk = events;
      const Slab slab = owned;
      const int tap = Options::kTaps > 1 ? this_tap : 0;
      const uint16_t height = sensor_.height, width = sensor_.width;
      const uint32_t pixels = uint32_t{height} * width;
      const uint32_t first_bin = slab.bins.begin, bins = slab.bins.size();
      uint32_t* __restrict index = deposits.index;
      Value* __restrict values = reinterpret_cast<Value*>(deposits.values);
      int kept = 0;
#pragma GCC ivdep
      for (int i = 0; i < chunk.count; ++i) {
        const Event event{Options::kUsesTime ? chunk.t[i] : 0,
                          kManyBins ? chunk.bins[i] : chunk.bin, is_on(int32_t{chunk.p[i]}),
                          kShared ? chunk.share[i] : 1};
        const uint32_t x = chunk.x[i], y = chunk.y[i];
        const uint32_t bin = event.bin + tap - first_bin;
        const uint32_t plane = Options::kPlanes == 2 && event.on ? pixels : 0;
        const uint32_t cell =
            bin * (Options::kPlanes * pixels) - slab.skipped + plane + y * width + x;
        const bool keep = (x < width) & (y < height) & (bin < bins) & (cell < slab.cells);
        index[i] = keep ? cell : kSkip;
        kept += keep;
        if constexpr (kHasValue) values[i] = op.value(event, tap);
      }
      return kept;
    });
  }

  const Sensor sensor_;
};

template <class Options, class Op>
class BufferedKernelOf final : public KernelOf<Options, Op, BufferedKernel> {
 public:
  using Cell = typename Op::Cell;
  using Result = typename Op::Result;

  using KernelOf<Options, Op, BufferedKernel>::KernelOf;

  void merge(char* cells, const char* others, int64_t count) const override {
    vectorised([=](auto) {
      Cell* __restrict to = reinterpret_cast<Cell*>(cells);
      const Cell* __restrict from = reinterpret_cast<const Cell*>(others);
      for (int64_t i = 0, n = count; i < n; ++i) Op::merge(to[i], from[i]);
    });
  }

  void finish(const Window& window, const char* cells, int64_t count, int component,
              Output out) const override {
    alignas(64) Result buffer[kChunk];
    const bool converts = !is_type<Result>(out.type);
    for (int64_t begin = 0; begin < count; begin += kChunk) {
      const int64_t length = lesser<int64_t>(count - begin, kChunk);
      vectorised([&](auto) {
        const Op op(this->options_, window);
        const Cell* __restrict from = reinterpret_cast<const Cell*>(cells) + begin;
        Result* __restrict to = converts ? buffer : reinterpret_cast<Result*>(out.data) + begin;
        // One loop per component, so that none computes the others.
        for_constant<Options::kComponents>(component, [&](auto constant) {
          for (int64_t i = 0, n = length; i < n; ++i) to[i] = op.finish(from[i], constant);
        });
      });
      if (converts) store(buffer, length, out.at(begin));
    }
  }

  int32_t output_plane(int32_t plane, int component) const override {
    return this->options_.output_plane(plane, component);
  }

 private:
  template <int kCount, class Body>
  static void for_constant(int value, Body body) {
    if constexpr (kCount > 1) {
      if (value != kCount - 1) return for_constant<kCount - 1>(value, body);
    }
    body(std::integral_constant<int, kCount - 1>{});
  }
};

}  // namespace ev::cpu
