// The affinity ops' small steps, with a thread to a pixel.
#include "cuda/launch.cuh"

namespace ev::gpu {
namespace {

template <class Job>
struct PerPixel {
  Job job;

  EV_DEVICE void operator()() const {
    int64_t n = thread_in_grid();
    const int64_t x = peel(n, job.own.width), y = peel(n, job.own.height);
    if (n >= job.own.samples) return;
    if (job.own.is_interior(y, x)) {
      for_interior(job)(n, y, x);
    } else {
      job(n, y, x);
    }
  }
};

}  // namespace

template <PerPixelJob Job>
void run(const Job& job, const Queue& queue) {
  launch(queue, ceil_div(job.own.samples * job.own.pixels(), kBlock), PerPixel<Job>{job});
}

#define EV_INSTANTIATE(Job)                           \
  template void run(const Job<float>&, const Queue&); \
  template void run(const Job<double>&, const Queue&)

EV_INSTANTIATE(InverseNorms);
EV_INSTANTIATE(GraphCosines);
EV_INSTANTIATE(GraphWeights);
EV_INSTANTIATE(LossTerms);
EV_INSTANTIATE(LossWeights);

}  // namespace ev::gpu
