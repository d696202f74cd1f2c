#include <cmath>

#include "cuda/deposits.cuh"
#include "cuda/fold.cuh"
#include "cuda/spans.cuh"

namespace ev::gpu {
namespace {

// Calls visit(value, index in the grid or -1) for each channel of this lane's events.
template <class Real, class Visit>
EV_DEVICE void for_each_value(const EventValues& job, const Spans& spans, Visit visit) {
  spans.for_each([&](Range span) {
    const Places<uint16_t> places(job.samples.events, span);
#pragma unroll
    for (int turn = 0; turn < kPerLane; ++turn) {
      const int64_t event = event_of(span, turn);
      if (event >= span.end) break;
      const int64_t cell = job.cell(places.x[turn], places.y[turn], places.on[turn]);
      const int64_t first = job.samples.holding(event) * job.grid.channels * job.grid.pixels();
      for (int64_t c = 0; c < job.values.width; ++c)
        visit(job.values.at<Real>(0, 0, event, c),
              cell < 0 ? -1 : first + c * job.grid.pixels() + cell);
    }
  });
}

template <class Real>
EV_DEVICE Real* cells_of(const EventValues& job) {
  return reinterpret_cast<Real*>(job.grid.data);
}

template <class Real>
struct Gather {
  EventValues job;
  Spans spans;

  EV_DEVICE void operator()() const {
    for_each_value<Real>(job, spans, [&](Real& value, int64_t index) {
      value = index < 0 ? 0 : cells_of<Real>(job)[index];
    });
  }
};

template <class Real>
struct Scatter {
  using Shared = Deposits<Real, false>;

  EventValues job;
  Spans spans;

  EV_DEVICE void operator()(Shared& deposits) const {
    deposits.open();
    for_each_value<Real>(job, spans, [&](Real value, int64_t index) {
      if (index >= 0) deposits.add(cells_of<Real>(job), index, value);
    });
    deposits.close(cells_of<Real>(job));
  }
};

// Sums that repeat bit for bit: 64-bit fixed point, with room for every event at the largest value.
struct FixedPoint {
  EventValues job;
  Spans spans;
  double* largest;  // finite magnitude
  int64_t* sums;

  EV_DEVICE int shift() const {
    int exponent;
    frexp(*largest, &exponent);
    return 61 - floor_log2(spans.events) - exponent;
  }
};

template <class Real>
struct FindLargest : FixedPoint {
  using Shared = BlockFold<double>;

  EV_DEVICE void operator()(Shared& fold) const {
    Real own = 0;
    for_each_value<Real>(job, spans, [&](Real value, int64_t index) {
      if (index >= 0 && is_finite(value)) own = greater(own, std::abs(value));
    });
    const double in_block = fold(own, Larger{});
    if (thread() == 0) merge_atomically<true>(largest, in_block);
  }
};

template <class Real>
struct ScatterFixed : FixedPoint {
  using Shared = Deposits<int64_t, false>;

  EV_DEVICE void operator()(Shared& deposits) const {
    const int bits = shift();
    deposits.open();
    for_each_value<Real>(job, spans, [&](Real value, int64_t index) {
      if (index < 0) return;
      if (is_finite(value)) return deposits.add(sums, index, llrint(ldexp(double{value}, bits)));
      // Infinities and NaN sum alike in any order.
      merge_atomically<false>(cells_of<Real>(job) + index, value);
    });
    deposits.close(sums);
  }
};

template <class Real>
struct AddFixed : FixedPoint {
  EV_DEVICE void operator()() const {
    const int64_t index = thread_in_grid();
    if (index >= job.grid.elements() || sums[index] == 0) return;
    cells_of<Real>(job)[index] +=
        static_cast<Real>(ldexp(static_cast<double>(sums[index]), -shift()));
  }
};

template <class Real>
void scatter(const ScatterValues& job, const Queue& queue) {
  const Spans spans(job.values.height);
  const int64_t cells = job.grid.elements();
  clear(queue, job.grid.data, cells * sizeof(Real));
  if (cells == 0 || spans.events == 0) return;
  if (!queue.deterministic) return launch(queue, spans.blocks(), Scatter<Real>{job, spans});
  auto* const workspace = reinterpret_cast<int64_t*>(queue.allocate(8 * (cells + 1)));
  const FixedPoint fixed{job, spans, reinterpret_cast<double*>(workspace + cells), workspace};
  clear(queue, workspace, 8 * (cells + 1));
  launch(queue, spans.blocks(), FindLargest<Real>{fixed});
  launch(queue, spans.blocks(), ScatterFixed<Real>{fixed});
  launch(queue, ceil_div(cells, kBlock), AddFixed<Real>{fixed});
}

}  // namespace

void run(const ScatterValues& job, const Queue& queue) {
  job.grid.type == DType::kDouble ? scatter<double>(job, queue) : scatter<float>(job, queue);
}

void run(const GatherValues& job, const Queue& queue) {
  const Spans spans(job.samples.count ? job.values.height : 0);
  job.grid.type == DType::kDouble ? launch(queue, spans.blocks(), Gather<double>{job, spans})
                                  : launch(queue, spans.blocks(), Gather<float>{job, spans});
}

}  // namespace ev::gpu
