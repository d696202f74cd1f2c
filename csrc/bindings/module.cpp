#include "bindings/module.h"

#include <pybind11/stl.h>

#include "arithmetic/representation.h"
#include "bindings/place.h"
#include "cpu/simd.h"
#include "cpu/threads.h"
#include "cpu/validate.h"

PYBIND11_MODULE(_core, module) {
  using namespace ev;
  using namespace ev::bindings;

  module.attr("MAX_SIDE") = kMaxSide;
  module.attr("MAX_PIXELS") = kMaxPixels;
  module.attr("MAX_BINS") = kMaxBins;
  module.attr("MAX_DEPTH") = Tore::kMostDepth;

  module.def("available_cpus", &cpu::available_cpus);
  module.def("find_team", &cpu::find_team);
  module.def("simd", &cpu::simd_name);
  module.def("supported_simd", &cpu::supported_simd_names);
  module.def("use_simd", &cpu::use_simd);

#if EV_CUDA
  module.attr("CUDA_ARCHITECTURES") = gpu::architectures();
#else
  module.attr("CUDA_ARCHITECTURES") = py::list();
#endif

  module.def("overlap", [](const Place& place, py::handle out, py::handle input) {
    return Array(device_of(place), out, "out").overlaps(Array(device_of(place), input, "an input"));
  });
  module.def("first_faults", [](const Place& place, py::handle x, py::handle y, py::handle t,
                                py::handle p, int64_t height, int64_t width) {
    const EventArrays events(device_of(place), x, y, t, p);
    const Sensor sensor = checked_sensor(height, width);
    return run_at(
        place, [&](int threads) { return cpu::first_faults(events.columns, sensor, threads); },
        [&](const auto& queue) { return gpu::first_faults(events.columns, sensor, queue); });
  });

  bind_representations(module);
  bind_learning(module);
  bind_per_event(module);
  bind_tracking(module);
  bind_in_order(module);
  bind_simulator(module);
  bind_decoders(module);
  bind_text(module);
}
