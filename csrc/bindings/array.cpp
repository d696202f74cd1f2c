#include "bindings/array.h"

#include <pybind11/stl.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <string_view>

#include "arithmetic/event.h"

namespace ev::bindings {
namespace {

// The layout that DLPack's unversioned "dltensor" capsule starts with.
struct DLTensor {
  void* data;
  int32_t device_type, device_id;
  int32_t ndim;
  uint8_t code, bits;
  uint16_t lanes;
  const int64_t* shape;
  const int64_t* strides;  // in elements; null if contiguous
  uint64_t byte_offset;
};

constexpr int32_t kDLCpu = 1, kDLCuda = 2, kDLCudaHost = 3, kDLCudaManaged = 13;

std::string name_of(int device) {
  return device == kHost ? "the CPU" : "cuda:" + std::to_string(device);
}

}  // namespace

Array::Array(int device, py::handle object, const char* name, bool writable) : name(name) {
  const int own = PyCapsule_CheckExact(object.ptr()) ? read_dlpack(object)
                  : PyTuple_CheckExact(object.ptr()) ? read_tuple(object)
                                                     : read_buffer(object, writable);
  if (own != device && elements() > 0) {
    throw py::type_error(std::string(name) + " is on " + name_of(own) +
                         ", but the other arrays are on " + name_of(device));
  }
  require(device == kHost || is_aligned(), "be aligned, on a GPU: copy it");
}

int Array::read_tuple(py::handle fields) {
  using Lengths = std::vector<int64_t>;
  const auto [device, address, kind, bytes, lengths, steps] =
      fields.cast<std::tuple<int, uintptr_t, char, int64_t, Lengths, Lengths>>();
  require(lengths.size() <= kMostDimensions && steps.size() == lengths.size(),
          "have at most 8 dimensions");
  set_type(kind == 'b' ? 'u' : kind, bytes);
  data = reinterpret_cast<char*>(address);
  ndim = static_cast<int>(lengths.size());
  std::ranges::copy(lengths, shape);
  std::ranges::copy(steps, strides);
  return device;
}

int Array::read_buffer(py::handle object, bool writable) {
  if (PyObject_GetBuffer(object.ptr(), &buffer_, writable ? PyBUF_RECORDS : PyBUF_RECORDS_RO)) {
    throw py::error_already_set();
  }
  require(buffer_.ndim <= kMostDimensions, "have at most 8 dimensions");
  data = static_cast<char*>(buffer_.buf);
  ndim = buffer_.ndim;
  for (int axis = 0; axis < ndim; ++axis) {
    shape[axis] = buffer_.shape[axis];
    strides[axis] = buffer_.strides[axis];
  }
  std::string_view format = buffer_.format;
  format.remove_prefix(lesser(format.find_first_not_of("@=^<"), format.size()));
  const auto among = [&](std::string_view letters) {
    return format.size() == 1 && letters.find(format[0]) != letters.npos;
  };
  set_type(among("bhilq") ? 'i' : among("?BHILQ") ? 'u' : among("efd") ? 'f' : 0, buffer_.itemsize);
  return kHost;
}

int Array::read_dlpack(py::handle capsule) {
  // The capsule is borrowed, not consumed: its own destructor releases the tensor.
  const auto* tensor = static_cast<DLTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
  if (!tensor) throw py::error_already_set();
  const bool on_gpu = tensor->device_type == kDLCuda || tensor->device_type == kDLCudaManaged;
  require(on_gpu || tensor->device_type == kDLCpu || tensor->device_type == kDLCudaHost,
          "be on the CPU or a CUDA device");
  require(tensor->ndim <= kMostDimensions, "have at most 8 dimensions");
  constexpr char kKinds[] = {'i', 'u', 'f', 0, 'B', 0, 'u'};
  set_type(tensor->code < sizeof(kKinds) && tensor->lanes == 1 ? kKinds[tensor->code] : 0,
           tensor->bits / 8);
  data = static_cast<char*>(tensor->data) + tensor->byte_offset;
  ndim = tensor->ndim;
  int64_t packed = 1;
  for (int axis = ndim - 1; axis >= 0; --axis) {
    shape[axis] = tensor->shape[axis];
    strides[axis] = (tensor->strides ? tensor->strides[axis] : packed) * size_of(type);
    packed *= shape[axis];
  }
  return on_gpu ? tensor->device_id : kHost;
}

void Array::set_type(char kind, int64_t bytes) {
  // In the order of DType; 'B' is bfloat16.
  constexpr std::string_view kKinds = "iuiuiuiufBff";
  for (size_t index = 0; index < kKinds.size(); ++index) {
    type = static_cast<DType>(index);
    if (kKinds[index] == kind && size_of(type) == bytes) return;
  }
  require(false, "hold integers or floats of up to 64 bits, in this machine's byte order");
}

void Array::require(bool condition, const char* demand) const {
  if (!condition) throw std::invalid_argument(std::string(name) + " must " + demand);
}

int64_t Array::elements() const {
  int64_t count = 1;
  for (int axis = 0; axis < ndim; ++axis) count *= shape[axis];
  return count;
}

bool Array::is_contiguous() const {
  int64_t packed = size_of(type);
  for (int axis = ndim - 1; axis >= 0; --axis) {
    if (shape[axis] > 1 && strides[axis] != packed) return elements() == 0;
    packed *= shape[axis];
  }
  return true;
}

bool Array::is_aligned() const {
  uintptr_t addresses = reinterpret_cast<uintptr_t>(data);
  for (int axis = 0; axis < ndim; ++axis) {
    if (shape[axis] > 1) addresses |= strides[axis];
  }
  return addresses % size_of(type) == 0;
}

bool Array::overlaps(const Array& other) const {
  const auto extent = [](const Array& array) {
    intptr_t low = reinterpret_cast<intptr_t>(array.data), high = low + size_of(array.type);
    for (int axis = 0; axis < array.ndim; ++axis) {
      (array.strides[axis] < 0 ? low : high) += (array.shape[axis] - 1) * array.strides[axis];
    }
    return std::pair{low, high};
  };
  if (elements() == 0 || other.elements() == 0) return false;
  const auto mine = extent(*this), theirs = extent(other);
  return mine.first < theirs.second && theirs.first < mine.second;
}

Column Array::column() const {
  require(ndim == 1, "have one dimension");
  return {data, shape[0], strides[0], type};
}

Column Array::int64_column(int64_t length) const {
  require(type == DType::kInt64, "be int64");
  require(column().length == length, "match the output's shape");
  return column();
}

Output Array::output() const {
  require(is_contiguous(), "be contiguous");
  require(is_aligned(), "be aligned");
  return {data, type};
}

Tensor Array::tensor() const {
  require(ndim <= 4 && is_floating(type), "hold floats in at most four dimensions");
  int64_t lengths[4] = {1, 1, 1, 1}, steps[4] = {};
  for (int axis = 0; axis < ndim; ++axis) {
    lengths[4 - ndim + axis] = shape[axis];
    steps[4 - ndim + axis] = strides[axis] / size_of(type);
  }
  require(is_aligned(), "be aligned");
  return {data,       type,     lengths[0], lengths[1], lengths[2],
          lengths[3], steps[0], steps[1],   steps[2],   steps[3]};
}

EventArrays::EventArrays(int device, py::handle x_, py::handle y_, py::handle t_, py::handle p_)
    : x(device, x_, "x"),
      y(device, y_, "y"),
      t(device, t_, "t"),
      p(device, p_, "p"),
      columns{x.column(), y.column(), t.column(), p.column()} {
  t.require(!is_floating(t.type), "hold whole microseconds");
  for (const Array* other : {&y, &t, &p}) {
    other->require(other->shape[0] == x.shape[0], "be as long as x");
  }
}

SampleArrays::SampleArrays(int device, py::handle x_, py::handle y_, py::handle t_, py::handle p_,
                           py::handle offsets_)
    : EventArrays(device, x_, y_, t_, p_), samples{columns, {}, 1} {
  if (offsets_.is_none()) return;
  offsets.emplace(device, offsets_, "offsets");
  offsets->require(offsets->elements() > 0, "not be empty");
  samples.count = offsets->elements() - 1;
  samples.offsets = offsets->int64_column(samples.count + 1);
}

Sensor checked_sensor(int64_t height, int64_t width) {
  if (lesser(height, width) < 1 || greater(height, width) > kMaxSide ||
      height * width > kMaxPixels) {
    throw std::invalid_argument("the sensor size is out of range");
  }
  return {static_cast<int32_t>(height), static_cast<int32_t>(width)};
}

}  // namespace ev::bindings
