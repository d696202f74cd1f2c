#include "cpu/in_order.h"

#include "arithmetic/event.h"
#include "bindings/module.h"
#include "bindings/place.h"
#include "cpu/time_index.h"

namespace ev::bindings {
namespace {

template <class... Settings>
void bind_filter(py::module_& module, const char* name,
                 void (*rule)(const cpu::Filter&, int, Settings...)) {
  module.def(name, [rule](const CpuPlace& place, py::handle x, py::handle y, py::handle t,
                          py::handle p, py::handle memory_, py::handle kept_, int64_t duration,
                          Settings... settings) {
    const EventArrays events(kHost, x, y, t, p);
    const Array memory(kHost, memory_, "the state", true), kept(kHost, kept_, "the mask", true);
    memory.require(memory.ndim == 2, "be (H + 2, W + 2)");
    const cpu::Filter job{events.columns, checked_sensor(memory.shape[0] - 2, memory.shape[1] - 2),
                          memory.data_as<int64_t>(memory.elements()), duration,
                          kept.data_as<uint8_t>(events.columns.length())};
    run_on_cpu(place, [&](int threads) { rule(job, threads, settings...); });
  });
}

void averaged_surfaces(py::handle x, py::handle y, py::handle t, py::handle p, py::handle out_,
                       int64_t height, int64_t width, int32_t cell, double window, double tau,
                       bool linear) {
  const EventArrays events(kHost, x, y, t, p);
  const Array out(kHost, out_, "out", true);
  const Sensor sensor = checked_sensor(height, width);
  const int64_t side = out.tensor().width;
  out.require(
      out.type == DType::kFloat && side % 2 == 1 && side <= cell && cell <= kMaxSide &&
          out.elements() == ceil_div(height, cell) * ceil_div(width, cell) * 2 * side * side,
      "be (cells, 2, side, side) of float32");
  const cpu::AveragedSurfaces job{
      events.columns, sensor, cell,   static_cast<int32_t>(side / 2),
      window,         tau,    linear, reinterpret_cast<float*>(out.output().data)};
  const py::gil_scoped_release unlocked;
  cpu::run(job);
}

}  // namespace

void bind_in_order(py::module_& module) {
  module.def("first_step_back", [](const CpuPlace& place, py::handle t_, int64_t previous) {
    const Array t(kHost, t_, "t");
    const Column times = t.column();
    return run_on_cpu(place,
                      [&](int threads) { return cpu::first_step_back(times, previous, threads); });
  });
  module.def("time_range", [](const CpuPlace& place, py::handle t_) {
    const Array t(kHost, t_, "t");
    const Column times = t.column();
    const Window all = run_on_cpu(place, [&](int threads) {
      return cpu::TimeIndex(times, false, threads).inferred_window(true);
    });
    return std::pair{all.start, all.last};
  });
  bind_filter(module, "filter_background", cpu::filter_background);
  bind_filter(module, "filter_refractory", cpu::filter_refractory);
  bind_filter(module, "filter_hot_pixels", cpu::filter_hot_pixels);
  module.def("averaged_surfaces", &averaged_surfaces);
}

}  // namespace ev::bindings
