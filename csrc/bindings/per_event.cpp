// The ops that give something for each event, and the live surface.
#include "arithmetic/marking.h"
#include "arithmetic/moving.h"
#include "arithmetic/warping.h"
#include "bindings/jobs.h"
#include "bindings/module.h"
#include "cpu/narrowing.h"
#include "cpu/select.h"

namespace ev::bindings {
namespace {

// The arguments that every one of these begins with.
struct Call : SampleArrays {
  Call(const Place& place, py::handle x, py::handle y, py::handle t, py::handle p,
       py::handle offsets)
      : SampleArrays(device_of(place), x, y, t, p, offsets), place(place) {}

  Array read(py::handle object, const char* name) const { return {device_of(place), object, name}; }

  DType type_of(py::handle object) const { return read(object, "an output").type; }

  // An output with an element for each event.
  template <class T>
  T* column(py::handle object) const {
    return Array(device_of(place), object, "an output", true).data_as<T>(columns.length());
  }

  // A table with one row, or one for each sample. Gives the step between the samples' rows too.
  template <class T>
  std::pair<const T*, int64_t> table(py::handle object, int64_t row) const {
    const Array array = read(object, "the parameters");
    const bool shared = array.elements() == row;
    return {array.data_as<T>(shared ? row : samples.count * row), shared ? 0 : row};
  }

  template <class Out>
  Moving<Out> moving(Sensor from, Sensor to, py::handle x, py::handle y, py::handle inside) const {
    return {{samples}, from, to, column<Out>(x), column<Out>(y), column<uint8_t>(inside)};
  }

  const Place& place;
};

template <class... Arguments>
void bind(py::module_& module, const char* name, void (*body)(const Call&, Arguments...)) {
  module.def(name, [body](const Place& place, py::handle x, py::handle y, py::handle t,
                          py::handle p, py::handle offsets, Arguments... arguments) {
    body(Call(place, x, y, t, p, offsets), arguments...);
  });
}

template <class Body>
void in_precision(DType type, Body body) {
  type == DType::kDouble ? body(double{}) : body(float{});
}

void move_events(const Call& call, py::handle axes, py::handle x, py::handle y, py::handle inside,
                 int64_t height, int64_t width, int64_t new_height, int64_t new_width) {
  const Sensor from = checked_sensor(height, width), to = checked_sensor(new_height, new_width);
  const auto move = [&]<class Out>(Out) {
    const auto [rows, step] = call.table<double>(axes, 4);
    run(call.place, MoveEvents<Out>{call.moving<Out>(from, to, x, y, inside), rows, step});
  };
  is_floating(call.type_of(x)) ? in_precision(call.type_of(x), move) : move(int16_t{});
}

void remap_events(const Call& call, py::handle maps, py::handle x, py::handle y, py::handle inside,
                  int64_t height, int64_t width, float nowhere) {
  const Sensor sensor = checked_sensor(height, width);
  const auto remap = [&]<class Out>(Out) {
    const auto [rows, step] = call.table<float>(maps, 2 * sensor.pixels());
    run(call.place,
        RemapEvents<Out>{call.moving<Out>(sensor, sensor, x, y, inside), rows, step, nowhere});
  };
  is_floating(call.type_of(x)) ? remap(float{}) : remap(int16_t{});
}

void mark_at_random(const Call& call, py::handle probabilities, py::handle kept, uint64_t seed) {
  const auto [rows, step] = call.table<double>(probabilities, 1);
  run(call.place, MarkAtRandom{{call.samples}, rows, step, seed, call.column<uint8_t>(kept)});
}

void mark_by_pixel(const Call& call, py::handle dropped, py::handle kept, int64_t height,
                   int64_t width) {
  const Sensor sensor = checked_sensor(height, width);
  const auto [rows, step] = call.table<uint8_t>(dropped, sensor.pixels());
  run(call.place, MarkByPixel{{call.samples}, sensor, rows, step, call.column<uint8_t>(kept)});
}

// Calls body(data, size) for contiguous (samples, 2, H, W) floats.
template <class Body>
void with_planes(const Call& call, py::handle planes_, Body body) {
  const Array planes = call.read(planes_, "the planes");
  const Sensor size = checked_sensor(planes.tensor().height, planes.tensor().width);
  in_precision(planes.type, [&]<class Real>(Real) {
    body(planes.data_as<Real>(call.samples.count * 2 * size.pixels()), size);
  });
}

void warp_events(const Call& call, py::handle flow, py::handle to_, py::handle x, py::handle y,
                 py::handle seconds, py::handle column, py::handle row) {
  const Integers to{call.read(to_, "the times").int64_column(call.samples.count)};
  with_planes(call, flow, [&]<class Real>(Real* data, Sensor size) {
    run(call.place, WarpEvents<Real>{{call.samples},
                                     data,
                                     size,
                                     to,
                                     call.column<Real>(x),
                                     call.column<Real>(y),
                                     call.column<Real>(seconds),
                                     call.column<int16_t>(column),
                                     call.column<int16_t>(row)});
  });
}

void event_image_gradient(const Call& call, py::handle grad, py::handle x, py::handle y) {
  with_planes(call, grad, [&]<class Real>(Real* data, Sensor size) {
    run(call.place, EventImageGradient<Real>{
                        {call.samples}, data, size, call.column<Real>(x), call.column<Real>(y)});
  });
}

uint64_t* stamps_of(const Array& stamps, Sensor sensor) {
  return reinterpret_cast<uint64_t*>(stamps.data_as<int64_t>(2 * sensor.pixels() + 1));
}

void keep_newest(const Call& call, py::handle stamps_, int64_t height, int64_t width) {
  const Array stamps(device_of(call.place), stamps_, "the state", true);
  const Sensor sensor = checked_sensor(height, width);
  run(call.place, KeepNewest{call.columns, sensor, stamps_of(stamps, sensor)});
}

void age_newest(const Place& place, py::handle stamps_, py::handle out_, int64_t at, double tau,
                bool linear) {
  const Array stamps(device_of(place), stamps_, "the state"),
      out(device_of(place), out_, "out", true);
  const Sensor sensor = checked_sensor(out.tensor().height, out.tensor().width);
  TimeSurface options;
  options.tau = tau, options.linear = linear;
  run(place, AgeNewest{{options, Window::around(at, at, true)},
                       sensor,
                       stamps_of(stamps, sensor),
                       out.data_as<float>(2 * sensor.pixels())});
}

// The arrays are a column, or rows of bytes, and then its output; and so on.
void select(const CpuPlace& place, py::handle mask_, int64_t kept, const py::args& arrays) {
  const Array mask(kHost, mask_, "the mask");
  cpu::Selection job{mask.data_as<uint8_t>(mask.elements()), mask.elements(), kept, {}};
  for (size_t index = 0; index + 1 < arrays.size(); index += 2) {
    const Array from(kHost, arrays[index], "a column"), to(kHost, arrays[index + 1], "out", true);
    const int64_t item = size_of(from.type), width = from.ndim == 2 ? from.shape[1] : 1;
    from.require((from.ndim == 1 || (from.ndim == 2 && from.strides[1] == item)) && width > 0 &&
                     from.shape[0] == job.length && to.type == from.type &&
                     to.elements() == kept * width,
                 "match the mask and its output");
    job.columns.push_back({from.data, from.strides[0], width * item, to.output().data});
  }
  run_on_cpu(place, [&](int threads) { cpu::select(job, threads); });
}

// With only `ticks` to write, the other columns are not read.
bool narrow_events(const CpuPlace& place, py::handle x_, py::handle y_, py::handle t_,
                   py::handle p_, int64_t height, int64_t width, double earliest, double latest,
                   py::handle ticks, const py::args& rest) {
  const Array x(kHost, x_, "x"), y(kHost, y_, "y"), t(kHost, t_, "t"), p(kHost, p_, "p");
  const EventColumns events{x.column(), y.column(), t.column(), p.column()};
  for (const Array* other : {&y, &t, &p})
    other->require(other->shape[0] == x.shape[0], "be as long as x");
  const auto out = [&]<class T>(T, py::handle object) {
    return Array(kHost, object, "an output", true).data_as<T>(events.length());
  };
  cpu::Narrowing job{
      events, checked_sensor(height, width), earliest, latest, out(int32_t{}, ticks), {}, {}, {}};
  if (rest.size() == 3)
    job.x = out(int16_t{}, rest[0]), job.y = out(int16_t{}, rest[1]),
    job.p = out(int8_t{}, rest[2]);
  return run_on_cpu(place, [&](int threads) { return cpu::narrow_events(job, threads); });
}

}  // namespace

void bind_per_event(py::module_& module) {
  bind(module, "move_events", move_events);
  bind(module, "remap_events", remap_events);
  bind(module, "mark_at_random", mark_at_random);
  bind(module, "mark_by_pixel", mark_by_pixel);
  bind(module, "warp_events", warp_events);
  bind(module, "event_image_gradient", event_image_gradient);
  bind(module, "keep_newest", keep_newest);
  module.def("age_newest", &age_newest);
  module.attr("TICKS") = cpu::kTicks;
  module.def("narrow_events", &narrow_events);
  module.def("select", &select);
}

}  // namespace ev::bindings
