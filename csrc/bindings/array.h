// Arrays from Python, through the buffer protocol or a DLPack capsule; or, from CuPy, a tuple of
// (device, address, kind, item bytes, shape, byte strides), since DLPack cannot express every
// stride.
#pragma once

#include <pybind11/pybind11.h>

#include <optional>

#include "common/request.h"
#include "common/tensor.h"

namespace ev::bindings {

namespace py = pybind11;

constexpr int kHost = -1;  // in place of a GPU's number

// Valid while the Python object lives. Throws std::invalid_argument, naming the argument, for
// anything that a kernel could not safely read or write.
class Array {
 public:
  static constexpr int kMostDimensions = 8;

  Array(int device, py::handle object, const char* name, bool writable = false);
  Array(const Array&) = delete;

  int64_t elements() const;
  bool is_contiguous() const;
  bool overlaps(const Array& other) const;

  Column column() const;
  Column int64_column(int64_t length) const;
  Output output() const;
  Tensor tensor() const;  // with axes of one element added in front

  // Contiguous elements of this type and number.
  template <class T>
  T* data_as(int64_t count) const {
    require(is_type<T>(type) && elements() == count, "match the other arrays in type and size");
    return reinterpret_cast<T*>(output().data);
  }

  void require(bool condition, const char* demand) const;

  const char* name;
  char* data = nullptr;
  DType type;
  int ndim = 0;
  int64_t shape[kMostDimensions];
  int64_t strides[kMostDimensions];  // in bytes

 private:
  // Each returns the device.
  int read_buffer(py::handle object, bool writable);
  int read_dlpack(py::handle capsule);
  int read_tuple(py::handle fields);
  bool is_aligned() const;
  void set_type(char kind, int64_t bytes);

  // A member, so that a constructor that throws still releases it.
  struct Buffer : Py_buffer {
    Buffer() : Py_buffer{} {}
    ~Buffer() { PyBuffer_Release(this); }
  } buffer_;
};

// The four columns of events, checked to be of one length.
struct EventArrays {
  EventArrays(int device, py::handle x, py::handle y, py::handle t, py::handle p);

  Array x, y, t, p;
  EventColumns columns;
};

// Those, and a batch's offsets or None.
struct SampleArrays : EventArrays {
  SampleArrays(int device, py::handle x, py::handle y, py::handle t, py::handle p,
               py::handle offsets);

  std::optional<Array> offsets;
  Samples samples;
};

Sensor checked_sensor(int64_t height, int64_t width);

}  // namespace ev::bindings
