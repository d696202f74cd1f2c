// The formats whose words only make sense in order: EVT2, EVT3, DAT and AEDAT 2.
//
// Any bytes are safe to decode, and a last word that is incomplete is ignored.
#pragma once

#include <vector>

#include "cpu/decoded.h"

namespace ev::cpu {

enum class Encoding { kEvt2, kEvt3, kDat1, kDat2, kDavis, kDvs128 };

// All that a stream's earlier words mean for its later ones.
struct StreamState {
  uint64_t clock = 0;  // the format's counter, widened
  uint16_t low_time = 0;
  int16_t row = -1;  // until the stream names one
  uint16_t vector_x = 0;
  uint8_t vector_polarity = 0;
};

struct Trigger {
  uint64_t t;
  int64_t channel, value;
};

struct WordStream {
  Encoding encoding;
  int32_t height;  // for DAVIS, whose rows count from the bottom
  StreamState state;
  std::vector<Trigger> triggers;
};

// At least as many as `decode` gives.
int64_t most_events(Encoding encoding, Bytes words);

// Returns the number of events, and leaves the stream ready for the words that follow.
int64_t decode(WordStream& stream, Bytes words, DecodedColumns out);

}  // namespace ev::cpu
