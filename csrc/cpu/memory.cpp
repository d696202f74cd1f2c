#include "cpu/memory.h"

#include <sys/mman.h>

#include <new>
#include <utility>

namespace ev::cpu {

void prefer_huge_pages([[maybe_unused]] void* data, [[maybe_unused]] int64_t bytes) {
#if defined(MADV_HUGEPAGE)
  constexpr uintptr_t kHugePage = 2 << 20;
  if (bytes < 2 * static_cast<int64_t>(kHugePage)) return;
  const uintptr_t address = reinterpret_cast<uintptr_t>(data);
  const uintptr_t begin = (address + kHugePage - 1) & -kHugePage;
  madvise(reinterpret_cast<void*>(begin), ((address + bytes) & -kHugePage) - begin, MADV_HUGEPAGE);
#endif
}

Scratch::Buffer& Scratch::kept() {
  thread_local Buffer buffer;
  return buffer;
}

Scratch::Scratch(int64_t bytes) {
  if (bytes == 0) return;
  buffer_ = std::exchange(kept(), {});
  if (buffer_.bytes >= bytes) return;
  buffer_.memory.reset();
  buffer_.bytes = ceil_div(bytes, 64) * 64;
  buffer_.memory.reset(std::aligned_alloc(64, buffer_.bytes));
  if (!buffer_.memory) throw std::bad_alloc();
  prefer_huge_pages(buffer_.memory.get(), bytes);
}

Scratch::~Scratch() {
  constexpr int64_t kMostKept = 64 << 20;
  if (buffer_.bytes > kept().bytes && buffer_.bytes <= kMostKept) kept() = std::move(buffer_);
}

}  // namespace ev::cpu
