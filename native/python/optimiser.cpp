// The optimiser as a Python class. chaintag/kernels/optimiser.py describes it.
#include <nanobind/stl/array.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "arrays.h"
#include "training/adamw.h"

namespace chaintag {
namespace {

// The weights, the gradient, both moments and the average.
using ParameterArrays = std::array<Writable<float>, 5>;
// Each parameter's multiples of the learning rate and of the weight decay.
using Paces = std::vector<std::pair<double, double>>;

std::vector<Parameter> read_parameters(const std::vector<ParameterArrays>& arrays, const std::vector<bool>& are_tables, const Paces& paces) {
  if (arrays.size() != are_tables.size()) throw std::invalid_argument("each parameter must say whether it is a table");
  std::vector<Parameter> parameters;
  for (const ParameterArrays& of : arrays) {
    for (const Writable<float>& array : of)
      if (array.size() != of[0].size() || array.ndim() == 0) throw std::invalid_argument("a parameter's arrays differ in size");
    const Index rows = of[0].shape(0);
    const auto [rate, decay] = paces.at(parameters.size());
    parameters.push_back({of[0].data(), of[1].data(), of[2].data(), of[3].data(), of[4].data(), rows,
                          rows ? Index(of[0].size()) / rows : 0, are_tables[parameters.size()], rate, decay});
  }
  return parameters;
}

class BoundAdamW {
 public:
  BoundAdamW(std::vector<ParameterArrays> arrays, std::vector<bool> are_tables, const Paces& paces)
      : arrays_(std::move(arrays)), are_tables_(std::move(are_tables)), optimiser_(read_parameters(arrays_, are_tables_, paces)) {}

  void touch(size_t parameter, In<int64_t> rows) {
    if (!are_tables_.at(parameter)) throw std::invalid_argument("the parameter is no table");
    expect_range(rows, 0, Index(arrays_[parameter][0].shape(0)) - 1, "a row");
    optimiser_.touch(parameter, rows.data(), rows.size());
  }

  void step(int64_t number, double rate, double weight_decay, double clip, double averaging, int threads) {
    nb::gil_scoped_release unlocked;
    optimiser_.step({number, rate, weight_decay, clip, averaging}, threads);
  }

  void settle(int threads) {
    nb::gil_scoped_release unlocked;
    optimiser_.settle(threads);
  }

 private:
  std::vector<ParameterArrays> arrays_;
  std::vector<bool> are_tables_;
  AdamW optimiser_;
};

}  // namespace

void bind_optimiser(nb::module_& module) {
  nb::class_<BoundAdamW>(module, "AdamW")
      .def(nb::init<std::vector<ParameterArrays>, std::vector<bool>, const Paces&>(), nb::arg("arrays").noconvert(), nb::arg("are_tables"),
           nb::arg("paces"))
      .def("touch", &BoundAdamW::touch)
      .def("step", &BoundAdamW::step)
      .def("settle", &BoundAdamW::settle);
}

}  // namespace chaintag
