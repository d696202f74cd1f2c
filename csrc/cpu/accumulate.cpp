// Two ways to share a window between threads:
//
// With fewer events than cells, or too many cells to cache, each thread owns a range of cells and
// adds to them in stored order, straight into the output where its type allows.
//
// Otherwise each thread takes a range of events and sums them in wide cells of
// its own, which are then merged. The cells are integers or maxima, so the split changes no bit;
// where they are float sums, the split is fixed whatever the thread count.
#include "cpu/accumulate.h"

#include <span>

#include "cpu/memory.h"
#include "cpu/threads.h"

namespace ev::cpu {
namespace {

constexpr int64_t kLastLevelCacheBytes = 16 << 20;
constexpr int64_t kMostSlabCells = 1 << 30;
constexpr int64_t kExtraBytesPerCell = 16;
constexpr int64_t kExtraBytesPerThread = 512 << 10;

using Blocks = std::span<const WindowEvents::Block>;

class Accumulation {
 public:
  Accumulation(const Kernels& kernels, const WindowEvents& events, Output out)
      : kernels_(kernels),
        long_(kernels.shape.uses_time && !events.window().is_short()),
        buffered_(long_ || out.type == DType::kDouble ? kernels.wide : kernels.single),
        events_(events),
        out_(out),
        out_bytes_(size_of(out.type)),
        pixels_(kernels.sensor.pixels()),
        bin_cells_(kernels.shape.planes * pixels_),
        cells_(kernels.shape.bins * bin_cells_) {}

  void run(int threads) const {
    const double cost = accumulation_cost(events_.deposits(), kernels_.output_cells() * out_bytes_);
    threads = threads_for(cost, threads);
    // Normalising tells zero from the rest, so events that cancel must leave no rounding behind.
    const Kernel* direct = long_ || kernels_.shape.normalize ? nullptr : kernels_.direct;
    const bool exact = direct && events_.count() <= direct->exact_events;
    if (events_.count() < cells_ || cells_ > kMostSlabCells) {
      split_cells(exact || (direct && events_.count() <= kFloatWholeNumbers), threads);
    } else if (exact && kernels_.shape.bins > 1 &&
               cells_ * buffered_.cell_bytes > kLastLevelCacheBytes) {
      split_cells(true, threads);
    } else {
      split_events(threads);
    }
  }

 private:
  void split_cells(bool direct, int threads) const {
    const int64_t step = bins_per_slab(direct ? out_bytes_ : buffered_.cell_bytes) * bin_cells_;
    parallel_shares(cells_, threads, [&](int64_t begin, int64_t end) {
      while (begin < end) {
        const Range cells{begin, lesser(end, begin / bin_cells_ * bin_cells_ + step)};
        if (direct) {
          sum(*kernels_.direct, events_.blocks(), cells, out_.at(begin).data);
        } else if (events_.deposits() * 16 < cells_) {
          fill_touched(cells);
        } else {
          const Scratch scratch(cells.size() * buffered_.cell_bytes);
          sum(buffered_, events_.blocks(), cells, scratch.data());
          finish(cells, scratch.data());
        }
        begin = cells.end;
      }
    });
  }

  // As many bins as stay in cache between clearing and adding; but no fewer than a typical block
  // reaches, or unsorted events would be read again for every slab.
  int64_t bins_per_slab(int64_t cell_bytes) const {
    int64_t reach = 0;
    for (const auto& block : events_.blocks()) reach += block.bins.size();
    reach /= greater<int64_t>(events_.blocks().size(), 1);
    const int64_t cached = (512 << 10) / (bin_cells_ * cell_bytes);
    return clamp<int64_t>(greater(cached, reach), 1, kMostSlabCells / bin_cells_);
  }

  // For few events: visits their cells three times instead of every cell once.
  void fill_touched(Range cells) const {
    const int64_t cell_bytes = buffered_.cell_bytes;
    finish(cells, nullptr);
    const Scratch scratch(cells.size() * cell_bytes);
    char* const sums = scratch.data();
    for_each_deposit(buffered_, events_.blocks(), cells,
                     [&](const Deposits& deposits, const Prefetch&) {
                       for (int i = 0; i < deposits.count; ++i) {
                         memset(sums + deposits.index[i] * cell_bytes, 0, cell_bytes);
                       }
                     });
    add(buffered_, events_.blocks(), cells, sums);
    for_each_deposit(
        buffered_, events_.blocks(), cells, [&](const Deposits& deposits, const Prefetch&) {
          alignas(64) char gathered[kChunk * kMostCellBytes], finished[kChunk * 8];
          for (int i = 0; i < deposits.count; ++i) {
            memcpy(gathered + i * cell_bytes, sums + deposits.index[i] * cell_bytes, cell_bytes);
          }
          for (int component = 0; component < kernels_.shape.components; ++component) {
            buffered_.finish(events_.window(), gathered, deposits.count, component,
                             {finished, out_.type});
            for (int i = 0; i < deposits.count; ++i) {
              const Output to = output_of(cells.begin + deposits.index[i], component);
              memcpy(to.data, finished + i * out_bytes_, out_bytes_);
            }
          }
        });
  }

  struct Part {
    Blocks blocks;
    Range cells;     // the whole bins that its events reach
    int64_t offset;  // of its cells in the scratch memory, in bytes
  };

  void split_events(int threads) const {
    constexpr int kFixedParts = 4;
    const int wanted =
        buffered_.is_order_free() ? threads : threads_for(events_.count(), kFixedParts);
    std::vector<Part> parts;
    int64_t bytes = 0;
    for (int64_t count = wanted; count > 0; count /= 2) {
      bytes = divide(count, parts);
      const int64_t allowed = kernels_.output_cells() * kExtraBytesPerCell +
                              (buffered_.is_order_free() ? count : 1) * kExtraBytesPerThread;
      if (bytes <= allowed) break;
    }
    const Scratch scratch(bytes);
    parallel_for(parts.size(), threads, [&](int64_t index) {
      const Part& part = parts[index];
      sum(buffered_, part.blocks, part.cells, scratch.data() + part.offset);
    });
    parallel_shares(cells_, threads_for(cells_ * 0.3, threads), [&](int64_t begin, int64_t end) {
      for (Range tile{begin, begin}; tile.end < end; tile.begin = tile.end) {
        tile.end = lesser(lesser(end, tile.begin + 4 * kChunk), end_of_plane(tile.begin));
        finish(tile, merge(parts, tile, scratch.data()));
      }
    });
  }

  // Returns the bytes that the parts' cells take.
  int64_t divide(int64_t count, std::vector<Part>& parts) const {
    const Blocks all = events_.blocks();
    count = lesser<int64_t>(count, all.size());
    parts.clear();
    int64_t bytes = 0;
    for (int64_t index = 0; index < count; ++index) {
      const Blocks blocks(all.begin() + all.size() * index / count,
                          all.begin() + all.size() * (index + 1) / count);
      Range bins = blocks.front().bins;
      for (const auto& block : blocks) {
        bins = {lesser(bins.begin, block.bins.begin), greater(bins.end, block.bins.end)};
      }
      parts.push_back({blocks, {bins.begin * bin_cells_, bins.end * bin_cells_}, bytes});
      bytes += ceil_div(parts.back().cells.size() * buffered_.cell_bytes, 64) * 64;
    }
    return bytes;
  }

  // Folds a tile of every part that holds it into the first. Null if none does.
  const char* merge(const std::vector<Part>& parts, Range tile, char* scratch) const {
    char* merged = nullptr;
    for (const Part& part : parts) {
      if (tile.begin < part.cells.begin || tile.begin >= part.cells.end) continue;
      char* const sums =
          scratch + part.offset + (tile.begin - part.cells.begin) * buffered_.cell_bytes;
      if (merged) {
        buffered_.merge(merged, sums, tile.size());
      } else {
        merged = sums;
      }
    }
    return merged;
  }

  template <class Visit>
  void for_each_deposit(const Kernel& kernel, Blocks blocks, Range cells, Visit visit) const {
    const Slab slab{{cells.begin / bin_cells_, ceil_div(cells.end, bin_cells_)},
                    static_cast<uint32_t>(cells.begin % bin_cells_),
                    static_cast<uint32_t>(cells.size())};
    Deposits deposits;
    WindowEvents::Reader reader(events_, slab.bins);
    for (const auto& block : blocks) {
      reader.read(block, [&](const Chunk& chunk) {
        for (int tap = 0; tap < kernels_.shape.taps; ++tap) {
          const int32_t bin = chunk.bin + tap;
          if (!chunk.bins && (bin < slab.bins.begin || bin >= slab.bins.end)) continue;
          kernel.encode(events_.window(), chunk, tap, slab, deposits);
          visit(deposits, chunk.ahead);
        }
      });
    }
  }

  void add(const Kernel& kernel, Blocks blocks, Range cells, char* sums) const {
    for_each_deposit(kernel, blocks, cells, [&](const Deposits& deposits, const Prefetch& ahead) {
      kernel.add(events_.window(), deposits, ahead, sums);
    });
  }

  void sum(const Kernel& kernel, Blocks blocks, Range cells, char* sums) const {
    memset(sums, 0, cells.size() * kernel.cell_bytes);
    add(kernel, blocks, cells, sums);
  }

  // Writes the output of these cells; null sums are empty.
  void finish(Range cells, const char* sums) const {
    for (Range run{cells.begin, cells.begin}; run.end < cells.end; run.begin = run.end) {
      run.end = lesser(cells.end, end_of_plane(run.begin));
      for (int component = 0; component < kernels_.shape.components; ++component) {
        const Output to = output_of(run.begin, component);
        if (sums) {
          const char* from = sums + (run.begin - cells.begin) * buffered_.cell_bytes;
          buffered_.finish(events_.window(), from, run.size(), component, to);
        } else {
          memset(to.data, 0, run.size() * out_bytes_);
        }
      }
    }
  }

  int64_t end_of_plane(int64_t cell) const { return (cell / pixels_ + 1) * pixels_; }

  Output output_of(int64_t cell, int component) const {
    const int64_t plane = buffered_.output_plane(static_cast<int32_t>(cell / pixels_), component);
    return {out_.data + (plane * pixels_ + cell % pixels_) * out_bytes_, out_.type};
  }

  const Kernels& kernels_;
  const bool long_;  // too long for 32-bit times
  const BufferedKernel& buffered_;
  const WindowEvents& events_;
  const Output out_;
  const int64_t out_bytes_, pixels_, bin_cells_, cells_;
};

}  // namespace

void accumulate(const Kernels& kernels, const WindowEvents& events, Output out, int threads) {
  Accumulation(kernels, events, out).run(threads);
}

}  // namespace ev::cpu
