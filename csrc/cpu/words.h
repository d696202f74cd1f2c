// Vectorised searches through the words of a recording.
#pragma once

#include <bit>

#include "cpu/decoded.h"
#include "cpu/wrapping_clock.h"

namespace ev::cpu {

static_assert(std::endian::native == std::endian::little);

template <class Word>
struct Words {
  explicit Words(Bytes bytes) : data(bytes.data()), count(bytes.size() / sizeof(Word)) {}

  Word operator[](int64_t index) const { return load_unaligned<Word>(data + index * sizeof(Word)); }

  Bytes bytes(int64_t begin, int64_t end) const {
    return {data + begin * sizeof(Word), (end - begin) * sizeof(Word)};
  }
  Words slice(int64_t begin, int64_t end) const { return Words(bytes(begin, end)); }

  // Narrow sums over short runs vectorise best. A term is at most 15.
  template <class Term>
  int64_t sum(Term term) const {
    constexpr int64_t kRun = 4096;
    int64_t total = 0;
    for (int64_t run = 0; run < count; run += kRun) {
      Word part = 0;
      for (int64_t i = run, stop = lesser(run + kRun, count); i < stop; ++i)
        part += term((*this)[i]);
      total += part;
    }
    return total;
  }

  // The index of the last word that passes, or -1.
  template <class Test>
  int64_t last(Test test) const {
    constexpr int64_t kRun = 256;
    for (int64_t stop = count; stop > 0; stop -= kRun) {
      if (slice(greater<int64_t>(stop - kRun, 0), stop).sum(test) == 0) continue;
      while (!test((*this)[--stop])) {
      }
      return stop;
    }
    return -1;
  }

  const char* data;
  int64_t count;
};

// The clock after the words. Only a run with a far reading can hold a wrap; in the others, the last
// reading is all that counts.
template <class Format>
uint64_t clock_after(Words<typename Format::Word> words, uint64_t now) {
  using Word = Format::Word;
  constexpr int64_t kRun = 2048;
  WrappingClock<Format::kClockBits> clock(now);
  constexpr int64_t kNear = clock.kPeriod / 4;
  for (int64_t first = 0; first < words.count; first += kRun) {
    const auto run = words.slice(first, lesser(first + kRun, words.count));
    const Word low = greater<int64_t>(clock.last - kNear, 0), span = clock.last + kNear - low;
    const auto has_time = [](Word word) { return Format::has_time(word); };
    const auto is_far = [=](Word word) {
      return has_time(word) & (static_cast<Word>(Format::reading(word) - low) > span);
    };
    const int64_t last = run.last(has_time);
    if (last < 0) continue;
    for (int64_t i = run.sum(is_far) ? 0 : last; i <= last; ++i) {
      if (has_time(run[i])) clock.advance(Format::reading(run[i]));
    }
  }
  return clock.now();
}

}  // namespace ev::cpu
