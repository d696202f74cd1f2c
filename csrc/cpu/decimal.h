// Numbers written in decimal, converted without a detour that could round them twice.
#pragma once

#include <optional>
#include <string_view>

#include "common/portable.h"

namespace ev::cpu {

struct Decimal {
  bool negative;
  std::string_view whole, fraction;  // digits
  int64_t exponent;
  std::string_view magnitude;  // all but the sign
};

// `mark` is the decimal point or comma. True and false, in any case, are 1 and 0.
std::optional<Decimal> read_decimal(std::string_view cell, char mark);

inline bool is_number(std::string_view cell) {
  return read_decimal(cell, '.') || read_decimal(cell, ',');
}

struct Rounded {
  int64_t value;
  bool exact;
};

// The number times 10^power, with halves rounded away from 0; nothing if that does not fit.
std::optional<Rounded> to_integer(const Decimal& number, int power);

std::optional<double> to_real(const Decimal& number);

}  // namespace ev::cpu
