#include "bindings/module.h"

namespace ev::bindings {

void bind_text(pybind11::module_&) {}

}  // namespace ev::bindings
