// Borrowed arrays. The kernels neither own nor allocate inputs and outputs.
#pragma once

#include "common/dtype.h"

namespace ev {

// One dimension, with any byte stride. Only on a GPU must its elements be aligned.
struct Column {
  const char* data = nullptr;
  int64_t length = 0;
  int64_t stride = 0;
  DType type = DType::kInt64;

  template <class T>
  EV_HD auto get(int64_t index) const {
#if defined(__CUDA_ARCH__)
    return widen(*reinterpret_cast<const T*>(data + index * stride));
#else
    return widen(load_unaligned<T>(data + index * stride));
#endif
  }

  EV_HD Column slice(int64_t begin, int64_t end) const {
    return {data + begin * stride, end - begin, stride, type};
  }
};

struct EventColumns {
  Column x, y, t, p;

  EV_HD int64_t length() const { return x.length; }

  EV_HD EventColumns slice(int64_t begin, int64_t end) const {
    return {x.slice(begin, end), y.slice(begin, end), t.slice(begin, end), p.slice(begin, end)};
  }
};

struct Sensor {
  int32_t height, width;

  EV_HD int64_t pixels() const { return int64_t{height} * width; }
};

// Contiguous, aligned elements to write.
struct Output {
  char* data;
  DType type;

  EV_HD Output at(int64_t index) const { return {data + index * size_of(type), type}; }
};

}  // namespace ev
