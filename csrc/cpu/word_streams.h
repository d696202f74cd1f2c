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
  int16_t row = -1;  // negative until the stream names one
  uint16_t vector_x = 0;
  uint8_t vector_polarity = 0;
};

struct Trigger {
  uint64_t t;
  int64_t channel, value;
};

// A run of a stream's words, cut into shares that threads decode side by side.
class WordDecoder {
 public:
  // `height` is for DAVIS, whose rows count from the bottom.
  WordDecoder(Encoding encoding, int32_t height, StreamState state, Bytes words, int threads);

  int64_t events() const { return shares_.back().first_event + shares_.back().events; }

  void decode(DecodedColumns out);

  // These two are for after `decode`.
  StreamState next_state() const { return shares_.back().state; }
  std::vector<Trigger> triggers() const;

  struct Share {
    Bytes words;
    int32_t height;
    StreamState state{};
    int64_t first_event = 0, events = 0;
    std::vector<Trigger> triggers{};
  };

 private:
  Encoding encoding_;
  int threads_;
  std::vector<Share> shares_;
};

}  // namespace ev::cpu
