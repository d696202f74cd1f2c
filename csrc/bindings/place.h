// Where a call runs.
#pragma once

#include <pybind11/stl.h>

#include <tuple>

#include "bindings/array.h"
#include "cpu/threads.h"

namespace ev::bindings {

// From Python: the most CPU threads, and whether to run them on torch's team.
using Place = std::tuple<int, bool>;

// Calls work(threads) without the GIL.
template <class Work>
auto on_cpu(const Place& place, Work work) {
  const py::gil_scoped_release unlocked;
  const cpu::BorrowedTeam team(std::get<1>(place));
  return work(greater(std::get<0>(place), 1));
}

}  // namespace ev::bindings
