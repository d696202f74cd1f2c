// The fast way through a table that a program wrote.
#pragma once

#include <span>
#include <string_view>

#include "cpu/rows.h"

namespace ev::cpu {

struct SimilarRows {
  int64_t count, bytes;
};

// `text` begins with a sound row of `model_bytes`, its line end included, whose wanted `cells` are
// known. Stores from `index` on, and measures, the rows after it that differ from it only in their
// digits and signs. It may stop at any row, and so never has to say what is wrong with one.
SimilarRows read_similar_rows(std::string_view text, int64_t model_bytes,
                              std::span<const std::string_view> cells,
                              std::span<const TextColumn> columns, int64_t index);

}  // namespace ev::cpu
