// Each thread owns a range of cells. A window that only extends the one before it keeps its cells,
// so a series of queries with history reads each event once.
#include "arithmetic/tore.h"

#include "cpu/memory.h"
#include "cpu/represent.h"
#include "cpu/threads.h"

namespace ev::cpu {
namespace {

// A cell is one vector of keys, from the newest.
template <int kLanes>
class Lists {
 public:
  Lists(const Request& request, int32_t depth, Range cells)
      : request_(request), depth_(depth), cells_(cells), scratch_(cells.size() * sizeof(Keys)) {}

  void run(int64_t sample, const TimeIndex& index) {
    for (int64_t number = 0; number < request_.windows; ++number) {
      const int64_t row = sample * request_.windows + number;
      const Window window = window_of(request_, row, index, false);
      Window unread = window;
      if (number > 0 && extends(window)) {
        unread.start = recent_.last + 1;
        recent_.last = window.last;
      } else {
        memset(scratch_.data(), 0, cells_.size() * sizeof(Keys));
        recent_ = Tore::Recent(window);
        unread.start = recent_.first;
      }
      add(request_.samples[sample], index.events_of(index.candidates(unread)), unread);
      const Output out = request_.out.at(row * 2 * depth_ * request_.sensor.pixels());
      out.type == DType::kDouble ? finish<double>(out) : finish<float>(out);
    }
  }

 private:
  typedef uint32_t Keys __attribute__((vector_size(4 * kLanes)));

  // Keys from before the window may stay only if they are too old to matter.
  bool extends(const Window& window) const {
    const int64_t first = Tore::Recent(window).first;
    return (first == recent_.first || (first > recent_.first && window.span > Tore::kOldest)) &&
           first <= recent_.last && window.last > recent_.last &&
           static_cast<uint64_t>(window.last) - recent_.first < (1u << 30);
  }

  template <int... kLane>
  static void insert(Keys& keys, uint32_t key, std::integer_sequence<int, kLane...>) {
    const Keys added = Keys{} + key;
    const Keys newer = __builtin_shufflevector(keys, added, (kLane ? kLane - 1 : kLanes)...);
    const Keys entering = newer < added ? newer : added;
    keys = keys > entering ? keys : entering;
  }

  void add(const EventColumns& columns, Range events, const Window& unread) {
    ColumnReader<uint16_t> xs(columns.x), ys(columns.y);
    ColumnReader<int64_t> ts(columns.t);
    ColumnReader<int8_t> ps(columns.p);
    alignas(64) uint32_t index[kChunk], keys[kChunk];
    for (int64_t first = events.begin; first < events.end; first += kChunk) {
      const int length = static_cast<int>(lesser<int64_t>(kChunk, events.end - first));
      const Chunk read{length,
                       xs.read(first, length),
                       ys.read(first, length),
                       ps.read(first, length),
                       ts.read(first, length),
                       nullptr,
                       nullptr,
                       0,
                       {}};
      vectorised([&](auto) {
        const Chunk chunk = read;
        const Window window = unread;
        const Tore::Recent recent = recent_;
        const uint32_t height = request_.sensor.height, width = request_.sensor.width;
        const uint32_t skipped = cells_.begin, owned = cells_.size();
        int kept = 0;
#pragma GCC ivdep
        for (int i = 0; i < chunk.count; ++i) {
          const uint32_t x = chunk.x[i], y = chunk.y[i], plane = chunk.p[i] > 0 ? height : 0;
          const uint32_t cell = (plane + y) * width + x - skipped;
          const bool keep =
              (x < width) & (y < height) & (cell < owned) & window.contains(chunk.t[i]);
          index[i] = keep ? cell : kSkip, keys[i] = recent.key(chunk.t[i]);
          kept += keep;
        }
        if (kept < chunk.count) compact(index, keys, 4, chunk.count);
        Keys* const lists = scratch_.data<Keys>();
        for (int i = 0; i < kept; ++i)
          insert(lists[index[i]], keys[i], std::make_integer_sequence<int, kLanes>{});
      });
    }
  }

  template <class Real>
  void finish(Output out) const {
    const int64_t pixels = request_.sensor.pixels();
    alignas(64) Real values[kChunk];
    alignas(64) uint32_t held[kChunk];
    for (Range run{cells_.begin, cells_.begin}; run.end < cells_.end; run.begin = run.end) {
      const int64_t plane = run.begin / pixels;
      run.end = lesser(lesser(run.begin + kChunk, cells_.end), (plane + 1) * pixels);
      const uint32_t* const keys = scratch_.data<uint32_t>() + (run.begin - cells_.begin) * kLanes;
      for (int32_t rank = 0; rank < depth_; ++rank) {
#pragma GCC unroll 8
        for (int64_t i = 0, n = run.size(); i < n; ++i) held[i] = keys[i * kLanes + rank];
        vectorised([&, recent = recent_, count = run.size()](auto) {
          const Tore::Recent own = recent;
#pragma GCC ivdep
          for (int64_t i = 0, n = count; i < n; ++i) values[i] = own.value<Real>(held[i]);
        });
        store(values, run.size(), out.at((plane * depth_ + rank) * pixels + run.begin % pixels));
      }
    }
  }

  const Request& request_;
  const int32_t depth_;
  const Range cells_;
  const Scratch scratch_;
  Tore::Recent recent_{Window{}};
};

}  // namespace

void represent(const Tore& options, const Request& request, int threads) {
  request.check();
  const int32_t depth = options.bins;
  const int64_t cells = 2 * request.sensor.pixels(), values = request.windows * cells * depth;
  prefer_huge_pages(request.out.data, request.samples.count * values * size_of(request.out.type));
  const auto cost = [&](int64_t sample) { return request.samples[sample].length() * 2.0 + values; };
  parallel_jobs(request.samples.count, threads, cost, [&](int64_t sample, int own_threads) {
    const TimeIndex index(request.samples[sample].t, false, own_threads);
    parallel_shares(cells, threads_for(cost(sample), own_threads), [&](int64_t begin, int64_t end) {
      if (depth <= 4) return Lists<4>(request, depth, {begin, end}).run(sample, index);
      if (depth <= 8) return Lists<8>(request, depth, {begin, end}).run(sample, index);
      Lists<Tore::kMostDepth>(request, depth, {begin, end}).run(sample, index);
    });
  });
}

}  // namespace ev::cpu
