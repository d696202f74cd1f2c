// Where a call runs: on CPU threads, or on a stream of a GPU.
#pragma once

#include <pybind11/stl.h>

#include <stdexcept>
#include <tuple>
#include <variant>

#include "bindings/array.h"
#include "cpu/threads.h"
#include "cuda/backend.h"

namespace ev::bindings {

// The most threads, and whether to run them on torch's team.
using CpuPlace = std::tuple<int, bool>;
// The device, the stream, whether results must repeat, and a function from a number of bytes to an
// array of them that outlives the call.
using GpuPlace = std::tuple<int, uintptr_t, bool, py::function>;
using Place = std::variant<CpuPlace, GpuPlace>;

inline int device_of(const Place& place) {
  const GpuPlace* const gpu = std::get_if<GpuPlace>(&place);
  return gpu ? std::get<0>(*gpu) : kHost;
}

// Calls body(threads) without the GIL.
template <class Body>
auto run_on_cpu(const CpuPlace& place, Body body) {
  const py::gil_scoped_release unlocked;
  const cpu::BorrowedTeam team(std::get<1>(place));
  return body(greater(std::get<0>(place), 1));
}

// Calls on_cpu(threads) or on_gpu(queue), without the GIL.
template <class OnCpu, class OnGpu>
auto run_at(const Place& place, OnCpu on_cpu, [[maybe_unused]] OnGpu on_gpu) {
  if (const CpuPlace* const cpu = std::get_if<CpuPlace>(&place)) return run_on_cpu(*cpu, on_cpu);
#if EV_CUDA
  const GpuPlace& gpu = std::get<GpuPlace>(place);
  const auto allocate = [&](int64_t bytes) {
    const py::gil_scoped_acquire locked;
    const py::object view = std::get<3>(gpu)(bytes);
    const Array workspace(device_of(place), view, "the workspace", true);
    workspace.require(workspace.elements() >= bytes, "be as large as was asked");
    return workspace.output().data;
  };
  const py::gil_scoped_release unlocked;
  const gpu::DeviceGuard guard(device_of(place));
  return on_gpu(gpu::Queue{reinterpret_cast<void*>(std::get<1>(gpu)), std::get<2>(gpu), allocate});
#else
  throw std::runtime_error(
      "the arrays are on a GPU, but this pyevdtl was built without CUDA: put nvcc on the PATH and "
      "run pip install . in its checkout again, or move the arrays to the CPU");
#endif
}

}  // namespace ev::bindings
