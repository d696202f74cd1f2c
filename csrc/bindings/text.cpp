#include <pybind11/stl.h>

#include <cerrno>
#include <deque>

#include "bindings/array.h"
#include "bindings/module.h"
#include "cpu/cells.h"
#include "cpu/decimal.h"
#include "cpu/file.h"
#include "cpu/rows.h"

namespace ev::bindings {
namespace {

using PlaceAndPower = std::pair<int64_t, std::optional<int>>;

constexpr const char* kFaults[] = {"too few cells", "too many cells", "not a number", "not whole",
                                   "too large"};

cpu::TextColumn checked_column(const Array& array, const PlaceAndPower& wanted, int64_t rows) {
  const auto [place, power] = wanted;
  const bool is_narrow = array.type == DType::kInt8 || array.type == DType::kInt16;
  array.require(
      array.type == DType::kInt64 || (!power && (is_narrow || array.type == DType::kDouble)),
      "be of int64; or, without a power, of int8, int16 or float64");
  array.require(!power || (*power >= -cpu::kLargestPower && *power <= cpu::kLargestPower),
                "have a small power");
  array.require(array.elements() >= rows, "have room for the rows");
  return {place, array.type, power, array.output().data};
}

// `allocate(rows)` gives an array for each column. The result is the numbers of rows and of lines,
// and None or the first bad (line, place, fault).
py::tuple parse_rows(py::handle text_, char separator, char decimal_mark, int64_t least_cells,
                     int64_t most_cells, const std::vector<PlaceAndPower>& wanted,
                     const py::function& allocate, int threads) {
  const Array text(kHost, text_, "the text");
  text.require(text.type == DType::kUInt8 && text.is_contiguous(), "be bytes");
  int64_t previous = -1;
  for (const auto& [place, power] : wanted) {
    text.require(previous < place && place < least_cells, "be read at rising places in its rows");
    previous = place;
  }
  text.require(!wanted.empty(), "be read into a column or more");

  cpu::RowParser parser = [&] {
    const py::gil_scoped_release unlocked;
    return cpu::RowParser({text.data, static_cast<size_t>(text.elements())}, least_cells, threads);
  }();
  const py::list outputs = allocate(parser.most_rows());
  std::deque<Array> arrays;
  cpu::RowFormat format{separator, decimal_mark, least_cells, most_cells, {}};
  for (size_t index = 0; index < wanted.size(); ++index) {
    const Array& array = arrays.emplace_back(kHost, outputs[index], "a column", true);
    format.columns.push_back(checked_column(array, wanted[index], parser.most_rows()));
  }
  const auto [count, bad] = [&] {
    const py::gil_scoped_release unlocked;
    return parser.parse(format);
  }();
  if (!bad) return py::make_tuple(count, parser.lines(), py::none());
  const char* fault = kFaults[static_cast<int>(bad->fault)];
  return py::make_tuple(count, parser.lines(), py::make_tuple(bad->line, bad->place, fault));
}

int64_t read_at(int descriptor, int64_t offset, py::handle buffer_, int threads) {
  const Array buffer(kHost, buffer_, "the buffer", true);
  buffer.require(buffer.type == DType::kUInt8, "be bytes");
  const std::span bytes(buffer.output().data, buffer.elements());
  const int64_t count = [&] {
    const py::gil_scoped_release unlocked;
    return cpu::read_at(descriptor, offset, bytes, threads);
  }();
  if (count >= 0) return count;
  errno = static_cast<int>(-count);
  PyErr_SetFromErrno(PyExc_OSError);
  throw py::error_already_set();
}

std::vector<std::string_view> split_cells(std::string_view line, char separator) {
  std::vector<std::string_view> found;
  for (cpu::Cells cells(line, separator); const auto cell = cells.next();) found.push_back(*cell);
  return found;
}

}  // namespace

void bind_text(py::module_& module) {
  module.def("read_at", &read_at);
  module.def("parse_rows", &parse_rows);
  module.def("split_cells", &split_cells);
  module.def("is_blank", &cpu::is_blank);
  module.def("is_number", &cpu::is_number);
}

}  // namespace ev::bindings
