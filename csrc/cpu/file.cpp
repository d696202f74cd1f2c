#include "cpu/file.h"

#include <unistd.h>

#include <cerrno>
#include <vector>

#include "cpu/threads.h"

namespace ev::cpu {
namespace {

constexpr int64_t kPieceBytes = 1 << 18;

int64_t fill(int descriptor, int64_t offset, std::span<char> piece) {
  size_t done = 0;
  while (done < piece.size()) {
    const ssize_t bytes = pread(descriptor, &piece[done], piece.size() - done, offset + done);
    if (bytes == 0) break;
    if (bytes > 0) done += bytes;
    if (bytes < 0 && errno != EINTR) return -errno;
  }
  return done;
}

}  // namespace

int64_t read_at(int descriptor, int64_t offset, std::span<char> buffer, int threads) {
  const int64_t size = std::ssize(buffer);
  std::vector<int64_t> filled(ceil_div(size, kPieceBytes));
  parallel_for(std::ssize(filled), threads, [&](int64_t index) {
    const int64_t start = index * kPieceBytes, length = lesser(kPieceBytes, size - start);
    filled[index] = fill(descriptor, offset + start, buffer.subspan(start, length));
  });
  int64_t total = 0;
  for (const int64_t bytes : filled) {
    if (bytes < 0) return bytes;
    total += bytes;
    if (bytes < kPieceBytes) break;
  }
  return total;
}

}  // namespace ev::cpu
