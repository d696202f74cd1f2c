// Table jobs, with a thread to an element.
#include "arithmetic/sliding.h"
#include "arithmetic/traces.h"
#include "cuda/launch.cuh"

namespace ev::gpu {
namespace {

template <class Job>
struct PerElement {
  Job job;

  EV_DEVICE void operator()() const {
    int64_t row = thread_in_grid();
    const int64_t column = peel(row, job.columns());
    if (row < job.rows()) job(row, column);
  }
};

}  // namespace

template <TableJob Job>
void run(const Job& job, const Queue& queue) {
  launch(queue, ceil_div(job.rows() * job.columns(), kBlock), PerElement<Job>{job});
}

template void run(const AgeNewest&, const Queue&);
template void run(const CountCells&, const Queue&);
template void run(const FindKept&, const Queue&);
template void run(const FadeTraces&, const Queue&);
template void run(const SlideTemplates&, const Queue&);

}  // namespace ev::gpu
