// The chain kernels as a Python class. chaintag/kernels/chain.py describes its methods.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "chain/decoding.h"
#include "chain/moments.h"
#include "chain/partition.h"
#include "chain/sample.h"
#include "chain/top_k.h"
#include "chain/validity.h"
#include "chain/viterbi.h"
#include "notation.h"

namespace chaintag {
namespace {

using namespace nb::literals;
using Unlocked = nb::gil_scoped_release;

template <class R>
class BoundChain {
 public:
  using Strided = Input<R, nb::ndim<3>>;
  using GradientArrays = std::tuple<Out<R>, std::optional<Out<R>>, Out<R>, Out<R>>;

  BoundChain(Strided emissions, In<R> transitions, In<R> start, In<R> end, In<bool> mask, In<int64_t> paths, int threads)
      : emissions_(emissions), transitions_(transitions), start_(start), end_(end), kept_paths_(paths),
        batch_(emissions.shape(0)), time_(emissions.shape(1)), tags_(emissions.shape(2)),
        paths_(optional_data(paths, {batch_, time_}, "tags")),
        chain_{batch_, time_, tags_, {emissions.data(), emissions.stride(0), emissions.stride(1)},
               pairs(transitions, "transitions"), optional_data(start, {tags_}, "start"), optional_data(end, {tags_}, "end"),
               Steps(batch_, time_, optional_data(mask, {batch_, time_}, "mask"), paths_), threads} {
    if (tags_ == 0 || time_ > INT32_MAX) throw std::invalid_argument("emissions has the wrong shape");
    if (emissions.size() > 0 && tags_ > 1 && emissions.stride(2) != 1)
      throw std::invalid_argument("each position's emissions must be contiguous");
    if (paths_) check_tags(chain_, paths_);
  }

  std::tuple<Out<R>, Out<R>> forward(bool strict) const {
    Out<R> values = empty<R>({batch_}), state = empty<R>(state_shape());
    Unlocked unlocked;
    const std::vector<double> log_z = chaintag::forward(chain_, State<R>{state.data(), time_, chain_.width()});
    for (Index b = 0; b < batch_; ++b) values.data()[b] = R(paths_ ? log_prob(b, log_z[b], strict) : log_z[b]);
    return {std::move(values), std::move(state)};
  }

  std::tuple<Out<R>, GradientArrays> likelihood(bool strict) const {
    if (!paths_ || chain_.transitions.pairwise) throw std::invalid_argument("the likelihood needs tags and shared transitions");
    Out<R> value = empty<R>({});
    auto [arrays, out] = gradients(2);
    Unlocked unlocked;
    const std::vector<double> log_z = partition_with_gradient(chain_, out);
    double total = 0;
    for (Index b = 0; b < batch_; ++b) total += log_prob(b, log_z[b], strict);
    *value.data() = R(total);
    out.add_paths(chain_, paths_, std::vector<R>(batch_, -1).data());
    out.copy_edges(chain_);
    return {std::move(value), std::move(arrays)};
  }

  GradientArrays backward(In<R> state, In<R> weights, int pair_rank) const {
    expect_shape(weights, {batch_}, "weights");
    const State<const R> saved = read_state(state);
    auto [arrays, out] = gradients(pair_rank);
    Unlocked unlocked;
    std::vector<R> signed_weights(weights.data(), weights.data() + batch_);
    if (paths_)
      for (R& weight : signed_weights) weight = -weight;
    if (chain_.transitions.pairwise || out.transitions.pairwise)
      backward_general<R>(chain_, saved, nullptr, signed_weights.data(), out, nullptr);
    else backward_shared(chain_, saved, signed_weights.data(), out);
    if (paths_) out.add_paths(chain_, paths_, weights.data());
    out.copy_edges(chain_);
    return std::move(arrays);
  }

  Out<R> expectation(In<R> state, In<R> tag_costs, In<R> pair_costs) const {
    Out<R> values = full<R>({batch_}, 0);
    Unlocked unlocked;
    expect(chain_, read_state(state), read_cost(tag_costs, pair_costs), values.data());
    return values;
  }

  std::tuple<Out<R>, GradientArrays> covariances(In<R> state, In<R> tag_costs, In<R> pair_costs, In<R> weights) const {
    expect_shape(weights, {batch_}, "weights");
    const Cost<R> cost = read_cost(tag_costs, pair_costs);
    Out<R> values = full<R>({batch_}, 0);
    auto [arrays, out] = gradients(int(transitions_.ndim()));
    Unlocked unlocked;
    backward_general(chain_, read_state(state), &cost, weights.data(), out, values.data());
    out.copy_edges(chain_);
    return {std::move(values), std::move(arrays)};
  }

  std::tuple<Out<int64_t>, Out<R>> best() const {
    Out<int64_t> paths = full<int64_t>({batch_, time_}, -1);
    Out<R> scores = full<R>({batch_}, 0);
    Unlocked unlocked;
    check_scores(chain_);
    Viterbi<R>(chain_, paths.data(), scores.data()).run();
    return {std::move(paths), std::move(scores)};
  }

  std::tuple<Out<int64_t>, Out<R>> top_k(Index k) const {
    if (k < 1 || k > INT32_MAX / tags_) throw std::invalid_argument("k is out of range");
    Out<int64_t> paths = full<int64_t>({batch_, k, time_}, -1);
    Out<R> scores = full<R>({batch_, k}, kForbidden<R>);
    Unlocked unlocked;
    check_scores(chain_);
    chaintag::top_k(chain_, k, paths.data(), scores.data());
    return {std::move(paths), std::move(scores)};
  }

  Out<int64_t> sample(In<R> state, In<R> uniforms) const {
    const Shape shape{batch_, uniforms.ndim() == 3 ? Index(uniforms.shape(1)) : 0, time_};
    expect_shape(uniforms, shape, "uniforms");
    Out<int64_t> paths = full<int64_t>(shape, -1);
    Unlocked unlocked;
    check_scores(chain_);
    chaintag::sample(chain_, read_state(state), shape[1], uniforms.data(), paths.data());
    return paths;
  }

  Out<R> log_alphas(In<R> state) const {
    const State<const R> saved = read_state(state);
    Out<R> logs = full<R>({batch_, time_, tags_}, kForbidden<R>);
    Unlocked unlocked;
    chain_.for_each_sequence([&](Index b) {
      const Matrix<R> rows = chaintag::log_alphas(chain_, saved, b);
      for (Index s = 0; s < chain_.steps.length(b); ++s) std::copy_n(rows[s], tags_, logs.data() + (b * time_ + chain_.steps.at(b, s)) * tags_);
    });
    return logs;
  }

  std::tuple<Out<float>, Out<float>> confidences(In<R> state, In<R> marginals, In<int64_t> paths, In<int64_t> roles, int mark_side) const {
    expect_shape(marginals, {batch_, time_, tags_}, "marginals");
    expect_shape(paths, {batch_, time_}, "paths");
    expect_range(paths, 0, tags_ - 1, "a tag");
    expect_shape(roles, {tags_, size_of(roles, 1)}, "roles");
    Confidences<R> kernel(chain_, read_state(state), {marginals.data(), time_ * tags_, tags_}, read_notation(roles, mark_side));
    Out<float> tokens = full<float>({batch_, time_}, 0), factors = full<float>({batch_, time_}, 1);
    Unlocked unlocked;
    [[maybe_unused]] FlushSubnormals flush;
    for (Index b = 0; b < batch_; ++b) kernel.of(b, paths.data() + b * time_, tokens.data() + b * time_, factors.data() + b * time_);
    return {std::move(tokens), std::move(factors)};
  }

 private:
  double log_prob(Index b, double log_z, bool strict) const {
    const double score = path_score(chain_, b, paths_ + b * time_);
    if (score != kForbidden<double>) return score - log_z;
    if (strict) refuse_if_forbidden(chain_, b, paths_ + b * time_);
    return score;
  }

  Shape state_shape() const { return {batch_, time_, 2, State<R>::row_for(tags_)}; }

  Shape pair_shape(bool pairwise) const {
    return pairwise ? Shape{batch_, std::max<Index>(time_ - 1, 0), tags_, tags_} : Shape{tags_, tags_};
  }

  PairArray<const R> pairs(const In<R>& array, const char* name) const {
    const bool pairwise = array.is_valid() && array.ndim() == 4;
    return {optional_data(array, pair_shape(pairwise), name), pairwise, time_, tags_};
  }

  State<const R> read_state(const In<R>& state) const {
    expect_shape(state, state_shape(), "state");
    return {state.data(), time_, chain_.width()};
  }

  Cost<R> read_cost(const In<R>& tag_costs, const In<R>& pair_costs) const {
    expect_shape(tag_costs, {batch_, time_, tags_}, "tag costs");
    return {{tag_costs.data(), time_ * tags_, tags_}, pairs(pair_costs, "pair costs")};
  }

  std::pair<GradientArrays, Gradients<R>> gradients(int pair_rank) const {
    // Time-major emissions get a time-major gradient, which PyTorch then has no need to copy.
    const bool time_major = chain_.emissions.time_stride > chain_.emissions.batch_stride;
    const int64_t strides[] = {time_major ? tags_ : time_ * tags_, time_major ? batch_ * tags_ : tags_, 1};
    Out<R> emissions = empty<R>({batch_, time_, tags_}, strides), start = full<R>({tags_}, 0), end = full<R>({tags_}, 0);
    if (chain_.steps.total() < batch_ * time_) std::fill_n(emissions.data(), emissions.size(), R(0));
    std::optional<Out<R>> transitions;
    if (pair_rank) transitions = full<R>(pair_shape(pair_rank == 4), 0);
    const Gradients<R> out{{emissions.data(), strides[0], strides[1]},
                           {transitions ? transitions->data() : nullptr, pair_rank == 4, time_, tags_},
                           start.data(), end.data()};
    return {{emissions, transitions, start, end}, out};
  }

  // These keep the arrays alive.
  Strided emissions_;
  In<R> transitions_, start_, end_;
  In<int64_t> kept_paths_;

  Index batch_, time_, tags_;
  const int64_t* paths_;
  Chain<R> chain_;
};

using AnswerArrays = std::tuple<Out<int64_t>, Out<float>, Out<float>>;

std::optional<AnswerArrays> decode(In<float> emissions, const std::vector<Index>& lengths, In<float> transitions, In<float> start,
                                   In<float> end, float scale, In<int64_t> roles, int mark_side, int threads) {
  const Notation notation = read_notation(roles, mark_side);
  const Index tags = notation.tags, tokens = size_of(emissions, 0);
  if (std::any_of(lengths.begin(), lengths.end(), [&](Index length) { return length < 0 || length > std::min<Index>(tokens, INT32_MAX); }))
    throw std::invalid_argument("a length is out of range");
  expect_shape(emissions, {std::accumulate(lengths.begin(), lengths.end(), Index(0)), tags}, "emissions");
  const Decoder decoder(optional_data(transitions, {tags, tags}, "transitions"), optional_data(start, {tags}, "start"),
                        optional_data(end, {tags}, "end"), scale, notation);
  AnswerArrays arrays{empty<int64_t>({tokens}), empty<float>({tokens}), empty<float>({tokens})};
  const Answer answer{std::get<0>(arrays).data(), std::get<1>(arrays).data(), std::get<2>(arrays).data()};
  if (Unlocked unlocked; decoder.run(emissions.data(), lengths, answer, threads)) return arrays;
  return std::nullopt;
}

template <class R>
void bind(nb::module_& module, const char* name) {
  using Bound = BoundChain<R>;
  nb::class_<Bound>(module, name)
      .def(nb::init<typename Bound::Strided, In<R>, In<R>, In<R>, In<bool>, In<int64_t>, int>(), "emissions"_a,
           "transitions"_a, "start"_a.none(), "end"_a.none(), "mask"_a.none(), "tags"_a.none(), "threads"_a)
      .def("forward", &Bound::forward)
      .def("likelihood", &Bound::likelihood)
      .def("backward", &Bound::backward)
      .def("expectation", &Bound::expectation, "state"_a, "tag_costs"_a, "pair_costs"_a.none())
      .def("covariances", &Bound::covariances, "state"_a, "tag_costs"_a, "pair_costs"_a.none(), "weights"_a)
      .def("log_alphas", &Bound::log_alphas)
      .def("confidences", &Bound::confidences)
      .def("best", &Bound::best)
      .def("top_k", &Bound::top_k)
      .def("sample", &Bound::sample);
}

}  // namespace

void bind_chain(nb::module_& module) {
  // A model's scores can be invalid too, so this is the error that the commands report without a traceback.
  nb::register_exception_translator([](const std::exception_ptr& thrown, void*) {
    try {
      std::rethrow_exception(thrown);
    } catch (const InvalidScores& error) {
      PyErr_SetString(nb::module_::import_("chaintag.errors").attr("InvalidScoresError").ptr(), error.what());
    }
  });
  bind<float>(module, "Chain32");
  bind<double>(module, "Chain64");
  module.def("decode", &decode);
}

}  // namespace chaintag
