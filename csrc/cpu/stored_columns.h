// Steps between a column as HDF5 or NumPy stores it and as a reader gives it.
#pragma once

#include "common/views.h"
#include "cpu/decoded.h"

namespace ev::cpu {

// Copies a column into int8, int16 or int64, adding `shift`. False if any value did not fit before
// the addition.
bool copy_exactly(const Column& column, int64_t shift, Output out);

// Undoes HDF5's shuffle, which stores a plane for each byte of the elements, for `count` of them.
void unshuffle(Bytes planes, int64_t first, int64_t count, Output out);

// Whether a chunk ends in HDF5's Fletcher checksum of the rest of it.
bool checksum_matches(Bytes chunk);

}  // namespace ev::cpu
