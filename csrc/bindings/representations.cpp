#include <pybind11/stl.h>

#include <optional>

#include "arithmetic/binned_time_surface.h"
#include "arithmetic/count_mean_std.h"
#include "arithmetic/event_stack.h"
#include "arithmetic/histogram.h"
#include "arithmetic/time_surface.h"
#include "arithmetic/voxel_grid.h"
#include "arithmetic/warping.h"
#include "bindings/module.h"
#include "bindings/place.h"
#include "cpu/represent.h"

namespace ev::bindings {
namespace {

// One edge of every window: None, an int, or an array with an entry for each row of the output.
class Edges {
 public:
  Edges(int device, py::handle object, const char* name) {
    if (PyLong_Check(object.ptr())) {
      constant_ = object.cast<int64_t>();
    } else if (!object.is_none()) {
      array_.emplace(device, object, name);
    }
  }

  Integers per_row(int64_t rows) const {
    return {array_ ? array_->int64_column(rows) : Column{}, constant_};
  }

 private:
  std::optional<Array> array_;
  int64_t constant_ = kNoWindow;
};

struct Arguments {
  Place place;
  py::handle x, y, t, p, offsets, starts, ends, out;
};

template <class Options>
void represent(const Options& options, const Arguments& arguments) {
  const int device = device_of(arguments.place);
  const SampleArrays events(device, arguments.x, arguments.y, arguments.t, arguments.p,
                            arguments.offsets);
  const Edges starts(device, arguments.starts, "starts"), ends(device, arguments.ends, "ends");
  const Array out(device, arguments.out, "out", true);

  if (options.bins < 1 || options.bins > kMaxBins)
    throw std::invalid_argument("bins is out of range");
  out.require(out.ndim >= 3, "end in (channels, height, width)");
  out.require(Options::kWholeNumbers || is_floating(out.type), "be of a floating type");

  Request request{};
  request.samples = events.samples;
  request.sensor = checked_sensor(out.shape[out.ndim - 2], out.shape[out.ndim - 1]);
  request.out = out.output();
  if (out.elements() == 0) return;
  const int64_t cells =
      request.samples.count * Shape::of(options).channels() * request.sensor.pixels();
  out.require(cells > 0 && out.elements() % cells == 0, "hold whole windows for every sample");
  request.windows = out.elements() / cells;
  request.starts = starts.per_row(request.rows());
  request.ends = ends.per_row(request.rows());

  run_at(
      arguments.place, [&](int threads) { cpu::represent(options, request, threads); },
      [&](const auto& queue) { gpu::represent(options, request, queue); });
}

// Binds name(place, x, y, t, p, offsets, starts, ends, out, *settings).
template <class Options, class... Settings>
void bind(py::module_& module, const char* name, void (*configure)(Options&, Settings...)) {
  module.def(name, [configure](const Place& place, py::handle x, py::handle y, py::handle t,
                               py::handle p, py::handle offsets, py::handle starts, py::handle ends,
                               py::handle out, Settings... settings) {
    Options options;
    configure(options, settings...);
    represent(options, {place, x, y, t, p, offsets, starts, ends, out});
  });
}

}  // namespace

void bind_representations(py::module_& module) {
  bind(
      module, "histogram", +[](Histogram& op, int32_t bins, std::optional<int32_t> cutoff) {
        op.bins = bins;
        op.cutoff = cutoff.value_or(INT32_MAX);
      });
  bind(
      module, "event_stack", +[](EventStack& op, int32_t bins, bool by_count) {
        op.bins = bins;
        op.by_count = by_count;
      });
  bind(
      module, "voxel_grid", +[](VoxelGrid& op, int32_t bins, bool normalize) {
        op.bins = bins;
        op.normalize = normalize;
      });
  bind(
      module, "dsec_voxel_grid", +[](VoxelGrid& op, int32_t bins, bool normalize) {
        op.bins = bins;
        op.normalize = normalize;
        op.as_dsec = true;
      });
  bind(
      module, "count_mean_std",
      +[](CountMeanStd& op, bool released) { op.released_order = released; });
  bind(
      module, "time_surface", +[](TimeSurface& op, double tau, bool linear) {
        op.tau = tau;
        op.linear = linear;
      });
  bind(module, "binned_time_surface", +[](BinnedTimeSurface& op, int32_t bins) { op.bins = bins; });
  bind(module, "event_image", +[](EventImage&) {});
  bind(
      module, "tore", +[](Tore& op, int32_t depth) {
        if (depth > Tore::kMostDepth) throw std::invalid_argument("the depth is out of range");
        op.bins = depth;
      });
}

}  // namespace ev::bindings
