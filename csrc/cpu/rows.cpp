#include "cpu/rows.h"

#include <cmath>
#include <utility>

#include "cpu/cells.h"
#include "cpu/decimal.h"
#include "cpu/simd.h"
#include "cpu/similar_rows.h"
#include "cpu/threads.h"

namespace ev::cpu {
namespace {

constexpr size_t kPartBytes = 1 << 16;
constexpr double kLargestReal = 1e100;  // so that sums and squares stay finite
// Looking for similar rows costs as much as reading a few.
constexpr int64_t kFewRows = 8, kRowsBetweenAttempts = 64;

std::string_view take_line(std::string_view& text) {
  size_t length = 0;
  while (length < text.size() && text[length] != '\n' && text[length] != '\r') ++length;
  const std::string_view line = text.substr(0, length);
  text.remove_prefix(length);
  text.remove_prefix(text.starts_with("\r\n") ? 2 : !text.empty());
  return line;
}

int64_t count_lines(std::string_view text) {
  return vectorised([=](auto) {
    constexpr int kRun = 192;  // its count fits a byte
    const auto ends_line = [](const char* at) {
      return (at[0] == '\n') | ((at[0] == '\r') & (at[1] != '\n'));
    };
    const char *at = text.data(), *last = at + text.size() - 1;
    int64_t lines = 1;
    for (; last - at >= kRun; at += kRun) {
      uint8_t ends = 0;
      for (int i = 0; i < kRun; ++i) ends += ends_line(at + i);
      lines += ends;
    }
    for (; at < last; ++at) lines += ends_line(at);
    return lines;
  });
}

template <class Integer>
std::optional<RowFault> store_integer(const Decimal& number, const TextColumn& column,
                                      int64_t index) {
  const std::optional<Rounded> rounded = to_integer(number, column.power.value_or(0));
  if (!rounded || !std::in_range<Integer>(rounded->value)) return RowFault::kTooLarge;
  if (!rounded->exact && !column.power) return RowFault::kNotWhole;
  reinterpret_cast<Integer*>(column.data)[index] = static_cast<Integer>(rounded->value);
  return {};
}

std::optional<RowFault> store(const Decimal& number, const TextColumn& column, int64_t index) {
  if (column.type == DType::kInt8) return store_integer<int8_t>(number, column, index);
  if (column.type == DType::kInt16) return store_integer<int16_t>(number, column, index);
  if (column.type == DType::kInt64) return store_integer<int64_t>(number, column, index);
  const std::optional<double> real = to_real(number);
  if (!real || std::abs(*real) > kLargestReal) return RowFault::kTooLarge;
  reinterpret_cast<double*>(column.data)[index] = *real;
  return {};
}

// Also notes where the wanted cells are.
std::optional<BadRow> read_row(std::string_view line, const RowFormat& format, int64_t index,
                               std::vector<std::string_view>& wanted) {
  wanted.clear();
  Cells cells(line, format.separator);
  auto column = format.columns.begin();
  int64_t place = 0;
  for (; const auto cell = cells.next(); ++place) {
    if (place >= format.most_cells && !cell->empty()) return BadRow{RowFault::kTooManyCells, place};
    if (column == format.columns.end() || column->place != place) continue;
    std::optional<Decimal> number = read_decimal(*cell, format.decimal_mark);
    if (!number && format.decimal_mark == format.separator) number = read_decimal(*cell, '.');
    if (const auto fault = number ? store(*number, *column++, index) : RowFault::kNotANumber) {
      return BadRow{*fault, place};
    }
    wanted.push_back(*cell);
  }
  if (place < format.least_cells) return BadRow{RowFault::kTooFewCells, place};
  return {};
}

ParsedRows read_rows(std::string_view text, const RowFormat& format, int64_t first) {
  std::vector<std::string_view> cells;
  int64_t count = 0, blank = 0, next_attempt = 0;
  while (!text.empty()) {
    const std::string_view from_line = text, line = take_line(text);
    if (is_blank(line)) {
      ++blank;
      continue;
    }
    if (std::optional<BadRow> bad = read_row(line, format, first + count, cells)) {
      bad->line = count + blank;
      return {count, bad};
    }
    if (++count < next_attempt) continue;
    const SimilarRows similar = read_similar_rows(from_line, from_line.size() - text.size(), cells,
                                                  format.columns, first + count);
    count += similar.count;
    text.remove_prefix(similar.bytes);
    if (text.starts_with('\n') && text.data()[-1] == '\r') text.remove_prefix(1);
    if (similar.count < kFewRows) next_attempt = count + kRowsBetweenAttempts;
  }
  return {count, {}};
}

}  // namespace

RowParser::RowParser(std::string_view text, int64_t least_cells, int threads) : threads_(threads) {
  while (!text.empty()) {
    std::string_view rest = text.substr(lesser(kPartBytes, text.size()));
    take_line(rest);
    parts_.push_back({text.substr(0, text.size() - rest.size())});
    text = rest;
  }
  parallel_for(std::ssize(parts_), threads_,
               [&](int64_t index) { parts_[index].lines = count_lines(parts_[index].text); });
  for (Part& part : parts_) {
    part.first_line = lines_;
    part.first_row = most_rows_;
    lines_ += part.lines;
    // Blank lines must not cost a row each. A row has a byte or more for each cell, and a bad one
    // is stored in part.
    most_rows_ += lesser(part.lines, std::ssize(part.text) / least_cells + 1);
  }
}

ParsedRows RowParser::parse(const RowFormat& format) {
  parallel_for(std::ssize(parts_), threads_, [&](int64_t index) {
    Part& part = parts_[index];
    part.parsed = read_rows(part.text, format, part.first_row);
  });
  int64_t count = 0;
  for (Part& part : parts_) {
    if (part.parsed.first_bad) {
      part.parsed.first_bad->line += part.first_line;
      return part.parsed;
    }
    for (const TextColumn& column : format.columns) {
      const int64_t size = size_of(column.type);
      if (count == part.first_row) break;
      memmove(column.data + count * size, column.data + part.first_row * size,
              part.parsed.count * size);
    }
    count += part.parsed.count;
  }
  return {count, {}};
}

}  // namespace ev::cpu
