// Dropping the events that a task does not own, so that the scatter loop has no branch.
#pragma once

#include "common/portable.h"

namespace ev::cpu {

constexpr uint32_t kSkip = UINT32_MAX;

// Removes the entries whose index is kSkip, in place and in order. Values are 0, 4 or 8 bytes each.
void compact(uint32_t* index, void* values, int value_bytes, int count);

}  // namespace ev::cpu
