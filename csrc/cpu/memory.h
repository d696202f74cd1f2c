// Working memory for the CPU loops.
#pragma once

#include <cstdlib>
#include <memory>

#include "common/portable.h"

namespace ev::cpu {

// Asks for huge pages under a large buffer. Faulting it in by 4 kB costs more than most kernels.
void prefer_huge_pages(void* data, int64_t bytes);

// Starts fetching, into the second-level cache, a line that need not exist.
inline void fetch_ahead(const void* base, int64_t bytes) {
  __builtin_prefetch(reinterpret_cast<void*>(reinterpret_cast<uintptr_t>(base) + bytes), 0, 2);
  asm volatile("");  // or GCC drops a function that only prefetches
}

// Uninitialised, cache-line-aligned memory. Each thread keeps its last buffer, up to a limit, since
// fresh pages cost more than the work done in them.
class Scratch {
 public:
  explicit Scratch(int64_t bytes);
  Scratch(const Scratch&) = delete;
  ~Scratch();

  template <class T = char>
  T* data() const {
    return static_cast<T*>(buffer_.memory.get());
  }

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };
  struct Buffer {
    std::unique_ptr<void, Free> memory;
    int64_t bytes = 0;
  };

  static Buffer& kept();

  Buffer buffer_;
};

}  // namespace ev::cpu
