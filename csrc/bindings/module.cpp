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

  module.def("available_cpus", &cpu::available_cpus);
  module.def("find_team", &cpu::find_team);
  module.def("simd", &cpu::simd_name);
  module.def("supported_simd", &cpu::supported_simd_names);
  module.def("use_simd", &cpu::use_simd);

  module.def("overlap", [](py::handle a, py::handle b) {
    return Array(a, "an array").overlaps(Array(b, "an array"));
  });
  module.def("first_faults", [](const Place& place, py::handle x, py::handle y, py::handle t,
                                py::handle p, int64_t height, int64_t width) {
    const EventArrays events(x, y, t, p);
    const Sensor sensor = checked_sensor(height, width);
    return on_cpu(place,
                  [&](int threads) { return cpu::first_faults(events.columns, sensor, threads); });
  });

  bind_representations(module);
  bind_learning(module);
  bind_simulator(module);
}
