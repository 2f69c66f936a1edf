// The negative log-likelihood of a tagged corpus, given its tokens' scores.
#pragma once

#include "chain/partition.h"
#include "chain/paths.h"

namespace chaintag {

// Groups of padded sequences, one after another. A token, or a place of padding, has a row.
struct PaddedCorpus {
  Index groups, tags;
  const int64_t* shapes;  // [groups, 2]: the batch and the time
  const int64_t* gold;    // [rows], with kSkip for padding
};

// What the rounding of exp(transitions) has added to log Z, given how often each pair is expected. It repeats at
// every token, so it would outweigh all other rounding, and hide the last gains of a line search.
inline double transitions_rounding(const Chain<float>& chain, const float* expected) {
  const Tables<float> tables(chain);
  const Matrix<float> weights = tables.weights();
  double added = 0;
  for (Index i = 0, k = 0; i < chain.tags; ++i)
    for (Index j = 0; j < chain.tags; ++j, ++k)
      if (expected[k] > 0.01f && weights[i][j] > 1e-30f)
        added += expected[k] * (std::log(double(weights[i][j])) + tables.shift - chain.transitions.data[k]);
  return added;
}

// Returns the loss, and turns scores [rows, tags] into its gradient. edges: [tags + 2, tags], the transitions, start
// and end. The transitions' gradient is added to `by_pair`.
inline double corpus_loss(const PaddedCorpus& corpus, const float* edges, float* scores, double* by_pair, int threads) {
  const Index tags = corpus.tags, pairs = tags * tags;
  std::vector<Index> firsts{0};
  for (Index g = 0; g < corpus.groups; ++g) firsts.push_back(firsts[g] + corpus.shapes[2 * g] * corpus.shapes[2 * g + 1]);
  std::vector<double> losses(corpus.groups);
  std::vector<float> sums(corpus.groups * pairs);
  parallel_for(corpus.groups, threads, [&](Index task) {
    const Index g = corpus.groups - 1 - task;  // the longest sequences first, which may take the longest
    const Index batch = corpus.shapes[2 * g], time = corpus.shapes[2 * g + 1], size = batch * time * tags;
    float* gradient = scores + firsts[g] * tags;
    const int64_t* gold = corpus.gold + firsts[g];
    const Buffer<float> emissions = allocate<float>(size);
    std::copy_n(gradient, size, emissions.get());
    std::fill_n(gradient, size, 0.0f);
    const Chain<float> chain{batch, time, tags, {emissions.get(), time * tags, tags}, {edges, false, time, tags},
                             edges + pairs, edges + pairs + tags, Steps(batch, time, nullptr, gold), 1};
    check_tags(chain, gold);
    const Gradients<float> out{{gradient, time * tags, tags}, {&sums[g * pairs], false, time, tags}, nullptr, nullptr};
    const std::vector<double> log_z = partition_with_gradient(chain, out);
    double loss = -transitions_rounding(chain, out.transitions.data);
    out.add_paths(chain, gold, std::vector<float>(batch, -1).data());
    for (Index b = 0; b < batch; ++b) loss += log_z[b] - path_score(chain, b, gold + b * time);
    losses[g] = loss;
  });
  for (Index g = 0; g < corpus.groups; ++g)
    for (Index k = 0; k < pairs; ++k) by_pair[k] += sums[g * pairs + k];
  return std::accumulate(losses.begin(), losses.end(), 0.0);
}

}  // namespace chaintag
