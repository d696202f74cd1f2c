// Reads a file on several threads, since copying it out of the page cache keeps one busy.
#pragma once

#include <span>

#include "common/portable.h"

namespace ev::cpu {

// Fills `buffer` from `offset` on. Gives the bytes read, fewer at the file's end; or -errno.
int64_t read_at(int descriptor, int64_t offset, std::span<char> buffer, int threads);

}  // namespace ev::cpu
