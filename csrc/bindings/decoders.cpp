#include "bindings/module.h"

namespace ev::bindings {

void bind_decoders(pybind11::module_&) {}

}  // namespace ev::bindings
