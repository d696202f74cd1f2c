// Reductions across threads. Each has a fixed order, so results repeat bit for bit.
#pragma once

#include "cuda/launch.cuh"

namespace ev::gpu {

struct Plus {
  template <class T>
  EV_DEVICE T operator()(T a, T b) const {
    return a + b;
  }
};

struct Larger {
  template <class T>
  EV_DEVICE T operator()(T a, T b) const {
    return greater(a, b);
  }
};

template <class T>
struct Merged {
  EV_DEVICE T operator()(T a, const T& b) const {
    a.merge(b);
    return a;
  }
};

// The value held by the lane whose number differs in the bits of `distance`.
template <class T>
EV_DEVICE T exchange(T value, int distance) {
  struct Words {
    unsigned at[sizeof(T) / 4];
  } words = bit_cast<Words>(value);
#pragma unroll
  for (unsigned& word : words.at) word = __shfl_xor_sync(kWholeWarp, word, distance);
  return bit_cast<T>(words);
}

// Folds each run of `lanes` lanes, a power of two. Every lane of the warp must call it.
template <class T, class Fold>
EV_DEVICE T fold_lanes(T value, Fold fold, int lanes = kWarp) {
  for (int distance = lanes / 2; distance > 0; distance /= 2)
    value = fold(value, exchange(value, distance));
  return value;
}

// Shared memory that folds a value from every thread of the block, and gives all of them the
// result.
template <class T>
struct BlockFold {
  T per_warp[kWarps];

  template <class Fold>
  EV_DEVICE T operator()(T value, Fold fold) {
    value = fold_lanes(value, fold);
    if (lane() == 0) per_warp[warp()] = value;
    __syncthreads();
    value = per_warp[0];
    for (int other = 1; other < kWarps; ++other) value = fold(value, per_warp[other]);
    __syncthreads();
    return value;
  }
};

// Shares a block between items, each of which has a loop that `slices` threads take in turns.
struct Split {
  int slices;
  // Whether an item's threads are neighbouring lanes. Neighbouring lanes should read neighbouring
  // memory, so this is true where the loop's elements are adjacent, and false where the items are.
  bool along_lanes;

  // Each thread gets at least `least` of the loop's `length` elements, where there are that many.
  static Split of(int64_t length, int64_t least, bool along_lanes) {
    int slices = 1;
    while (slices < (along_lanes ? kWarp : kWarps) && 2 * slices * least <= length) slices *= 2;
    return {slices, along_lanes};
  }

  EV_HD int items() const { return kBlock / slices; }
  int64_t blocks_for(int64_t count) const { return ceil_div(count, items()); }

  EV_DEVICE int slice() const { return along_lanes ? thread() % slices : thread() / items(); }
  EV_DEVICE int64_t item(int64_t block) const {
    return block * items() + (along_lanes ? thread() / slices : thread() % items());
  }
};

// Shared memory that sums kCount values over an item's threads. Slice 0 gets the result.
template <class Real, int kCount>
struct SliceSums {
  Real partial[kCount][kBlock];

  EV_DEVICE void operator()(Split split, Real (&values)[kCount]) {
    if (split.along_lanes || split.slices == 1) {
#pragma unroll
      for (Real& value : values) value = fold_lanes(value, Plus{}, split.slices);
      return;
    }
#pragma unroll
    for (int i = 0; i < kCount; ++i) partial[i][thread()] = values[i];
    __syncthreads();
    for (int other = split.items(); split.slice() == 0 && other < kBlock; other += split.items()) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) values[i] += partial[i][thread() + other];
    }
    __syncthreads();
  }
};

// Calls visit(lane) for each lane whose `condition` holds, in order, on the whole warp.
template <class Visit>
EV_DEVICE void for_each_lane_where(bool condition, Visit visit) {
  for (unsigned left = __ballot_sync(kWholeWarp, condition); left; left &= left - 1)
    visit(__ffs(left) - 1);
}

}  // namespace ev::gpu
