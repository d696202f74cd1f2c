#include "cpu/word_streams.h"

#include "cpu/evt3.h"
#include "cpu/simd.h"
#include "cpu/threads.h"
#include "cpu/words.h"

namespace ev::cpu {
namespace {

using Share = WordDecoder::Share;

// For formats whose only state is the clock.
template <class Format>
struct Clocked {
  static int64_t unplaced_words(auto, StreamState) { return 0; }

  static StreamState state_after(auto words, StreamState state) {
    return {.clock = clock_after<Format>(words, state.clock)};
  }
};

// 32-bit words; each event holds its pixel and the low 6 bits of its time.
struct Evt2 : Clocked<Evt2> {
  using Word = uint32_t;
  static constexpr int kClockBits = 28;
  static constexpr Word kTimeHigh = 8, kTrigger = 10;

  static bool has_time(Word word) { return word >> 28 == kTimeHigh; }
  static Word reading(Word word) { return word & 0x0FFFFFFF; }
  static Word events_in(Word word) { return word >> 28 < 2; }

  static void decode(Share& share, DecodedColumns out) {
    constexpr int64_t kRun = 32;
    const Words<Word> words(share.words);
    WrappingClock<kClockBits> clock(share.state.clock);
    const auto time = [&](Word word) { return (clock.now() << 6) + (word >> 22 & 63); };
    const auto set = [&](int64_t index, Word word) {
      out.set(index, word >> 11 & 0x7FF, word & 0x7FF, time(word), word >> 28);
    };
    for (int64_t i = 0, count = 0; i < words.count;) {
      // Busy recordings have long runs of events alone, which vectorise.
      const auto run = words.slice(i, lesser(i + kRun, words.count));
      if (run.count == kRun &&
          run.slice(0, kRun).sum([](Word w) { return events_in(w); }) == kRun) {
        for (int64_t k = 0; k < kRun; ++k) set(count + k, run[k]);
        count += kRun;
      } else {
        for (int64_t k = 0; k < run.count; ++k) {
          const Word word = run[k];
          if (events_in(word)) [[likely]] {
            set(count++, word);
          } else if (has_time(word)) {
            clock.advance(reading(word));
          } else if (word >> 28 == kTrigger) {
            share.triggers.push_back({time(word), word >> 8 & 31, word & 1});
          }
        }
      }
      i += run.count;
    }
    share.state.clock = clock.now();
  }
};

// Pairs of a 32-bit time and an address, which `Layout` takes apart.
template <class Layout>
struct Pairs : Layout, Clocked<Pairs<Layout>> {
  using Word = uint64_t;
  static constexpr int kClockBits = 32;

  static bool has_time(Word) { return true; }

  static void decode(Share& share, DecodedColumns out) {
    const Words<Word> words(share.words);
    WrappingClock<kClockBits> clock(share.state.clock);
    const int32_t height = share.height;
    for (int64_t i = 0, count = 0; i < words.count; ++i) {
      const Word word = words[i];
      const uint64_t t = clock.advance(Layout::reading(word));
      if (Layout::events_in(word)) [[likely]] {
        Layout::set(out, count++, word, t, height);
      }
    }
    share.state.clock = clock.now();
  }
};

template <int kXBits, int kYBits, int kPolarityBits>
struct Dat {
  static uint32_t reading(uint64_t word) { return word; }
  static bool events_in(uint64_t) { return true; }

  static void set(DecodedColumns out, int64_t index, uint64_t word, uint64_t t, int32_t) {
    const uint32_t address = word >> 32;
    out.set(index, address % (1 << kXBits), (address >> kXBits) % (1 << kYBits), t,
            (address >> (kXBits + kYBits)) % (1 << kPolarityBits));
  }
};

// Big-endian, with the address first.
template <bool kDavis>
struct Jaer {
  static uint32_t reading(uint64_t word) { return __builtin_bswap64(word); }
  static bool events_in(uint64_t word) {
    return (word & __builtin_bswap32(kDavis ? 0x80000400 : 0x8000)) == 0;
  }

  static void set(DecodedColumns out, int64_t index, uint64_t word, uint64_t t, int32_t height) {
    const uint32_t address = __builtin_bswap32(word);
    if constexpr (kDavis) {
      out.set(index, address >> 12 & 0x3FF, height - 1u - (address >> 22 & 0x1FF), t,
              address >> 11 & 1);
    } else {
      // The DVS128 counts columns from the right, and sends 0 for ON.
      out.set(index, ~address >> 1 & 127, ~address >> 8 & 127, t, ~address & 1);
    }
  }
};

template <class Visit>
void with_format(Encoding encoding, Visit visit) {
  // clang-format off
  switch (encoding) {
    case Encoding::kEvt2: return visit(Evt2{});
    case Encoding::kEvt3: return visit(Evt3{});
    case Encoding::kDat1: return visit(Pairs<Dat<9, 8, 1>>{});
    case Encoding::kDat2: return visit(Pairs<Dat<14, 14, 4>>{});
    case Encoding::kDavis: return visit(Pairs<Jaer<true>>{});
    default: return visit(Pairs<Jaer<false>>{});
  }
  // clang-format on
}

}  // namespace

WordDecoder::WordDecoder(Encoding encoding, int32_t height, StreamState state, Bytes bytes,
                         int threads)
    : encoding_(encoding), threads_(threads_for(bytes.size() * 0.1, threads)) {
  with_format(encoding, [&]<class Format>(Format) {
    using Word = Format::Word;
    // Share 0 holds the words whose events cannot be placed, and so gives none.
    const Words<Word> words(bytes);
    const int64_t unplaced = Format::unplaced_words(words, state);
    const auto edge = [&](int share) {
      return unplaced + (words.count - unplaced) * share / threads_;
    };
    shares_.push_back({words.bytes(0, unplaced), height, state});
    for (int share = 0; share < threads_; ++share) {
      shares_.push_back({words.bytes(edge(share), edge(share + 1)), height});
    }
    // Task 0 finds each share's state, while the others count its events.
    parallel_for(shares_.size(), threads_, [&](int64_t task) {
      vectorised([&](auto) {
        if (task > 0) {
          const Words<Word> own(shares_[task].words);
          shares_[task].events = own.sum([](Word word) { return Format::events_in(word); });
          return;
        }
        for (int share = 0; share < threads_; ++share) {
          const Share& before = shares_[share];
          shares_[share + 1].state = Format::state_after(Words<Word>(before.words), before.state);
        }
      });
    });
  });
  for (int share = 0; share < threads_; ++share) {
    shares_[share + 1].first_event = shares_[share].first_event + shares_[share].events;
  }
}

void WordDecoder::decode(DecodedColumns out) {
  with_format(encoding_, [&]<class Format>(Format) {
    parallel_for(shares_.size(), threads_, [&](int64_t task) {
      Share& share = shares_[shares_.size() - 1 - task];
      vectorised([&](auto) { Format::decode(share, out.from(share.first_event)); });
    });
  });
}

std::vector<Trigger> WordDecoder::triggers() const {
  std::vector<Trigger> all;
  for (const Share& share : shares_)
    all.insert(all.end(), share.triggers.begin(), share.triggers.end());
  return all;
}

}  // namespace ev::cpu
