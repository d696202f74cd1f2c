// The fast way through rows as programs write them: short, with one byte between unquoted numbers
// that have no exponent. It declines any other row, and so never has to say what is wrong.
//
// One bit mask of a row's non-digits locates every cell, so no cell waits for the one before it,
// and no branch depends on a number's length.
#pragma once

#include <bit>

#include "cpu/cells.h"
#include "cpu/rows.h"
#include "cpu/simd.h"

#if EV_X86
#include <emmintrin.h>
#endif

namespace ev::cpu::plain {

static_assert(std::endian::native == std::endian::little);

constexpr int kLongestRow = 63;
constexpr int kReach = 80;  // how many bytes are read from a row's start
constexpr uint64_t kEachByte = 0x0101010101010101;
constexpr uint64_t kPowers[] = {1,       10,        100,        1000,       10'000,
                                100'000, 1'000'000, 10'000'000, 100'000'000};

inline uint64_t non_digits(const char* text) {
  uint64_t bits = 0;
#if EV_X86
  for (int at = 0; at < 64; at += 16) {
    // Moves the digits to the ten lowest signed values.
    const __m128i moved =
        _mm_add_epi8(load_unaligned<__m128i>(text + at), _mm_set1_epi8(128 - '0'));
    bits |= uint64_t{uint32_t(_mm_movemask_epi8(_mm_cmpgt_epi8(moved, _mm_set1_epi8(-119))))} << at;
  }
#else
  for (int at = 0; at < 64; at += 8) {
    const uint64_t word = load_unaligned<uint64_t>(text + at) ^ kEachByte * '0';
    const uint64_t over_nine = (((word & kEachByte * 127) + kEachByte * 118) | word) >> 7;
    bits |= ((over_nine & kEachByte) * 0x0102040810204080 >> 56) << at;
  }
#endif
  return bits;
}

// Of 1 to 4 digits. Each product joins neighbours: digits to pairs, then pairs to fours.
inline uint32_t value_of_four(const char* digits, int count) {
  const uint32_t word = load_unaligned<uint32_t>(digits) << (32 - 8 * count) & 0x0F0F0F0F;
  return (word * (10 * 256 + 1) >> 8 & 0x00FF00FF) * (100 * 65536 + 1) >> 16;
}

inline uint64_t value_of_eight(const char* digits, int count) {
  uint64_t word = load_unaligned<uint64_t>(digits) << (64 - 8 * count) & kEachByte * 15;
  word = word * (10 * 256 + 1) >> 8 & 0x00FF00FF00FF00FF;
  word = word * (100 * 65536 + 1) >> 16 & 0x0000FFFF0000FFFF;
  return word * ((uint64_t{10'000} << 32) + 1) >> 32;
}

inline uint64_t value_of_sixteen(const char* digits, int count) {
  if (count <= 8) return value_of_eight(digits, count);
  return value_of_eight(digits, count - 8) * kPowers[8] + value_of_eight(digits + count - 8, 8);
}

// Walks along a row, one run of digits at a time.
class Row {
 public:
  explicit Row(const char* text) : text_(text), stops_(non_digits(text)) {}

  bool take_minus() {
    const bool minus = text_[start_] == '-';
    stops_ &= stops_ - minus;
    start_ += minus;
    return minus;
  }

  struct Digits {
    const char* first;
    int count;
    char after() const { return first[count]; }
  };

  // Past the mask's end, the count is not positive.
  Digits take_digits() {
    const int stop = std::countr_zero(stops_);
    const Digits digits{text_ + start_, stop - start_};
    stops_ &= stops_ - 1;
    start_ = stop + 1;
    return digits;
  }

  int length() const { return start_; }

 private:
  const char* text_;
  uint64_t stops_;
  int start_ = 0;
};

inline bool between(int value, int low, int high) {
  return static_cast<unsigned>(value - low) <= static_cast<unsigned>(high - low);
}

inline bool scale(Row::Digits whole, Row::Digits fraction, int power, int64_t& value) {
  if (power < 0) {
    whole.count += power;
    fraction = {whole.first + whole.count, -power};
    power = 0;
  }
  if (!between(whole.count, 1, lesser(16, 18 - power))) return false;
  value = value_of_sixteen(whole.first, whole.count) * kPowers[power];
  if (const int kept = lesser(fraction.count, power); kept > 0) {
    value += value_of_eight(fraction.first, kept) * kPowers[power - kept];
  }
  if (fraction.count > power) value += fraction.first[power] >= '5';
  return true;
}

// Stores the cell, and gives the byte after it; or 0, to decline.
inline char read_cell(Row& row, const TextColumn& column, char mark, int64_t index) {
  const int64_t sign = 1 - 2 * row.take_minus();
  const Row::Digits whole = row.take_digits();
  if (column.type == DType::kInt16) {
    if (!between(whole.count, 1, 4)) return 0;
    reinterpret_cast<int16_t*>(column.data)[index] = sign * value_of_four(whole.first, whole.count);
    return whole.after();
  }
  if (column.type == DType::kInt8) {
    if (whole.count != 1) return 0;
    reinterpret_cast<int8_t*>(column.data)[index] = sign * (*whole.first - '0');
    return whole.after();
  }
  if (whole.count < 1) return 0;
  Row::Digits fraction{whole.first + whole.count, 0};
  if (whole.after() == mark) fraction = row.take_digits();
  if (fraction.count < 0) return 0;
  int64_t value;
  if (column.type == DType::kInt64) {
    if (!column.rounds && (fraction.count > 0 || column.power < 0)) return 0;
    if (!scale(whole, fraction, column.power, value)) return 0;
    reinterpret_cast<int64_t*>(column.data)[index] = sign * value;
  } else if (column.data != nullptr) {
    // Both numbers are exact as doubles, so their quotient is rounded once.
    if (fraction.count > kLargestPower || whole.count + fraction.count > 15) return 0;
    if (!scale(whole, fraction, fraction.count, value)) return 0;
    reinterpret_cast<double*>(column.data)[index] =
        sign * (static_cast<double>(value) / static_cast<double>(kPowers[fraction.count]));
  }
  return fraction.after();
}

}  // namespace ev::cpu::plain
