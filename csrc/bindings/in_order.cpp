#include "cpu/in_order.h"

#include "arithmetic/event.h"
#include "bindings/array.h"
#include "bindings/module.h"

namespace ev::bindings {
namespace {

template <void (*kRule)(const cpu::Filter&, bool)>
void filter(py::handle x, py::handle y, py::handle t, py::handle p, py::handle newest_,
            py::handle kept_, int64_t duration, bool setting) {
  const EventArrays events(kHost, x, y, t, p);
  const Array newest(kHost, newest_, "the state", true), kept(kHost, kept_, "the mask", true);
  newest.require(newest.ndim == 2 && newest.type == DType::kInt64, "be (H + 2, W + 2) of int64");
  kept.require(kept.type == DType::kUInt8 && kept.elements() == events.columns.length(),
               "have a byte for each event");
  const cpu::Filter job{events.columns, checked_sensor(newest.shape[0] - 2, newest.shape[1] - 2),
                        reinterpret_cast<int64_t*>(newest.output().data), duration,
                        reinterpret_cast<uint8_t*>(kept.output().data)};
  const py::gil_scoped_release unlocked;
  kRule(job, setting);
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
  module.def("first_step_back", [](py::handle t, int64_t previous) {
    return cpu::first_step_back(Array(kHost, t, "t").column(), previous);
  });
  module.def("filter_background", &filter<cpu::filter_background>);
  module.def("filter_refractory", &filter<cpu::filter_refractory>);
  module.def("averaged_surfaces", &averaged_surfaces);
}

}  // namespace ev::bindings
