#include "cpu/packets.h"

#include "cpu/threads.h"

namespace ev::cpu {
namespace {

constexpr int64_t kUsedBytes = 13;

constexpr int64_t stride_of(Packing packing) { return packing == Packing::kRos1 ? kUsedBytes : 16; }

void unpack_aedat4(const char* event, int64_t count, DecodedColumns out) {
  for (int64_t i = 0; i < count; ++i, event += stride_of(Packing::kAedat4)) {
    out.set(i, load_unaligned<uint16_t>(event + 8), load_unaligned<uint16_t>(event + 10),
            load_unaligned<uint64_t>(event), event[12]);
  }
}

// x, y, seconds, nanoseconds and polarity. ROS 2 aligns each field to its own size, so there the
// coordinates of every event but the first come two bytes early.
template <Packing kPacking>
void unpack_ros(const char* event, int64_t count, DecodedColumns out) {
  using Seconds = std::conditional_t<kPacking == Packing::kRos1, uint32_t, int32_t>;
  for (int64_t i = 0; i < count; ++i, event += stride_of(kPacking)) {
    const char* const pixel = kPacking == Packing::kRos2 && i > 0 ? event - 2 : event;
    const int64_t seconds = load_unaligned<Seconds>(event + 4);
    const int64_t nanoseconds = load_unaligned<uint32_t>(event + 8);
    out.set(i, load_unaligned<uint16_t>(pixel), load_unaligned<uint16_t>(pixel + 2),
            seconds * 1000000 + (nanoseconds + 500) / 1000, event[12]);
  }
}

}  // namespace

std::vector<int64_t> packet_starts(Packing packing, std::span<const Bytes> packets) {
  const int64_t stride = stride_of(packing);
  std::vector<int64_t> starts{0};
  for (const Bytes packet : packets) {
    starts.push_back(starts.back() + (std::ssize(packet) + stride - kUsedBytes) / stride);
  }
  return starts;
}

void unpack(Packing packing, std::span<const Bytes> packets, std::span<const int64_t> starts,
            DecodedColumns out, int threads) {
  const auto unpack_one = packing == Packing::kAedat4 ? unpack_aedat4
                          : packing == Packing::kRos1 ? unpack_ros<Packing::kRos1>
                                                      : unpack_ros<Packing::kRos2>;
  parallel_shares(packets.size(), threads_for(starts.back() * 0.1, threads),
                  [&](int64_t begin, int64_t end) {
                    for (int64_t i = begin; i < end; ++i) {
                      unpack_one(packets[i].data(), starts[i + 1] - starts[i], out.from(starts[i]));
                    }
                  });
}

}  // namespace ev::cpu
