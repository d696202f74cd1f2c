// Parses the rows of a text table into columns of numbers.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "common/dtype.h"

namespace ev::cpu {

constexpr int kLargestPower = 8;

// What becomes of the cells at one place in the rows.
struct TextColumn {
  int64_t place;
  DType type;  // int8, int16, int64 or double
  std::optional<int>
      power;  // makes an int64 the cell times 10^power, rounded; else it must be whole
  char* data;
};

struct RowFormat {
  char separator;
  char decimal_mark;  // if it is the separator too, it needs quotes, and points also count
  int64_t least_cells, most_cells;  // empty cells past the most do not count
  std::vector<TextColumn> columns;  // by rising place, all before `least_cells`
};

enum class RowFault { kTooFewCells, kTooManyCells, kNotANumber, kNotWhole, kTooLarge };

struct BadRow {
  RowFault fault;
  int64_t place;
  int64_t line = 0;  // from 0
};

struct ParsedRows {
  int64_t count;
  std::optional<BadRow> first_bad;
};

// Lines end in LF, CR LF or CR. Blank ones and comments give no row.
class RowParser {
 public:
  RowParser(std::string_view text, int64_t least_cells, int threads);

  int64_t lines() const { return lines_; }
  int64_t most_rows() const { return most_rows_; }

  // Each column has room for most_rows().
  ParsedRows parse(const RowFormat& format);

 private:
  // Whole lines, which one thread parses.
  struct Part {
    std::string_view text;
    int64_t lines = 0, first_line = 0, first_row = 0;
    ParsedRows parsed{};
  };

  int threads_;
  std::vector<Part> parts_;
  int64_t lines_ = 0, most_rows_ = 0;
};

}  // namespace ev::cpu
