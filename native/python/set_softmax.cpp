// The softmax over sets as Python functions. chaintag/kernels/set_softmax.py describes them.
#include "layers/set_softmax.h"

#include <nanobind/stl/pair.h>

#include "arrays.h"

namespace chaintag {
namespace {

TagSets read_sets(const In<float>& scores, const In<int64_t>& bounds, const In<int64_t>& members, const In<float>& bias) {
  const Index tags = bias.size(), parts = size_of(scores, 1);
  expect_shape(scores, {size_of(scores, 0), parts}, "scores");
  expect_shape(bounds, {std::max<Index>(tags, 1) + 1}, "bounds");
  expect_range(bounds, 0, members.size(), "a bound");
  expect_range(members, 0, parts - 1, "a part");
  if (tags == 0) throw std::invalid_argument("there are no tags");
  return {tags, parts, bounds.data(), members.data(), bias.data()};
}

std::pair<Out<int64_t>, Out<float>> best_sets(In<float> scores, In<int64_t> bounds, In<int64_t> members, In<float> bias, float scale) {
  const Index tokens = size_of(scores, 0);
  SetSoftmax softmax(read_sets(scores, bounds, members, bias));
  Out<int64_t> tags = empty<int64_t>({tokens});
  Out<float> probabilities = empty<float>({tokens});
  {
    nb::gil_scoped_release unlocked;
    softmax.best(scores.data(), tokens, scale, tags.data(), probabilities.data());
  }
  return {tags, probabilities};
}

std::pair<double, Out<float>> set_loss(In<float> scores, In<int64_t> bounds, In<int64_t> members, In<float> bias, In<int64_t> gold,
                                       float weight, Writable<float> of_bias) {
  const TagSets sets = read_sets(scores, bounds, members, bias);
  const Index tokens = size_of(scores, 0);
  expect_shape(gold, {tokens}, "gold");
  expect_range(gold, 0, sets.tags - 1, "a gold tag");
  expect_shape(of_bias, {sets.tags}, "the bias's gradient");
  Out<float> of_scores = empty<float>({tokens, sets.parts});
  return {SetSoftmax(sets).gradient(scores.data(), tokens, gold.data(), weight, of_scores.data(), of_bias.data()), of_scores};
}

}  // namespace

void bind_set_softmax(nb::module_& module) {
  module.def("best_sets", &best_sets);
  module.def("set_loss", &set_loss, nb::arg("scores"), nb::arg("bounds"), nb::arg("members"), nb::arg("bias"), nb::arg("gold"),
             nb::arg("weight"), nb::arg("of_bias").noconvert());
}

}  // namespace chaintag
