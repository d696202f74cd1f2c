#pragma once

#include <pybind11/pybind11.h>

namespace ev::bindings {

void bind_representations(pybind11::module_& module);
void bind_learning(pybind11::module_& module);
void bind_per_event(pybind11::module_& module);
void bind_tracking(pybind11::module_& module);
void bind_in_order(pybind11::module_& module);
void bind_simulator(pybind11::module_& module);
void bind_decoders(pybind11::module_& module);
void bind_text(pybind11::module_& module);

}  // namespace ev::bindings
