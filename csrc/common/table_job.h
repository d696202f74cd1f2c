#pragma once

namespace ev {

// A job that is called once for each (row, column), in any order. It says what a call costs a CPU.
template <class Job>
concept TableJob = requires(Job job) {
  job.rows();
  job.columns();
  Job::kNanoseconds;
};

}  // namespace ev
