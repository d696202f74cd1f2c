// The neighbourhood passes with vectors along the channels, for channels-last float32 maps.
#pragma once

#include "arithmetic/neighbourhood.h"

namespace ev::cpu {

// Each returns false, having done nothing, if the maps do not suit it.
bool run_along_channels(const NeighbourDots& job, int threads);
bool run_along_channels(const NeighbourSum& job, int threads);

}  // namespace ev::cpu
