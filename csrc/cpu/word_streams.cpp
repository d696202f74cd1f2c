#include "cpu/word_streams.h"

#include <array>
#include <bit>

#include "cpu/simd.h"
#include "cpu/wrapping_clock.h"

namespace ev::cpu {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Word>
struct Words {
  explicit Words(Bytes bytes) : data(bytes.data()), count(bytes.size() / sizeof(Word)) {}

  Word operator[](int64_t index) const { return load_unaligned<Word>(data + index * sizeof(Word)); }

  const char* data;
  int64_t count;
};

// Narrow sums over short runs vectorise best.
template <class Word, class Events>
int64_t sum_over(Words<Word> words, Events events_in) {
  constexpr int64_t kRun = 4096;
  return vectorised([=](auto) {
    int64_t total = 0;
    for (int64_t run = 0; run < words.count; run += kRun) {
      const int64_t stop = lesser(run + kRun, words.count);
      Word sum = 0;
      for (int64_t i = run; i < stop; ++i) sum += events_in(words[i]);
      total += sum;
    }
    return total;
  });
}

// Kinds of word, in the top four bits. Those of time and triggers are the same in EVT2 and EVT3.
enum Kind { kRow = 0, kSingle = 2, kBase, kVector12, kVector8, kTimeLow, kTimeHigh = 8 };
constexpr int kTrigger = 10;

// 32-bit words; each event holds its pixel and the low 6 bits of its time.
struct Evt2 {
  using Word = uint32_t;

  static Word events_in(Word word) { return word >> 28 < 2; }

  static int64_t decode(WordStream& stream, Words<Word> words, DecodedColumns out) {
    WrappingClock<28> clock(stream.state.clock);
    uint64_t high = clock.now() << 6;
    int64_t count = 0;
    for (int64_t i = 0; i < words.count; ++i) {
      const Word word = words[i];
      const uint64_t t = high + (word >> 22 & 63);
      if (events_in(word)) [[likely]] {
        out.set(count++, word >> 11 & 0x7FF, word & 0x7FF, t, word >> 28);
      } else if (word >> 28 == kTimeHigh) {
        high = clock.advance(word & 0x0FFFFFFF) << 6;
      } else if (word >> 28 == kTrigger) {
        stream.triggers.push_back({t, word >> 8 & 31, word & 1});
      }
    }
    stream.state.clock = clock.now();
    return count;
  }
};

// For each byte, the numbers of its set bits.
constexpr auto kSetBits = [] {
  std::array<std::array<uint16_t, 8>, 256> table{};
  for (int mask = 0; mask < 256; ++mask) {
    for (int bit = 0, found = 0; bit < 8; ++bit) {
      if (mask >> bit & 1) table[mask][found++] = bit;
    }
  }
  return table;
}();

// 16-bit words; time, row and a running column are sent only when they change.
struct Evt3 {
  using Word = uint16_t;

  static Word vector_mask(Word word) {
    const Word kind = word >> 12;
    return word & (kind == kVector12 ? 0xFFF : kind == kVector8 ? 0xFF : 0);
  }

  // The bits are counted by hand, since few processors can do so in vector registers.
  static Word events_in(Word word) {
    Word bits = vector_mask(word);
    bits -= bits >> 1 & 0x5555;
    bits = (bits & 0x3333) + (bits >> 2 & 0x3333);
    return (bits & 15) + (bits >> 4 & 15) + (bits >> 8) + (word >> 12 == kSingle);
  }

  static int64_t decode(WordStream& stream, Words<Word> words, DecodedColumns out) {
    // A recording can begin in the middle of a row, whose number it then never states.
    int64_t first = 0;
    while (stream.state.row < 0 && first < words.count && words[first] >> 12 != kRow) ++first;
    decode_range(stream, words, 0, first, out);
    return decode_range(stream, words, first, words.count, out);
  }

  // The order of single events, rows and low times is unpredictable, so they take no branch.
  static int64_t decode_range(WordStream& stream, Words<Word> words, int64_t begin, int64_t end,
                              DecodedColumns out) {
    constexpr uint32_t kRare = 1 << kBase | 1 << kVector12 | 1 << kVector8 | 1 << kTrigger;
    constexpr uint32_t kLastVector = 0x7FFF - 12;  // off any sensor, and short of wrapping
    StreamState& state = stream.state;
    WrappingClock<12> clock(state.clock);
    uint64_t high = clock.now() << 12;
    uint32_t low = state.low_time, row = state.row;
    int64_t count = 0;
    for (int64_t i = begin; i < end; ++i) {
      const uint32_t word = words[i], kind = word >> 12, value = word & 0xFFF;
      out.set(count, value & 0x7FF, row, high + low, value >> 11);
      count += kind == kSingle;
      row ^= (row ^ (value & 0x7FF)) & -uint32_t{kind == kRow};
      low ^= (low ^ value) & -uint32_t{kind == kTimeLow};
      // The camera repeats the high word, which changes nothing.
      const uint32_t rare = kRare | uint32_t{value != (high >> 12 & 0xFFF)} << kTimeHigh;
      if (!(rare >> kind & 1)) [[likely]] {
        continue;
      }
      if (kind == kBase) {
        state.vector_x = value & 0x7FF;
        state.vector_polarity = value >> 11;
      } else if (kind == kTimeHigh) {
        high = clock.advance(value) << 12;
        low = 0;
      } else if (kind == kTrigger) {
        stream.triggers.push_back({high + low, value >> 8, value & 1});
      } else {
        const uint32_t mask = vector_mask(word), x = state.vector_x;
        count += spread(mask, x, row, high + low, state.vector_polarity, out.from(count));
        state.vector_x = lesser(x + (kind == kVector12 ? 12 : 8), kLastVector);
      }
    }
    state.clock = clock.now();
    state.low_time = low;
    state.row = row;
    return count;
  }

  static int spread(uint32_t mask, uint16_t x, uint16_t row, uint64_t t, uint8_t polarity,
                    DecodedColumns out) {
    const auto early = kSetBits[mask & 0xFF], late = kSetBits[mask >> 8];
    for (int i = 0; i < 8; ++i) out.x[i] = x + early[i];
    for (int i = 0, first = std::popcount(mask & 0xFF); i < 4; ++i) {
      out.x[first + i] = x + 8 + late[i];
    }
    for (int i = 0; i < 16; ++i) out.y[i] = row;
    for (int i = 0; i < 12; ++i) out.t[i] = t;
    for (int i = 0; i < 16; ++i) out.p[i] = polarity;
    return std::popcount(mask);
  }
};

// Pairs of a time and an address.
template <int kXBits, int kYBits, int kPolarityBits>
struct Dat {
  using Word = uint64_t;

  static Word events_in(Word) { return 1; }

  static int64_t decode(WordStream& stream, Words<Word> words, DecodedColumns out) {
    WrappingClock<32> clock(stream.state.clock);
    for (int64_t i = 0; i < words.count; ++i) {
      const uint32_t address = words[i] >> 32;
      out.set(i, address % (1 << kXBits), (address >> kXBits) % (1 << kYBits),
              clock.advance(words[i]), (address >> (kXBits + kYBits)) % (1 << kPolarityBits));
    }
    stream.state.clock = clock.now();
    return words.count;
  }
};

// Big-endian pairs of an address and a time.
template <bool kDavis>
struct Jaer {
  using Word = uint64_t;

  static Word events_in(Word word) {
    return (word & __builtin_bswap32(kDavis ? 0x80000400 : 0x8000)) == 0;
  }

  static int64_t decode(WordStream& stream, Words<Word> words, DecodedColumns out) {
    WrappingClock<32> clock(stream.state.clock);
    const int32_t top = stream.height - 1;
    int64_t count = 0;
    for (int64_t i = 0; i < words.count; ++i) {
      const uint64_t pair = __builtin_bswap64(words[i]), t = clock.advance(pair);
      const uint32_t address = pair >> 32;
      if constexpr (kDavis) {
        out.set(count, address >> 12 & 0x3FF, top - (address >> 22 & 0x1FF), t, address >> 11 & 1);
      } else {
        // The DVS128 counts columns from the right, and sends 0 for ON.
        out.set(count, ~address >> 1 & 127, ~address >> 8 & 127, t, ~address & 1);
      }
      count += events_in(words[i]);
    }
    stream.state.clock = clock.now();
    return count;
  }
};

template <class Visit>
int64_t with_format(Encoding encoding, Visit visit) {
  // clang-format off
  switch (encoding) {
    case Encoding::kEvt2: return visit(Evt2{});
    case Encoding::kEvt3: return visit(Evt3{});
    case Encoding::kDat1: return visit(Dat<9, 8, 1>{});
    case Encoding::kDat2: return visit(Dat<14, 14, 4>{});
    case Encoding::kDavis: return visit(Jaer<true>{});
    default: return visit(Jaer<false>{});
  }
  // clang-format on
}

}  // namespace

int64_t most_events(Encoding encoding, Bytes words) {
  return with_format(encoding, [=]<class Format>(Format) {
    return sum_over(Words<typename Format::Word>(words),
                    [](auto word) { return Format::events_in(word); });
  });
}

int64_t decode(WordStream& stream, Bytes words, DecodedColumns out) {
  return with_format(stream.encoding, [&]<class Format>(Format) {
    return vectorised(
        [&](auto) { return Format::decode(stream, Words<typename Format::Word>(words), out); });
  });
}

}  // namespace ev::cpu
