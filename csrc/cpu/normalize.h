#pragma once

#include "common/views.h"

namespace ev::cpu {

// Standardises the non-zero cells of a float or double grid, in place.
void normalize(Output grid, int64_t count, bool of_sample, int threads);

}  // namespace ev::cpu
