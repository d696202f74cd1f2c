// Any representation, for every sample and window of a request.
#pragma once

#include "arithmetic/tore.h"
#include "common/request.h"
#include "cpu/accumulate.h"

namespace ev::cpu {

inline Window window_of(const Request& request, int64_t row, const TimeIndex& index, bool closed) {
  return request.infers_window(row) ? index.inferred_window(closed)
                                    : Window::half_open(request.starts[row], request.ends[row]);
}

void represent(const Tore& options, const Request& request, int threads);

void represent_with(const Kernels& kernels, const Request& request, int threads);

template <class Options>
void represent(const Options& options, const Request& request, int threads) {
  const auto run = [&](const Kernel* direct) {
    const BufferedKernelOf<Options, typename Options::Single> single(options, request.sensor);
    const BufferedKernelOf<Options, typename Options::Double> wide(options, request.sensor);
    represent_with({Shape::of(options), request.sensor, direct, single, wide}, request, threads);
  };
  visit_dtype(request.out.type, [&](auto zero) {
    using Direct = typename Options::template Direct<decltype(zero)>;
    if constexpr (std::is_void_v<Direct>) {
      run(nullptr);
    } else {
      const KernelOf<Options, Direct> direct(options, request.sensor);
      run(&direct);
    }
  });
}

}  // namespace ev::cpu
