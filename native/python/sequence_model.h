// A model that answers for one sequence at a time, with no NumPy on the way. chaintag/kernels/sequence.py describes it.
#pragma once

#include <nanobind/stl/vector.h>

#include <optional>

#include "arrays.h"
#include "chain/backward.h"
#include "chain/validity.h"
#include "chain/viterbi.h"
#include "features/states.h"
#include "items.h"
#include "rising.h"

namespace chaintag {

template <class States>
class SequenceModel {
 public:
  using R = typename States::Real;

  // `kept` holds the arrays that `states` points into.
  SequenceModel(Names& names, nb::tuple labels, In<R> edges, States states, std::shared_ptr<void> kept)
      : names_(names), attributes_(names.size()), labels_(labels), tags_(labels.size()), edges_(edges), states_(states), kept_(kept) {
    if (tags_ == 0) throw std::invalid_argument("a model needs a tag");
    expect_shape(edges, {tags_ + 2, tags_}, "edges");
  }

  nb::bytes emissions(nb::handle sequence) const {
    ItemReader reader(States::kNameEnd);
    const NamedItems& items = reader.read(sequence, -1);
    if (names_.size() != attributes_) throw std::invalid_argument("the model's names have changed");
    nb::bytes out = new_scores(items.size());
    states_.score(items, names_, tags_, data_of(out));
    return out;
  }

  nb::object best(nb::bytes emissions) const {
    const Chain<R> chain = chain_of(emissions);
    std::vector<int64_t> path(chain.time, -1);
    run(chain, [&] {
      R score;
      Viterbi<R>(chain, path.data(), &score).run();
    });
    if (chain.time > 0 && path[0] < 0) return nb::none();
    nb::object tags = result_of(PyList_New(chain.time));
    for (Index t = 0; t < chain.time; ++t) PyList_SET_ITEM(tags.ptr(), t, nb::object(labels_[path[t]]).release().ptr());
    return tags;
  }

  nb::bytes marginals(nb::bytes emissions) const {
    const Chain<R> chain = chain_of(emissions);
    nb::bytes out = new_scores(chain.time);
    R* to = data_of(out);
    std::fill_n(to, chain.time * tags_, R(0));
    run(chain, [&] {
      const Index row = State<R>::row_for(tags_);
      const Buffer<R> state = allocate<R>(chain.time * 2 * row);
      const R one = 1;
      forward(chain, State<R>{state.get(), chain.time, row});
      backward_shared(chain, State<const R>{state.get(), chain.time, row}, &one,
                      Gradients<R>{{to, 0, tags_}, {nullptr, false, chain.time, tags_}, nullptr, nullptr});
    });
    return out;
  }

  double probability(nb::bytes emissions, const std::vector<int64_t>& path) const {
    const Chain<R> chain = chain_of(emissions);
    if (Index(path.size()) != chain.time) throw std::invalid_argument("the path has the wrong length");
    check_tags(chain, path.data());
    double probability = 0;
    run(chain, [&] {
      const Index row = State<R>::row_for(tags_);
      const Buffer<R> state = allocate<R>(chain.time * 2 * row);
      const double score = path_score(chain, 0, path.data());
      if (score != kForbidden<double>) probability = std::exp(score - forward(chain, State<R>{state.get(), chain.time, row})[0]);
    });
    return std::min(probability, 1.0);
  }

 private:
  nb::bytes new_scores(Index length) const {
    return nb::steal<nb::bytes>(result_of(PyBytes_FromStringAndSize(nullptr, length * tags_ * sizeof(R))).release());
  }
  static R* data_of(nb::handle bytes) { return reinterpret_cast<R*>(PyBytes_AS_STRING(bytes.ptr())); }

  Chain<R> chain_of(const nb::bytes& emissions) const {
    const Index length = emissions.size() / (tags_ * sizeof(R));
    const R *transitions = edges_.data(), *start = transitions + tags_ * tags_;
    return {1, length, tags_, {data_of(emissions), 0, tags_}, {transitions, false, length, tags_}, start, start + tags_,
            Steps(1, length, nullptr, nullptr), 1};
  }

  // Runs a pass over a chain that is not empty. A short one keeps the GIL, which could take far longer to get back.
  template <class Pass>
  void run(const Chain<R>& chain, const Pass& pass) const {
    if (chain.time == 0) return;
    std::optional<nb::gil_scoped_release> unlocked;
    if (chain.time * tags_ * (tags_ + 32) > 1000000) unlocked.emplace();
    check_scores(chain);
    pass();
  }

  Names& names_;
  Index attributes_;
  nb::tuple labels_;
  Index tags_;
  In<R> edges_;
  States states_;
  std::shared_ptr<void> kept_;
};

template <class States>
auto bind_sequence_model(nb::module_& module, const char* name) {
  using Model = SequenceModel<States>;
  return nb::class_<Model>(module, name)
      .def("emissions", &Model::emissions, nb::arg("sequence").none())
      .def("best", &Model::best)
      .def("marginals", &Model::marginals)
      .def("probability", &Model::probability);
}

inline void bind_sequence_models(nb::module_& module) {
  using Dense = SequenceModel<DenseStates>;
  using Listed = SequenceModel<ListedStates>;
  auto dense = [](Dense* self, Names& names, nb::tuple labels, In<float> edges, In<float> weights) {
    expect_shape(weights, {names.size(), Index(labels.size())}, "weights");
    new (self) Dense(names, labels, edges, {weights.data()}, std::make_shared<In<float>>(weights));
  };
  auto listed = [](Listed* self, Names& names, nb::tuple labels, In<double> edges, In<int64_t> starts, In<int32_t> tags, In<double> weights) {
    expect_shape(starts, {names.size() + 1}, "starts");
    expect_rising(starts, tags.size(), "starts");
    expect_range(tags, 0, Index(labels.size()) - 1, "a tag");
    expect_shape(weights, {Index(tags.size())}, "weights");
    new (self) Listed(names, labels, edges, {starts.data(), tags.data(), weights.data()},
                      std::make_shared<std::tuple<In<int64_t>, In<int32_t>, In<double>>>(starts, tags, weights));
  };
  bind_sequence_model<DenseStates>(module, "DenseModel").def("__init__", dense, nb::keep_alive<1, 2>());
  bind_sequence_model<ListedStates>(module, "ListedModel").def("__init__", listed, nb::keep_alive<1, 2>());
}

}  // namespace chaintag
