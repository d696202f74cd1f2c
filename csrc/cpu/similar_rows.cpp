// A few kilobytes of text are cut into runs, each of digits with an optional minus, by the other
// bytes: the stops. Similar rows have the same stops, so a column is every n-th run, and is
// converted by loops that vectorise and have no branch on a number's length.
#include "cpu/similar_rows.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>

#include "cpu/simd.h"

namespace ev::cpu {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr int kBytes = 8192, kMargin = 32, kMostRows = 512;
constexpr int kRowsPerVector = 16;
constexpr int kExactInDouble = 15, kFitInt64 = 18;  // digits
constexpr uint32_t kEachByte = 0x01010101;

constexpr uint64_t ten_to(int power) { return power == 0 ? 1 : 10 * ten_to(power - 1); }

struct SetBits {
  std::array<std::array<uint16_t, 8>, 256> places{};
  std::array<uint8_t, 256> count{};
};

constexpr SetBits kSetBits = [] {
  SetBits bits;
  for (int byte = 0; byte < 256; ++byte) {
    for (int bit = 0; bit < 8; ++bit) {
      if (byte >> bit & 1) bits.places[byte][bits.count[byte]++] = bit;
    }
  }
  return bits;
}();

bool is_digit(char byte) { return static_cast<uint8_t>(byte - '0') < 10; }

// Of four bytes from 0 to 9. Each step joins neighbours: to pairs, then to the whole.
uint32_t value_of(uint32_t digits) {
  digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF;
  return (digits & 0xFF) * 100 + (digits >> 16);
}

class Window {
 public:
  Window(std::string_view text, int model_bytes) : origin_(text.data()) {
    const int size = static_cast<int>(lesser<size_t>(text.size(), kBytes));
    memset(bytes_, 0, kMargin);
    memcpy(bytes_ + kMargin, text.data(), size);
    memset(bytes_ + kMargin + size, '0', kMargin);
    const int stops = find_stops(size);
    per_row_ = std::lower_bound(stops_ + 1, stops_ + 1 + stops, kMargin + model_bytes) - stops_ - 1;
    rows_ = lesser(count_repeating(stops) / per_row_ - 1, kMostRows);
    if (rows_ > 4 * kRowsPerVector) rows_ -= rows_ % kRowsPerVector;
  }

  SimilarRows taken() const { return {rows_, stops_[(rows_ + 1) * per_row_] - stops_[per_row_]}; }

  // Reads each row's counterpart of the model's `cell`.
  void read(std::string_view cell, const TextColumn& column, int64_t index) {
    const int first = kMargin + static_cast<int>(cell.data() - origin_);
    const int past = first + static_cast<int>(cell.size());
    const int run = std::lower_bound(stops_, stops_ + per_row_, first) - stops_ - 1;
    const int stop = stops_[run + 1];
    const bool has_fraction = stop < past && (bytes_[stop] == '.' || bytes_[stop] == ',');
    if (stops_[run + 1 + has_fraction] != past) rows_ = 0;

    if (rows_ == 0) return;
    if (column.type == DType::kDouble) return read_reals(run, has_fraction, column, index);
    if (column.power) return read_rounded(run, has_fraction, column, index);
    if (has_fraction) require_zeros(run + 1);
    if (column.type == DType::kInt8) return read_integers<int8_t>(run, column, index);
    if (column.type == DType::kInt16) return read_integers<int16_t>(run, column, index);
    read_integers<int64_t>(run, column, index);
  }

 private:
  int find_stops(int size) {
    uint8_t is_stop[kBytes + 8];
    const char* text = bytes_ + kMargin;
    for (int i = 0; i < size; ++i) {
      const bool is_sign = (text[i] == '-') & !is_digit(text[i - 1]) & is_digit(text[i + 1]);
      is_stop[i] = !(is_digit(text[i]) | is_sign);
    }
    memset(is_stop + size, 0, 8);
    using Places = uint16_t __attribute__((vector_size(16)));
    stops_[0] = kMargin - 1;
    uint16_t* next = stops_ + 1;
    Places first = Places{} + kMargin;
    EV_UNROLL(4)
    for (int i = 0; i < size; i += 8, first += 8) {
      const uint64_t bits = load_unaligned<uint64_t>(is_stop + i) * 0x0102040810204080 >> 56;
      const Places places = first + load_unaligned<Places>(&kSetBits.places[bits]);
      memcpy(next, &places, sizeof(places));
      next += kSetBits.count[bits];
    }
    return static_cast<int>(next - stops_ - 1);
  }

  // How many stops go on as those of the row before: the same byte, after a run or after none.
  int count_repeating(int stops) const {
    char found[kBytes];
    EV_UNROLL(8)
    for (int i = 0; i < stops; ++i) found[i] = bytes_[stops_[i + 1]];
    const auto follows_stop = [&](int i) { return uint16_t(stops_[i + 1] - stops_[i]) == 1; };
    const int period = per_row_;
    return period + count_while(stops - period, [&](int i) -> uint8_t {
             return (found[i] == found[i + period]) & (follows_stop(i) == follows_stop(i + period));
           });
  }

  template <class Condition>
  static int count_while(int count, Condition holds) {
    decltype(holds(0)) all = 1;
    for (int i = 0; i < count; ++i) all &= holds(i);
    int passed = all ? count : 0;
    while (passed < count && holds(passed)) ++passed;
    return passed;
  }

  int start(int row) const { return (bounds_[row] & 0xFFFF) + 1; }
  int end(int row) const { return bounds_[row] >> 16; }

  // Locates one run of each row, and gives the greatest length.
  int locate(int run, int least, int most) {
    const uint16_t* stop = stops_ + per_row_ + run;
    EV_UNROLL(8)
    for (int i = 0, rows = rows_; i < rows; ++i, stop += per_row_)
      bounds_[i] = load_unaligned<uint32_t>(stop);
    int shortest = least, longest = 0;
    for (int i = 0, rows = rows_; i < rows; ++i) {
      shortest = lesser(shortest, end(i) - start(i));
      longest = greater(longest, end(i) - start(i));
    }
    if (shortest >= least && longest <= most) return longest;
    rows_ = count_while(
        rows_, [&](int i) { return end(i) - start(i) >= least && end(i) - start(i) <= most; });
    return most;
  }

  template <class Place>
  void gather(Place place) {
    EV_UNROLL(8)
    for (int i = 0, rows = rows_; i < rows; ++i)
      words_[i] = load_unaligned<uint32_t>(bytes_ + place(i));
  }

  // Reads a run of at most `most` bytes besides its last `dropped`, which are left out.
  template <class Value>
  void read_whole(int run, int dropped, int most, Value* __restrict values) {
    const int longest = locate(run, dropped + 1, dropped + most) - dropped;
    std::fill_n(values, rows_, 0);
    std::fill_n(signs_, rows_, 0);
    for (int back = dropped + (longest + 3) / 4 * 4; back > dropped; back -= 4) {
      gather([&](int i) { return int64_t{end(i)} - back; });
      for (int i = 0, rows = rows_; i < rows; ++i) {
        // A shift by all 32 bits is undefined, so it goes in halves.
        const int half = 4 * clamp(start(i) + back - end(i), 0, 4);
        // A digit becomes its value, and a minus 0x1D.
        const uint32_t own = (words_[i] ^ kEachByte * '0') >> half >> half << half << half;
        const uint32_t sign = own & kEachByte * 0x10;
        signs_[i] |= sign;
        values[i] = values[i] * 10'000 + value_of(own & ~(2 * sign - (sign >> 4)));
      }
    }
  }

  // Appends the run's first `decimals` digits to the values, with zeros where it is shorter.
  void read_fraction(int run, int decimals) {
    locate(run, 1, kBytes);
    if (decimals < 1) rows_ = 0;
    for (int done = 0; done < decimals; done += 4) {
      const int wanted = lesser(decimals - done, 4), unwanted_bits = 8 * (4 - wanted);
      const uint64_t scale = ten_to(wanted);
      gather([&](int i) { return int64_t{start(i)} + done; });
      if (done == 0)
        rows_ = count_while(rows_, [&](int i) -> uint32_t { return (words_[i] & 0xFF) != '-'; });
      for (int i = 0, rows = rows_; i < rows; ++i) {
        const int half = 4 * clamp(start(i) + done + 4 - end(i), 0, 4);
        const uint32_t own = (words_[i] & kEachByte * 15) << half << half >> half >> half;
        values_[i] = values_[i] * scale + value_of(own << unwanted_bits);
      }
    }
  }

  template <class Number, class Magnitude>
  void store(const TextColumn& column, int64_t index, Magnitude magnitude) {
    Number* __restrict out = reinterpret_cast<Number*>(column.data) + index;
    for (int i = 0, rows = rows_; i < rows; ++i) {
      const Number value = static_cast<Number>(magnitude(i));
      out[i] = signs_[i] ? -value : value;
    }
  }

  template <class Integer>
  void read_integers(int run, const TextColumn& column, int64_t index) {
    std::conditional_t<sizeof(Integer) == 8, uint64_t, uint32_t> values[kMostRows];
    read_whole(run, 0, std::numeric_limits<Integer>::digits10, values);
    store<Integer>(column, index, [&](int i) { return values[i]; });
  }

  void require_zeros(int run) {
    const int decimals = locate(run, 1, kFitInt64);
    std::fill_n(values_, rows_, 0);
    read_fraction(run, decimals);
    rows_ = count_while(rows_, [&](int i) { return values_[i] == 0; });
  }

  void read_rounded(int run, bool has_fraction, const TextColumn& column, int64_t index) {
    const int digits = *column.power + 1;  // one more, which decides the rounding
    read_whole(run, greater(-digits, 0), kFitInt64 - greater(digits, 0), values_);
    if (has_fraction) read_fraction(run + 1, digits);
    const uint64_t scale = has_fraction ? 1 : ten_to(greater(digits, 0));
    store<int64_t>(column, index, [&](int i) { return (values_[i] * scale + 5) / 10; });
  }

  void read_reals(int run, bool has_fraction, const TextColumn& column, int64_t index) {
    const int decimals = has_fraction ? locate(run + 1, 1, kExactInDouble - 1) : 0;
    read_whole(run, 0, kExactInDouble - decimals, values_);
    if (has_fraction) read_fraction(run + 1, decimals);
    // Both numbers are exact as doubles, so their quotient is rounded once.
    const double scale = ten_to(decimals);
    store<double>(column, index, [&](int i) { return to_double(values_[i]) / scale; });
  }

  const char* origin_;
  int per_row_, rows_;
  alignas(64) char bytes_[kMargin + kBytes + kMargin];
  uint16_t stops_[1 + kBytes + 8];          // places in `bytes_`, after one that precedes the text
  alignas(64) uint32_t bounds_[kMostRows];  // the stops on both sides of a run
  uint32_t words_[kMostRows], signs_[kMostRows];
  uint64_t values_[kMostRows];
};

}  // namespace

SimilarRows read_similar_rows(std::string_view text, int64_t model_bytes,
                              std::span<const std::string_view> cells,
                              std::span<const TextColumn> columns, int64_t index) {
  const std::string_view model = text.substr(0, model_bytes);
  // Digits decide whether a # begins a comment.
  if (model_bytes >= lesser<int64_t>(text.size(), kBytes / 2) || model.find('#') != model.npos)
    return {};
  return vectorised([&](auto) {
    Window window(text, static_cast<int>(model_bytes));
    for (size_t i = 0; i < columns.size(); ++i) window.read(cells[i], columns[i], index);
    return window.taken();
  });
}

}  // namespace ev::cpu
