// Copies the rows that a mask keeps, from several columns in one pass.
#pragma once

#include <vector>

#include "common/portable.h"

namespace ev::cpu {

struct Selection {
  struct Rows {
    const char* from;
    int64_t stride, bytes;  // of a row
    char* to;
  };

  const uint8_t* mask;
  int64_t length, kept;
  std::vector<Rows> columns;
};

void select(const Selection& job, int threads);

}  // namespace ev::cpu
