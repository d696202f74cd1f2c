#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include <memory>
#include <optional>

#include "bindings/array.h"
#include "bindings/module.h"
#include "cpu/simulate.h"

namespace ev::bindings {
namespace {

// The number of events is known only afterwards, so here the kernel's memory becomes the array.
template <class T>
py::array_t<T> adopt(std::vector<T>&& values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const py::capsule owner(owned.get(),
                          [](void* held) { delete static_cast<std::vector<T>*>(held); });
  const auto* held = owned.release();
  return py::array_t<T>(held->size(), held->data(), owner);
}

py::tuple simulate(py::handle frames_object, py::handle times_object, py::handle levels_object,
                   py::handle ready_object, std::optional<int64_t> time, bool frames_are_log,
                   double off, double on, double spread, int64_t refractory, double noise_rate,
                   int64_t hot_pixels, double hot_pixel_rate, int64_t seed, int64_t most_events,
                   int threads) {
  const Array frames(kHost, frames_object, "frames"), times(kHost, times_object, "times");
  const Array levels(kHost, levels_object, "the state", true),
      ready(kHost, ready_object, "the state", true);
  frames.require(frames.ndim == 3 && frames.is_contiguous(), "be a contiguous (F, H, W) array");
  frames.require(time || frames.shape[0] > 0, "hold a frame to start from");
  const Sensor sensor = checked_sensor(frames.shape[1], frames.shape[2]);
  const int64_t pixels = sensor.pixels();
  levels.require(levels.type == DType::kDouble && levels.elements() == 4 * pixels &&
                     ready.type == DType::kInt64 && ready.elements() == pixels,
                 "come from frames of the same size");
  auto* planes = reinterpret_cast<double*>(levels.output().data);
  const cpu::CameraState state{planes, planes + pixels, planes + 2 * pixels, planes + 3 * pixels,
                               reinterpret_cast<int64_t*>(ready.output().data)};
  const cpu::Simulation simulation{
      {{off, on},
       spread,
       refractory,
       noise_rate,
       hot_pixels,
       hot_pixel_rate,
       static_cast<uint64_t>(seed)},
      sensor,
      {frames.data, frames.elements(), size_of(frames.type), frames.type},
      frames_are_log,
      times.int64_column(frames.shape[0]),
      most_events,
      greater(threads, 1)};

  cpu::SimulatedEvents events;
  {
    const py::gil_scoped_release unlocked;
    if (!time) cpu::start_camera(simulation, state);
    events = time ? cpu::simulate(simulation, state, *time, 0)
                  : cpu::simulate(simulation, state, simulation.times.get<int64_t>(0), 1);
  }
  return py::make_tuple(adopt(std::move(events.x)), adopt(std::move(events.y)),
                        adopt(std::move(events.t)), adopt(std::move(events.p)));
}

}  // namespace

void bind_simulator(py::module_& module) { module.def("simulate", &simulate); }

}  // namespace ev::bindings
