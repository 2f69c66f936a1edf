// log Z together with the gradient of its sum over the batch, which is all that most training asks of a chain.
#pragma once

#include <atomic>

#include "chain/backward.h"
#include "chain/lanes.h"

namespace chaintag {

// With more tags, or with most lanes empty, a vector of tags does better than a vector of sequences.
template <class R>
bool suits_lanes(const Chain<R>& chain) {
  return chain.tags <= 64 && 2 * chain.batch > kLanes<R> && chain.time < 1 << 24;  // lanes count exponents in 32 bits
}

// Returns false, with only log Z and the emissions' gradient touched, where the lanes give up.
template <class R>
bool partition_in_lanes(const Chain<R>& chain, const Gradients<R>& out, double* log_z) {
  const LaneTables<R> tables(chain);
  const Schedule schedule(chain.steps, chain.batch, kLanes<R>);
  std::vector<Matrix<R>> sums(schedule.shares());
  std::atomic<bool> is_safe{tables.is_start_safe};
  parallel_for(schedule.shares(), chain.useful_threads(), [&](Index share) {
    if (!is_safe) return;
    LaneShare<R> pass(chain, tables, out.emissions, log_z);
    schedule.for_each_group(share, [&](const Group& group) {
      if (is_safe && !pass.run(group)) is_safe = false;
    });
    sums[share] = pass.finish();
  });
  if (is_safe) out.add_transitions(sums, 1);
  return is_safe;
}

// Returns each sequence's log Z, and writes the gradient except for the start and end scores. The transitions
// must be shared.
template <class R>
std::vector<double> partition_with_gradient(const Chain<R>& chain, const Gradients<R>& out) {
  std::vector<double> log_z(chain.batch);
  if (suits_lanes(chain) && partition_in_lanes(chain, out, log_z.data())) return log_z;
  const auto state = allocate<R>(chain.batch * chain.time * 2 * chain.width());
  log_z = forward(chain, State<R>{state.get(), chain.time, chain.width()});
  const std::vector<R> ones(chain.batch, 1);
  backward_shared(chain, State<const R>{state.get(), chain.time, chain.width()}, ones.data(), out);
  return log_z;
}

}  // namespace chaintag
