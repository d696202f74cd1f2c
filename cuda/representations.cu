// Chooses a representation's variant, lays out its workspace, and queues its passes.
#include "arithmetic/binned_time_surface.h"
#include "arithmetic/count_mean_std.h"
#include "arithmetic/event_stack.h"
#include "arithmetic/histogram.h"
#include "arithmetic/time_surface.h"
#include "arithmetic/voxel_grid.h"
#include "arithmetic/warping.h"
#include "cuda/finish.cuh"

// Rows take turns in this much workspace, unless a single one needs more.
#ifndef EV_WORKSPACE_BYTES
#define EV_WORKSPACE_BYTES (256 << 20)
#endif

namespace ev::gpu {
namespace {

// With kDirect, the cells are the output, and need no finishing.
template <class Variant, bool kDirect, class Options>
void represent_as(const Options& options, const Request& request, const Queue& queue) {
  using Cell = typename Variant::Cell;
  const Shape shape = Shape::of(options);
  const int64_t row_elements = shape.channels() * request.sensor.pixels();
  const int64_t row_cell_bytes = row_elements / shape.components * sizeof(Cell);
  const bool in_place = shape.components == 1 && sizeof(Cell) == size_of(request.out.type);
  const bool may_infer = request.ends.column.data || request.ends.constant == kNoWindow;
  Ranks ranks{nullptr, ceil_div(request.samples.events.length(), kSpan)};

  // In falling order of alignment: extents, then for a turn's rows the moments, cells and ranks.
  const int64_t extent_bytes = may_infer ? request.samples.count * sizeof(Extent) : 0;
  const int64_t moment_bytes = shape.normalize ? kMomentParts * sizeof(Moments) : 0;
  const int64_t cell_bytes = in_place ? 0 : row_cell_bytes;
  const int64_t rank_bytes = shape.by_count ? ranks.per_row() * sizeof(int32_t) : 0;
  const int64_t row_bytes = moment_bytes + cell_bytes + rank_bytes;
  const int64_t turn = row_bytes ? clamp<int64_t>(EV_WORKSPACE_BYTES / row_bytes, 1, request.rows())
                                 : request.rows();
  const int64_t bytes = extent_bytes + turn * row_bytes;
  char* const workspace = bytes ? queue.allocate(bytes) : nullptr;
  char* const per_row = workspace + extent_bytes;
  auto* const extents = reinterpret_cast<Extent*>(workspace);
  auto* const moments = shape.normalize ? reinterpret_cast<Moments*>(per_row) : nullptr;
  ranks.data = reinterpret_cast<int32_t*>(per_row + turn * (moment_bytes + cell_bytes));

  clear(queue, workspace, bytes);
  if (may_infer) find_extents(request, extents, queue);
  for (int64_t first = 0; first < request.rows(); first += turn) {
    const Rows rows{
        request, {first, lesser(first + turn, request.rows())}, extents, shape.closed_window};
    const Output out = request.out.at(first * row_elements);
    const Grid<Options, Variant> grid{
        options, rows,
        reinterpret_cast<Cell*>(in_place ? out.data : per_row + turn * moment_bytes)};
    if (first > 0) clear(queue, per_row, turn * row_bytes);
    if (in_place) clear(queue, out.data, rows.range.size() * row_cell_bytes);
    if (shape.by_count) find_ranks(rows, ranks, queue);
    accumulate(grid, ranks, queue);
    if constexpr (!kDirect) finish(grid, moments, out, queue);
  }
}

// Adding straight into a float32 output saves a workspace and a pass. Where that rounds, it is
// worth it only while cells outnumber events, and the last bit then depends on timing.
template <class Direct, class Options>
bool suits(const Options& options, const Request& request, const Queue& queue) {
  if (request.out.type != DType::kFloat || options.normalize || options.is_capped()) return false;
  const int64_t events = request.samples.events.length();
  if (Direct::kExactEvents > 0) return events <= Direct::kExactEvents;
  return !queue.deterministic &&
         events < request.samples.count * Shape::of(options).channels() * request.sensor.pixels();
}

}  // namespace

template <class Options>
void represent(const Options& options, const Request& request, const Queue& queue) {
  if (request.samples.events.length() > kMaxWindowEvents) {
    throw std::invalid_argument("a call on the GPU may take at most 2^31 - 1 events");
  }
  using Direct = typename Options::template Direct<float>;
  if constexpr (!std::is_void_v<Direct>) {
    if (suits<Direct>(options, request, queue))
      return represent_as<Direct, true>(options, request, queue);
  }
  if (request.out.type == DType::kDouble) {
    represent_as<typename Options::template OrderFree<double>, false>(options, request, queue);
  } else {
    represent_as<typename Options::template OrderFree<float>, false>(options, request, queue);
  }
}

template void represent(const BinnedTimeSurface&, const Request&, const Queue&);
template void represent(const CountMeanStd&, const Request&, const Queue&);
template void represent(const EventImage&, const Request&, const Queue&);
template void represent(const EventStack&, const Request&, const Queue&);
template void represent(const Histogram&, const Request&, const Queue&);
template void represent(const TimeSurface&, const Request&, const Queue&);
template void represent(const VoxelGrid&, const Request&, const Queue&);

}  // namespace ev::gpu
