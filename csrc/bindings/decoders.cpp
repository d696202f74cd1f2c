#include <pybind11/stl.h>

#include <deque>

#include "bindings/array.h"
#include "bindings/module.h"
#include "cpu/packets.h"
#include "cpu/stored_columns.h"
#include "cpu/word_streams.h"
#include "cpu/wrapping_clock.h"

namespace ev::bindings {
namespace {

struct ByteArray : Array {
  explicit ByteArray(py::handle object) : Array(kHost, object, "the data") {
    require(is_contiguous(), "be contiguous");
  }

  cpu::Bytes bytes() const { return {data, static_cast<size_t>(elements() * size_of(type))}; }
};

template <class T>
T* elements_of(const Array& array, int64_t count) {
  array.require(size_of(array.type) == sizeof(T) && array.elements() >= count,
                "have a reader's type, and room for the events");
  return reinterpret_cast<T*>(array.output().data);
}

// The x, y, t and p that the caller's `allocate(count)` returns.
struct NewColumns {
  NewColumns(const py::function& allocate, int64_t count)
      : arrays(allocate(count)),
        x(kHost, arrays[0], "x", true),
        y(kHost, arrays[1], "y", true),
        t(kHost, arrays[2], "t", true),
        p(kHost, arrays[3], "p", true),
        out{elements_of<uint16_t>(x, count), elements_of<uint16_t>(y, count),
            elements_of<uint64_t>(t, count), elements_of<uint8_t>(p, count)} {}

  py::tuple arrays;
  Array x, y, t, p;
  cpu::DecodedColumns out;
};

using State = std::tuple<uint64_t, uint16_t, int16_t, uint16_t, uint8_t>;

auto fields_of(cpu::StreamState& state) {
  return std::tie(state.clock, state.low_time, state.row, state.vector_x, state.vector_polarity);
}

template <class Work>
auto without_gil(Work work) {
  const py::gil_scoped_release unlocked;
  return work();
}

// Returns the columns, the next state, and the triggers as rows of int64.
py::tuple decode_words(cpu::Encoding encoding, py::handle words_, std::optional<State> resumed,
                       int32_t height, const py::function& allocate, int threads) {
  const ByteArray words(words_);
  cpu::StreamState state;
  if (resumed) fields_of(state) = *resumed;
  cpu::WordDecoder decoder = without_gil(
      [&] { return cpu::WordDecoder(encoding, height, state, words.bytes(), threads); });
  const NewColumns columns(allocate, decoder.events());
  without_gil([&] { decoder.decode(columns.out); });
  state = decoder.next_state();
  const std::vector<cpu::Trigger> triggers = decoder.triggers();
  const py::bytes rows(reinterpret_cast<const char*>(triggers.data()),
                       triggers.size() * sizeof(cpu::Trigger));
  return py::make_tuple(columns.arrays, State(fields_of(state)), rows);
}

py::tuple decode_packets(cpu::Packing packing, const py::list& packets_,
                         const py::function& allocate, int threads) {
  std::deque<ByteArray> arrays;
  std::vector<cpu::Bytes> packets;
  for (const py::handle packet : packets_) packets.push_back(arrays.emplace_back(packet).bytes());
  const std::vector<int64_t> starts = cpu::packet_starts(packing, packets);
  const NewColumns columns(allocate, starts.back());
  without_gil([&] { cpu::unpack(packing, packets, starts, columns.out, threads); });
  return columns.arrays;
}

void unwrap_times(py::handle times_, uint64_t previous) {
  const Array times(kHost, times_, "the times", true);
  uint64_t* const t = elements_of<uint64_t>(times, 0);
  const py::gil_scoped_release unlocked;
  cpu::WrappingClock<32> clock(previous);
  for (int64_t i = 0, count = times.elements(); i < count; ++i) t[i] = clock.advance(t[i]);
}

bool copy_exactly(py::handle values_, py::handle out_, int64_t shift) {
  const Array values(kHost, values_, "the values"), out(kHost, out_, "out", true);
  out.require(out.type == DType::kInt8 || out.type == DType::kInt16 || out.type == DType::kInt64,
              "be int8, int16 or int64");
  out.require(out.elements() == values.column().length, "be as long as the values");
  const py::gil_scoped_release unlocked;
  return cpu::copy_exactly(values.column(), shift, out.output());
}

void unshuffle(py::handle planes_, int64_t first, py::handle out_) {
  const ByteArray planes(planes_);
  const Array out(kHost, out_, "out", true);
  const int64_t stored = std::ssize(planes.bytes()) / size_of(out.type);
  out.require(first >= 0 && first <= stored - out.elements(), "lie inside the chunk");
  const py::gil_scoped_release unlocked;
  cpu::unshuffle(planes.bytes(), first, out.elements(), out.output());
}

bool checksum_matches(py::handle chunk_) {
  const ByteArray chunk(chunk_);
  const py::gil_scoped_release unlocked;
  return cpu::checksum_matches(chunk.bytes());
}

}  // namespace

void bind_decoders(py::module_& module) {
  // Local, since the tests load a second build beside this one.
  py::enum_<cpu::Encoding>(module, "Encoding", py::module_local())
      .value("EVT2", cpu::Encoding::kEvt2)
      .value("EVT3", cpu::Encoding::kEvt3)
      .value("DAT1", cpu::Encoding::kDat1)
      .value("DAT2", cpu::Encoding::kDat2)
      .value("DAVIS", cpu::Encoding::kDavis)
      .value("DVS128", cpu::Encoding::kDvs128);
  py::enum_<cpu::Packing>(module, "Packing", py::module_local())
      .value("AEDAT4", cpu::Packing::kAedat4)
      .value("ROS1", cpu::Packing::kRos1)
      .value("ROS2", cpu::Packing::kRos2);
  module.def("decode_words", &decode_words);
  module.def("decode_packets", &decode_packets);
  module.def("unwrap_times", &unwrap_times);
  module.def("copy_exactly", &copy_exactly);
  module.def("unshuffle", &unshuffle);
  module.def("checksum_matches", &checksum_matches);
}

}  // namespace ev::bindings
