#include "cpu/simd.h"

#include <algorithm>
#include <atomic>
#include <stdexcept>

namespace ev::cpu {
namespace {

constexpr const char* kNames[] = {"baseline", "avx2", "avx512"};

Simd widest_supported() {
#if EV_X86
  __builtin_cpu_init();
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                    __builtin_cpu_supports("bmi2");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
  if (avx2) return avx512 ? Simd::kAvx512 : Simd::kAvx2;
#endif
  return Simd::kBaseline;
}

std::atomic<Simd> in_use{widest_supported()};

}  // namespace

Simd simd_in_use() { return in_use.load(std::memory_order_relaxed); }

std::string simd_name() { return kNames[static_cast<int>(simd_in_use())]; }

std::vector<std::string> supported_simd_names() {
  return {kNames, kNames + static_cast<int>(widest_supported()) + 1};
}

void use_simd(const std::string& name) {
  const auto names = supported_simd_names();
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) {
    throw std::invalid_argument("this CPU has no vector path '" + name + "'; its widest is '" +
                                names.back() + "'");
  }
  in_use = static_cast<Simd>(found - names.begin());
}

}  // namespace ev::cpu
