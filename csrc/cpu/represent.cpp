#include "cpu/represent.h"

#include <stdexcept>

#include "cpu/memory.h"
#include "cpu/normalize.h"
#include "cpu/threads.h"

namespace ev::cpu {
namespace {

void represent_window(const Kernels& kernels, const WindowEvents& events, Output out, int threads) {
  if (events.count() > kMaxWindowEvents) {
    throw std::invalid_argument("a window may hold at most 2^31 - 1 events");
  }
  if (!kernels.shape.normalize) return accumulate(kernels, events, out, threads);
  // A 16-bit output is rounded once, after normalising.
  const int64_t cells = kernels.output_cells();
  const bool narrow = size_of(out.type) < 4;
  const Scratch scratch(narrow ? cells * sizeof(float) : 0);
  const Output grid = narrow ? Output{scratch.data(), DType::kFloat} : out;
  accumulate(kernels, events, grid, threads);
  normalize(grid, cells, kernels.shape.as_dsec, threads);
  if (narrow) store(scratch.data<float>(), cells, out);
}

// Returns false, with its output unfinished, if a guess about the times proved wrong.
bool represent_sample(const Kernels& kernels, const Request& request, int64_t sample,
                      bool may_guess, int threads) {
  const EventColumns columns = request.samples[sample];
  const TimeIndex index(columns.t, may_guess, threads);
  const int64_t cells = kernels.output_cells(), first_row = sample * request.windows;
  const auto window = [&](int64_t number) {
    return window_of(request, first_row + number, index, kernels.shape.closed_window);
  };
  const auto cost = [&](int64_t number) {
    const int64_t events = index.events_of(index.candidates(window(number))).size();
    return accumulation_cost(events, cells * size_of(request.out.type));
  };
  parallel_jobs(request.windows, threads, cost, [&](int64_t number, int own_threads) {
    if (index.is_refuted()) return;
    const WindowEvents events(columns, index, window(number), kernels.shape);
    represent_window(kernels, events, request.out.at((first_row + number) * cells), own_threads);
  });
  return index.confirm(threads);
}

}  // namespace

void represent_with(const Kernels& kernels, const Request& request, int threads) {
  request.check();
  const int64_t sample_bytes = request.windows * kernels.output_cells() * size_of(request.out.type);
  prefer_huge_pages(request.out.data, request.samples.count * sample_bytes);
  const auto cost = [&](int64_t sample) {
    return accumulation_cost(request.samples[sample].length(), sample_bytes);
  };
  parallel_jobs(request.samples.count, threads, cost, [&](int64_t sample, int own_threads) {
    if (represent_sample(kernels, request, sample, true, own_threads)) return;
    represent_sample(kernels, request, sample, false, own_threads);
  });
}

}  // namespace ev::cpu
