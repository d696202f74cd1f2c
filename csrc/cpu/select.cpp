#include "cpu/select.h"

#include <numeric>
#include <stdexcept>

#include "common/range.h"
#include "cpu/chunk.h"
#include "cpu/compact.h"
#include "cpu/memory.h"
#include "cpu/simd.h"
#include "cpu/threads.h"

namespace ev::cpu {
namespace {

// A row of up to two pieces is its first and its last, which may overlap.
template <int kPiece = 1>
void gather(const Selection::Rows rows, const uint32_t* index, int count) {
  if constexpr (kPiece <= 16) {
    if (rows.bytes >= 2 * kPiece) return gather<2 * kPiece>(rows, index, count);
  }
  const auto each = [&](auto copy) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) copy(i, rows.from + index[i] * rows.stride);
  };
  if (rows.bytes == kPiece) {
    each([&](int64_t i, const char* row) { memcpy(rows.to + i * kPiece, row, kPiece); });
  } else if (const int64_t last = rows.bytes - kPiece; last < kPiece) {
    each([&](int64_t i, const char* row) {
      memcpy(rows.to + i * rows.bytes, row, kPiece);
      memcpy(rows.to + i * rows.bytes + last, row + last, kPiece);
    });
  } else {
    each([&](int64_t i, const char* row) { memcpy(rows.to + i * rows.bytes, row, rows.bytes); });
  }
}

// Lists the places of the kept rows, and returns their number.
int list_kept(const uint8_t* mask, int count, uint32_t* index) {
  const int kept = vectorised([=](auto) {
    const uint8_t* __restrict from = mask;
    uint32_t* __restrict to = index;
    int found = 0;
    for (int i = 0, n = count; i < n; ++i) to[i] = from[i] ? i : kSkip, found += from[i] != 0;
    return found;
  });
  if (kept > 0 && kept < count) compact(index, index, 0, count);
  return kept;
}

void select_part(const Selection& job, Range rows, Range out) {
  alignas(64) uint32_t index[kChunk];
  for (int64_t first = rows.begin; first < rows.end; first += kChunk) {
    const int count = static_cast<int>(lesser<int64_t>(kChunk, rows.end - first));
    // Another thread may have changed the mask since it was counted.
    const int kept = lesser<int64_t>(list_kept(job.mask + first, count, index), out.size());
    for (Selection::Rows column : job.columns) {
      column.from += first * column.stride;
      column.to += out.begin * column.bytes;
      if (kept == count && column.stride == column.bytes) {
        memcpy(column.to, column.from, count * column.bytes);
      } else {
        gather(column, index, kept);
      }
    }
    out.begin += kept;
  }
}

}  // namespace

void select(const Selection& job, int threads) {
  threads = threads_for(job.length, threads);
  const Range all{0, job.length};
  std::vector<int64_t> before(threads + 1);
  parallel_for(threads, threads, [&](int64_t part) {
    before[part + 1] = vectorised([mask = job.mask, rows = all.part(part, threads)](auto) {
      int64_t kept = 0;
      for (int64_t i = rows.begin; i < rows.end; ++i) kept += mask[i] != 0;
      return kept;
    });
  });
  std::partial_sum(before.begin(), before.end(), before.begin());
  if (before.back() != job.kept) throw std::invalid_argument("the outputs must match the mask");
  for (const auto& column : job.columns) prefer_huge_pages(column.to, job.kept * column.bytes);
  parallel_for(threads, threads, [&](int64_t part) {
    select_part(job, all.part(part, threads), {before[part], before[part + 1]});
  });
}

}  // namespace ev::cpu
