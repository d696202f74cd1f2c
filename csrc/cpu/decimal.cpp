#include "cpu/decimal.h"

#include <algorithm>
#include <charconv>
#include <string>

namespace ev::cpu {
namespace {

constexpr int64_t kLargestExponent = int64_t{1} << 40;

bool take(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

bool take_minus(std::string_view& text) {
  return !take(text, "+") && (take(text, "-") || take(text, "\u2212"));
}

std::string_view take_digits(std::string_view& text) {
  size_t count = 0;
  while (count < text.size() && text[count] >= '0' && text[count] <= '9') ++count;
  const std::string_view digits = text.substr(0, count);
  text.remove_prefix(count);
  return digits;
}

bool spells(std::string_view cell, std::string_view word) {
  return std::ranges::equal(cell, word, [](char any, char lower) { return (any | 32) == lower; });
}

bool append_digit(int64_t& value, int digit) {
  return !__builtin_mul_overflow(value, 10, &value) &&
         !__builtin_add_overflow(value, digit, &value);
}

}  // namespace

std::optional<Decimal> read_decimal(std::string_view cell, char mark) {
  if (spells(cell, "true")) cell = "1";
  if (spells(cell, "false")) cell = "0";
  Decimal number{};
  number.negative = take_minus(cell);
  number.magnitude = cell;
  number.whole = take_digits(cell);
  if (take(cell, {&mark, 1})) number.fraction = take_digits(cell);
  if (number.whole.empty() && number.fraction.empty()) return {};
  if (take(cell, "e") || take(cell, "E")) {
    const bool negative = !take(cell, "+") && take(cell, "-");
    const std::string_view digits = take_digits(cell);
    if (digits.empty()) return {};
    for (const char digit : digits) {
      number.exponent = lesser(number.exponent * 10 + (digit - '0'), kLargestExponent);
    }
    if (negative) number.exponent = -number.exponent;
  }
  if (!cell.empty()) return {};
  return number;
}

std::optional<Rounded> to_integer(const Decimal& number, int power) {
  int64_t value = 0, before_point = std::ssize(number.whole) + number.exponent + power;
  bool exact = true, up = false;
  for (const std::string_view digits : {number.whole, number.fraction}) {
    for (const char digit : digits) {
      if (before_point <= 0) {
        up |= before_point == 0 && digit >= '5';
        exact &= digit == '0';
      } else if (!append_digit(value, digit - '0')) {
        return {};
      }
      --before_point;
    }
  }
  for (; before_point > 0 && value != 0; --before_point) {
    if (!append_digit(value, 0)) return {};
  }
  if (__builtin_add_overflow(value, int{up}, &value)) return {};
  return Rounded{number.negative ? -value : value, exact};
}

std::optional<double> to_real(const Decimal& number) {
  std::string_view text = number.magnitude;
  std::string with_point;
  if (const size_t comma = text.find(','); comma != text.npos) {
    with_point = text;
    with_point[comma] = '.';
    text = with_point;
  }
  double value = 0;
  const auto error = std::from_chars(text.data(), text.data() + text.size(), value).ec;
  // Out of range is also said of a number so small that 0 is the nearest.
  if (error != std::errc{} && !to_integer(number, 0)) return {};
  return number.negative ? -value : value;
}

}  // namespace ev::cpu
