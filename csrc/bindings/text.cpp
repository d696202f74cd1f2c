#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "bindings/array.h"
#include "bindings/module.h"
#include "cpu/cells.h"
#include "cpu/decimal.h"
#include "cpu/rows.h"

namespace ev::bindings {
namespace {

// The place, the NumPy type's name, the power of ten, and whether fractions are rounded.
using WantedColumn = std::tuple<int64_t, std::string, int, bool>;

constexpr const char* kFaults[] = {"too few cells", "too many cells", "not a number", "not whole",
                                   "too large"};

DType type_named(const std::string& name) {
  if (name == "int8") return DType::kInt8;
  if (name == "int16") return DType::kInt16;
  if (name == "int64") return DType::kInt64;
  if (name == "float64") return DType::kDouble;
  throw std::invalid_argument("a column is of int8, int16, int64 or float64");
}

// Gives the columns, the number of lines, and None or the first bad (line, place, fault).
py::tuple parse_rows(py::handle text_, char separator, char decimal_mark, int64_t least_cells,
                     int64_t most_cells, const std::vector<WantedColumn>& wanted, int threads) {
  const Array text(kHost, text_, "the text");
  text.require(text.type == DType::kUInt8 && text.is_contiguous(), "be bytes");
  cpu::RowFormat format{separator, decimal_mark, least_cells, most_cells, {}};
  int64_t previous = -1;
  for (const auto& [place, name, power, rounds] : wanted) {
    if (place <= previous || power < -cpu::kLargestPower || power > cpu::kLargestPower) {
      throw std::invalid_argument("the places must rise, and the powers be small");
    }
    format.columns.push_back({place, type_named(name), power, rounds, nullptr});
    previous = place;
  }
  if (wanted.empty() || previous >= least_cells || least_cells > most_cells) {
    throw std::invalid_argument("every row must have room for the columns");
  }

  cpu::RowParser parser = [&] {
    const py::gil_scoped_release unlocked;
    return cpu::RowParser({text.data, static_cast<size_t>(text.elements())}, least_cells, threads);
  }();
  std::vector<py::array> arrays;
  for (size_t index = 0; index < wanted.size(); ++index) {
    arrays.emplace_back(py::dtype(std::get<1>(wanted[index])), parser.most_rows());
    format.columns[index].data = static_cast<char*>(arrays.back().mutable_data());
  }
  const cpu::ParsedRows rows = [&] {
    const py::gil_scoped_release unlocked;
    return parser.parse(format);
  }();

  py::list columns;
  if (const auto& bad = rows.first_bad) {
    const char* fault = kFaults[static_cast<int>(bad->fault)];
    return py::make_tuple(columns, parser.lines(), py::make_tuple(bad->line, bad->place, fault));
  }
  for (const py::array& array : arrays) columns.append(array[py::slice(0, rows.count, 1)]);
  return py::make_tuple(columns, parser.lines(), py::none());
}

std::vector<std::string_view> split_cells(std::string_view line, char separator) {
  std::vector<std::string_view> found;
  for (cpu::Cells cells(line, separator); const auto cell = cells.next();) found.push_back(*cell);
  return found;
}

}  // namespace

void bind_text(py::module_& module) {
  module.def("parse_rows", &parse_rows);
  module.def("split_cells", &split_cells);
  module.def("is_blank", &cpu::is_blank);
  module.def("is_number", [](std::string_view cell) {
    return cpu::read_decimal(cell, '.') || cpu::read_decimal(cell, ',');
  });
}

}  // namespace ev::bindings
