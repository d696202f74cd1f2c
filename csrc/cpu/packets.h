// The formats whose packets are arrays of whole events: AEDAT 4, and ROS's EventArray.
#pragma once

#include <vector>

#include "cpu/decoded.h"

namespace ev::cpu {

enum class Packing { kAedat4, kRos1, kRos2 };

// Where each packet's events begin, and then their total. An incomplete event is ignored.
std::vector<int64_t> packet_starts(Packing packing, std::span<const Bytes> packets);

void unpack(Packing packing, std::span<const Bytes> packets, std::span<const int64_t> starts,
            DecodedColumns out, int threads);

}  // namespace ev::cpu
