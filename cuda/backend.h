// What the bindings see of the CUDA back end. Plain C++, so that they need no nvcc.
#pragma once

#include <array>
#include <functional>
#include <vector>

#include "arithmetic/affinity.h"
#include "arithmetic/correlation_map.h"
#include "arithmetic/divergence.h"
#include "arithmetic/live_surface.h"
#include "arithmetic/neighbourhood.h"
#include "arithmetic/patches.h"
#include "arithmetic/scatter.h"
#include "arithmetic/tore.h"
#include "common/event_job.h"
#include "common/request.h"
#include "common/table_job.h"

namespace ev::gpu {

// Where work is queued. Only `first_faults` waits for it.
struct Queue {
  void* stream;
  bool deterministic;
  // Device memory from the caller's library, which frees it in stream order after the call.
  std::function<char*(int64_t bytes)> allocate;
};

// Makes a device current while it lives.
class DeviceGuard {
 public:
  explicit DeviceGuard(int device);
  DeviceGuard(const DeviceGuard&) = delete;
  ~DeviceGuard();

 private:
  int device_, previous_;
};

// Compute capabilities times ten, such as 90.
std::vector<int> architectures();

// For x, y, t and p, the index of the first invalid value, or the length if there is none.
std::array<int64_t, 4> first_faults(const EventColumns& events, Sensor sensor, const Queue& queue);

template <class Options>
void represent(const Options& options, const Request& request, const Queue& queue);
void represent(const Tore& options, const Request& request, const Queue& queue);

void run(const NeighbourDots& job, const Queue& queue);
void run(const NeighbourSum& job, const Queue& queue);
void run(const SumOverChannels& job, const Queue& queue);
void run(const SumOverPixels& job, const Queue& queue);
void run(const OuterProduct& job, const Queue& queue);
void run(const ExtractPatches& job, const Queue& queue);
void run(const PatchImageGradient& job, const Queue& queue);
void run(const PatchCentreGradient& job, const Queue& queue);
void run(const DivergenceJob& job, const Queue& queue);
void run(const ScatterValues& job, const Queue& queue);
void run(const GatherValues& job, const Queue& queue);
void run(const KeepNewest& job, const Queue& queue);

template <PerEventJob Job>
void run(const Job& job, const Queue& queue);

template <TableJob Job>
void run(const Job& job, const Queue& queue);

template <PerPixelJob Job>
void run(const Job& job, const Queue& queue);

}  // namespace ev::gpu
