// Adding to cells in global memory from many threads at once.
#pragma once

#include "cuda/launch.cuh"

namespace ev::gpu {

using AtomicInt64 = unsigned long long;

// Cells are numbers, or structs of int64. Those that keep the largest are not negative, so their
// bits order as integers do.
template <bool kKeepsLargest, class Cell>
EV_DEVICE void merge_atomically(Cell* cell, const Cell& value) {
  if constexpr (std::is_class_v<Cell>) {
    struct Words {
      int64_t at[sizeof(Cell) / 8];
    } const words = bit_cast<Words>(value);
#pragma unroll
    for (unsigned i = 0; i < sizeof(Cell) / 8; ++i)
      merge_atomically<kKeepsLargest>(reinterpret_cast<int64_t*>(cell) + i, words.at[i]);
  } else {
    using Bits = std::conditional_t<sizeof(Cell) == 8, AtomicInt64, unsigned>;
    if (value == 0) return;
    if constexpr (kKeepsLargest) {
      atomicMax(reinterpret_cast<Bits*>(cell), bit_cast<Bits>(value));
    } else if constexpr (std::is_integral_v<Cell>) {
      atomicAdd(reinterpret_cast<Bits*>(cell), bit_cast<Bits>(value));
    } else {
      atomicAdd(cell, value);
    }
  }
}

// Atomics on one global address run one at a time, so a hot pixel would set the pace. This is a
// block's table in shared memory: the first cell to reach a slot keeps it, and is written once at
// the end. A hot cell nearly always comes first. The rest go straight to global memory.
template <class Cell, bool kKeepsLargest>
class Deposits {
 public:
  EV_DEVICE void open() {
    for (int slot = thread(); slot < kSlots; slot += kBlock)
      owners_[slot] = kFree, held_[slot] = {};
    __syncthreads();
  }

  EV_DEVICE void add(Cell* cells, int64_t index, const Cell& value) {
    const unsigned hash = static_cast<unsigned>(index) * 0x9E3779B1u >> (32 - kHashBits);
    const int slot = hash * kCopies + lane() % kCopies;
    const AtomicInt64 own = index, owner = atomicCAS(&owners_[slot], kFree, own);
    if (owner == kFree || owner == own) {
      merge_atomically<kKeepsLargest>(&held_[slot], value);
    } else {
      merge_atomically<kKeepsLargest>(cells + index, value);
    }
  }

  EV_DEVICE void close(Cell* cells) {
    __syncthreads();  // for the last deposits
    for (int slot = thread(); slot < kSlots; slot += kBlock) {
      if (owners_[slot] != kFree)
        merge_atomically<kKeepsLargest>(cells + owners_[slot], held_[slot]);
    }
  }

 private:
  // A cell has several slots, so that a warp's lanes do not all queue for one.
  static constexpr int kCopies = 4, kHashBits = sizeof(Cell) > 8 ? 7 : 8;
  static constexpr int kSlots = kCopies << kHashBits;
  static constexpr AtomicInt64 kFree = ~AtomicInt64{0};

  AtomicInt64 owners_[kSlots];
  Cell held_[kSlots];
};

}  // namespace ev::gpu
