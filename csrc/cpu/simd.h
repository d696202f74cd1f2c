// Run-time choice of vector instructions.
//
// A loop is written once, as a lambda, and inlined into one function per instruction set. Nothing
// else is compiled for the wider sets, so none of their instructions can reach an older CPU.
#pragma once

#include <string>
#include <vector>

#if defined(__x86_64__)
#define EV_X86 1
#define EV_AVX2 __attribute__((target("avx2,fma,bmi2,popcnt")))
#define EV_AVX512_FEATURES "avx512f,avx512bw,avx512dq,avx512vl,avx2,fma,bmi2,popcnt"
#if defined(__clang__)
#define EV_AVX512 __attribute__((target(EV_AVX512_FEATURES), min_vector_width(512)))
#else
#define EV_AVX512 __attribute__((target(EV_AVX512_FEATURES ",prefer-vector-width=512")))
#endif
#endif

namespace ev::cpu {

enum class Simd { kBaseline, kAvx2, kAvx512 };

Simd simd_in_use();
std::string simd_name();
std::vector<std::string> supported_simd_names();
void use_simd(const std::string& name);

// Passed to a loop that wants to know its register width.
template <int kWidth>
struct Registers {
  static constexpr int kBytes = kWidth;
};

namespace detail {

template <class Loop>
__attribute__((flatten, noinline)) auto run_baseline(Loop& loop) {
  return loop(Registers<16>{});
}

#if EV_X86
template <class Loop>
EV_AVX2 __attribute__((flatten, noinline)) auto run_avx2(Loop& loop) {
  return loop(Registers<32>{});
}

template <class Loop>
EV_AVX512 __attribute__((flatten, noinline)) auto run_avx512(Loop& loop) {
  return loop(Registers<64>{});
}
#endif

}  // namespace detail

template <class Loop>
auto vectorised(Loop loop) {
#if EV_X86
  if (simd_in_use() == Simd::kAvx512) return detail::run_avx512(loop);
  if (simd_in_use() == Simd::kAvx2) return detail::run_avx2(loop);
#endif
  return detail::run_baseline(loop);
}

}  // namespace ev::cpu
