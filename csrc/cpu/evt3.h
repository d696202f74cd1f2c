// EVT3: 16-bit words, in which time, row and a running column are sent only when they change.
#pragma once

#include <array>

#include "cpu/word_streams.h"
#include "cpu/words.h"

namespace ev::cpu {

class Evt3 {
 public:
  using Word = uint16_t;
  static constexpr int kClockBits = 12;

  static bool has_time(Word word) { return kind(word) == kTimeHigh; }
  static Word reading(Word word) { return word & 0xFFF; }

  // The bits are counted by hand, since few processors can do so in vector registers.
  static Word events_in(Word word) {
    Word bits = vector_mask(word);
    bits -= bits >> 1 & 0x5555;
    bits = (bits & 0x3333) + (bits >> 2 & 0x3333);
    return (bits & 15) + (bits >> 4 & 15) + (bits >> 8) + (kind(word) == kSingle);
  }

  // A recording can begin in the middle of a row, whose number it then never states.
  static int64_t unplaced_words(Words<Word> words, StreamState state) {
    int64_t count = 0;
    while (state.row < 0 && count < words.count && kind(words[count]) != kRow) ++count;
    return count;
  }

  // What `decode` would leave, found from the last word of each kind.
  static StreamState state_after(Words<Word> words, StreamState state) {
    const auto last = [=](Kind wanted) {
      return words.last([=](Word word) { return kind(word) == wanted; });
    };
    const int64_t row = last(kRow), low = last(kTimeLow), base = last(kBase);
    if (row >= 0) state.row = words[row] & 0x7FF;
    if (base >= 0) set_base(state, words[base]);
    advance_base(state, words.slice(base + 1, words.count).sum([](Word w) { return width(w); }));
    if (low >= 0) state.low_time = reading(words[low]);
    state.clock = clock_after<Evt3>(words.slice(0, low + 1), state.clock);
    const Words<Word> rest = words.slice(low + 1, words.count);
    const Word high = high_word(state.clock);
    if (rest.last([=](Word word) { return has_time(word) & (word != high); }) >= 0) {
      state.low_time = 0;
    }
    state.clock = clock_after<Evt3>(rest, state.clock);
    return state;
  }

  // The order of rows, low times and single events is unpredictable, so they take no branch: every
  // word is noted with the current row and low time, and the next overwrites it unless it was an
  // event. A vector loop then turns the notes into columns.
  static void decode(WordDecoder::Share& share, DecodedColumns out) {
    constexpr int64_t kRun = 256;
    uint64_t notes[12 * kRun + 1];
    const Words<Word> words(share.words);
    StreamState state = share.state;
    WrappingClock<kClockBits> clock(state.clock);
    uint64_t current = uint64_t{static_cast<Word>(state.row & kRowField)} << kRowAt |
                       uint64_t{state.low_time} << kLowAt;
    for (int64_t i = 0, written = 0; i < words.count;) {
      const uint64_t high = clock.now() << 12;
      const Word repeated = high_word(clock.now());  // the camera repeats it, which changes nothing
      uint64_t* note = notes;
      for (const int64_t stop = lesser(i + kRun, words.count); i < stop;) {
        const uint64_t word = words[i++];
        const Effect& effect = kEffects[word >> 12];
        *note = current | word;
        note += effect.events;
        current ^= (current ^ word * kToRowAndLow) & effect.sets;
        if (!(effect.rare & (word ^ repeated))) [[likely]] {
          continue;
        }
        if (kind(word) == kBase) {
          set_base(state, word);
        } else if (kind(word) == kTrigger) {
          share.triggers.push_back(
              {high + low_time(current), reading(word) >> 8, int64_t(word & 1)});
        } else if (kind(word) == kTimeHigh) {
          clock.advance(reading(word));
          current &= ~kLowBits;
          break;
        } else {
          note = note_vector(note, vector_mask(word), current | state.vector_polarity << 11,
                             state.vector_x);
          advance_base(state, width(word));
        }
      }
      const int64_t count = lesser<int64_t>(note - notes, share.events - written);
      write(notes, count, high, out.from(written));
      written += count;
    }
    share.state = state;
    share.state.clock = clock.now();
    share.state.low_time = low_time(current);
    share.state.row = static_cast<int16_t>(current >> kRowAt);
  }

 private:
  enum Kind {
    kRow,
    kSingle = 2,
    kBase,
    kVector12,
    kVector8,
    kTimeLow,
    kTimeHigh = 8,
    kTrigger = 10
  };

  // A note has four 16-bit fields: a single event's word, the row, the low time and a vector's x.
  static constexpr int kRowAt = 16, kLowAt = 32, kVectorAt = 48;
  static constexpr Word kRowField = 0xF7FF;  // with the kind, whose zeros clear a negative row
  static constexpr uint64_t kToRowAndLow = uint64_t{1} << kRowAt | uint64_t{1} << kLowAt;
  static constexpr uint64_t kLowBits = uint64_t{0xFFF} << kLowAt;

  struct Effect {
    uint64_t sets;
    uint32_t events, rare;
  };
  static constexpr auto kEffects = [] {
    std::array<Effect, 16> effects{};
    effects[kRow].sets = uint64_t{kRowField} << kRowAt;
    effects[kTimeLow].sets = kLowBits;
    effects[kSingle].events = 1;
    for (const Kind rare : {kBase, kVector12, kVector8, kTimeHigh, kTrigger}) {
      effects[rare].rare = 0xFFFF;
    }
    return effects;
  }();

  // For each byte, the numbers of its set bits.
  static constexpr auto kSetBits = [] {
    std::array<std::array<uint64_t, 8>, 256> table{};
    for (int mask = 0; mask < 256; ++mask) {
      for (int bit = 0, found = 0; bit < 8; ++bit) {
        if (mask >> bit & 1) table[mask][found++] = static_cast<uint64_t>(bit) << kVectorAt;
      }
    }
    return table;
  }();

  static Word kind(Word word) { return word >> 12; }
  static Word high_word(uint64_t clock) { return kTimeHigh << 12 | (clock & 0xFFF); }
  static uint64_t low_time(uint64_t note) { return (note & kLowBits) >> kLowAt; }

  static Word width(Word word) {
    return kind(word) == kVector12 ? 12 : kind(word) == kVector8 ? 8 : 0;
  }
  static Word vector_mask(Word word) {
    return word & (kind(word) == kVector12 ? 0xFFF : kind(word) == kVector8 ? 0xFF : 0);
  }

  static void set_base(StreamState& state, Word word) {
    state.vector_x = word & 0x7FF;
    state.vector_polarity = word >> 11 & 1;
  }
  static void advance_base(StreamState& state, int64_t columns) {
    constexpr int64_t kLast = 0x7FFF - 12;  // off any sensor, and short of wrapping
    state.vector_x = lesser(state.vector_x + columns, kLast);
  }

  static uint64_t* note_vector(uint64_t* note, uint32_t mask, uint64_t common, uint64_t x) {
    const uint64_t early = common | x << kVectorAt, late = common | (x + 8) << kVectorAt;
    for (int i = 0; i < 8; ++i) note[i] = early + kSetBits[mask & 0xFF][i];
    note += std::popcount(mask & 0xFF);
    for (int i = 0; i < 4; ++i) note[i] = late + kSetBits[mask >> 8][i];
    return note + std::popcount(mask >> 8);
  }

  static void write(const uint64_t* __restrict notes, int64_t count, uint64_t high,
                    DecodedColumns out) {
    for (int64_t i = 0; i < count; ++i) {
      const uint64_t note = notes[i];
      out.set(i, (note & 0x7FF) + (note >> kVectorAt), note >> kRowAt, high + low_time(note),
              note >> 11 & 1);
    }
  }
};

}  // namespace ev::cpu
