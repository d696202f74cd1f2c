// The small tracker's own steps.
#include "arithmetic/sliding.h"
#include "arithmetic/traces.h"
#include "bindings/jobs.h"
#include "bindings/module.h"
#include "cpu/convolutions.h"

namespace ev::bindings {
namespace {

Traces traces_of(int64_t height, int64_t width) {
  const Sensor sensor = checked_sensor(height, width);
  Traces traces{};
  traces.height = sensor.height, traces.width = sensor.width;
  return traces;
}

void fade_traces(const Place& place, py::handle counts_, py::handle newest_, py::handle before_,
                 py::handle surface_, py::handle work_, float brief, float medium, float lasting) {
  const int device = device_of(place);
  const Array counts(device, counts_, "counts"), newest(device, newest_, "newest"),
      before(device, before_, "before"), surface(device, surface_, "surface", true),
      work(device, work_, "work", true);
  Traces job = traces_of(surface.tensor().height, surface.tensor().width);
  job.rates[0] = 1 / brief, job.rates[1] = 1 / medium, job.rates[2] = 1 / lasting;
  job.counts = counts.data_as<float>(2 * job.pixels());
  job.newest = newest.data_as<float>(2 * job.pixels());
  job.before = before.data_as<float>(Traces::kTraces * job.pixels());
  job.surface = surface.data_as<float>(Traces::kChannels * job.pixels());
  job.work = work.data_as<float>(job.work_elements());
  run(place, CountCells{job}, FindKept{job}, FadeTraces{job});
}

void slide_templates(const Place& place, py::handle templates_, py::handle maps_,
                     py::handle scores_, int32_t radius) {
  const int device = device_of(place);
  const Array templates(device, templates_, "templates"), maps(device, maps_, "maps"),
      scores(device, scores_, "scores", true);
  maps.require(maps.ndim == 4 && templates.ndim == 4 && maps.elements() <= INT32_MAX &&
                   templates.shape[1] <= maps.shape[1] && radius >= 0 && radius <= kMaxRadius,
               "be (N, side, side, C), and no smaller than the templates");
  const int32_t count = maps.shape[0], side = maps.shape[1], channels = maps.shape[3],
                inner = templates.shape[1];
  run(place,
      SlideTemplates{templates.data_as<float>(int64_t{count} * inner * inner * channels),
                     maps.data_as<float>(int64_t{count} * side * side * channels),
                     scores.data_as<float>(int64_t{count} * (2 * radius + 1) * (2 * radius + 1)),
                     count, inner, side, channels, radius});
}

// Weights, bias, stride, padding and slope.
using Layer = std::tuple<py::object, py::object, int32_t, int32_t, float>;

void convolutions(const CpuPlace& place, py::handle patches_, py::handle out_, float softness,
                  const std::vector<Layer>& layers) {
  const Array patches(kHost, patches_, "patches"), out(kHost, out_, "out", true);
  cpu::Convolutions job{patches.tensor(), softness, {}, nullptr};
  int64_t side = job.patches.width, channels = job.patches.channels;
  patches.require(patches.type == DType::kFloat && job.patches.height == side && !layers.empty(),
                  "be square and float32, and have a layer to pass");
  for (const auto& [weights_, bias, stride, padding, slope] : layers) {
    const Array weights(kHost, weights_, "weights");
    const int64_t kernel = weights.tensor().samples, outputs = weights.tensor().width;
    weights.require(outputs % cpu::Convolution::kOutputsTogether == 0 && stride > 0 &&
                        padding >= 0 && padding < kernel && kernel <= side + 2 * padding,
                    "suit the patches");
    job.layers.push_back({weights.data_as<float>(kernel * kernel * channels * outputs),
                          Array(kHost, bias, "bias").data_as<float>(outputs), kernel, channels,
                          outputs, stride, padding, slope});
    side = job.layers.back().side_after(side), channels = outputs;
  }
  job.out = out.data_as<float>(job.patches.samples * side * side * channels);
  run_on_cpu(place, [&](int threads) { cpu::run(job, threads); });
}

}  // namespace

void bind_tracking(py::module_& module) {
  module.def("trace_work", [](int64_t height, int64_t width) {
    return traces_of(height, width).work_elements();
  });
  module.attr("OUTPUTS_TOGETHER") = cpu::Convolution::kOutputsTogether;
  module.def("convolutions", &convolutions);
  module.def("fade_traces", &fade_traces);
  module.def("slide_templates", &slide_templates);
}

}  // namespace ev::bindings
