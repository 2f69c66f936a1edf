// The kernels of feature-based models. chaintag/kernels/sparse.py describes them.
#include <nanobind/stl/tuple.h>

#include "arrays.h"
#include "features/online.h"
#include "items.h"

namespace chaintag {
namespace {

using Unlocked = nb::gil_scoped_release;
template <class T>
using InOut = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

template <class T>
Out<T> to_array(std::vector<T>&& values) {
  auto* kept = new std::vector<T>(std::move(values));
  kept->reserve(1);  // an array's data must not be null
  nb::capsule owner(kept, [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  return Out<T>(kept->data(), {kept->size()}, owner);
}

template <class T>
void expect_rising(const In<T>& array, Index last, const char* name) {
  const T *first = array.data(), *end = first + array.size();
  if (first == end || *first != 0 || end[-1] != last || !std::is_sorted(first, end))
    throw std::invalid_argument(std::string(name) + " must rise from 0 to the number of entries");
}

// A sparse matrix whose arrays are checked once, so that each product need not check them.
class BoundSparse {
 public:
  BoundSparse(In<int64_t> starts, In<int32_t> columns, In<float> values, Index width)
      : starts_(starts), columns_(columns), values_(values),
        sparse_{Index(starts.size()) - 1, width, starts.data(), columns.data(), values.size() ? values.data() : nullptr} {
    if (values.size()) expect_shape(values, {Index(columns.size())}, "values");
    expect_rising(starts, columns.size(), "starts");
    expect_range(columns, 0, width - 1, "a column");
  }

  Out<float> times(In<float> dense, int threads) const {
    const Index count = size_of(dense, 1);
    expect_shape(dense, {sparse_.width, count}, "the dense factor");
    Out<float> out = empty<float>({sparse_.rows, count});
    Unlocked unlocked;
    sparse_.times(dense.data(), count, out.data(), threads);
    return out;
  }

  // The transpose, by counting sort. Row i becomes column places[i].
  std::tuple<Out<int64_t>, Out<int32_t>, Out<float>> transposed(In<int32_t> places, bool keep_zeros) const {
    expect_shape(places, {sparse_.rows}, "places");
    auto for_each_entry = [&](auto visit) {
      for (Index row = 0; row < sparse_.rows; ++row)
        for (Index k = sparse_.starts[row]; k < sparse_.starts[row + 1]; ++k)
          if (keep_zeros || sparse_.value(k) != 0) visit(row, k);
    };
    Out<int64_t> starts = full<int64_t>({sparse_.width + 1}, 0);
    bool ones = true;
    for_each_entry([&](Index, Index k) { ++starts.data()[sparse_.columns[k] + 1], ones &= sparse_.value(k) == 1; });
    std::partial_sum(starts.data(), starts.data() + starts.size(), starts.data());
    std::vector<int64_t> next(starts.data(), starts.data() + starts.size());
    Out<int32_t> columns = empty<int32_t>({next.back()});
    Out<float> values = empty<float>({ones ? 0 : next.back()});
    for_each_entry([&](Index row, Index k) {
      const Index to = next[sparse_.columns[k]]++;
      columns.data()[to] = places.data()[row];
      if (!ones) values.data()[to] = sparse_.values[k];
    });
    return {starts, columns, values};
  }

  const Sparse& sparse() const { return sparse_; }

 private:
  In<int64_t> starts_;
  In<int32_t> columns_;
  In<float> values_;
  Sparse sparse_;
};

class BoundOnline {
 public:
  BoundOnline(const BoundSparse& items, In<int64_t> bounds, In<int64_t> gold, In<float> active, In<float> penalties)
      : items_(items), bounds_(bounds), gold_(gold), active_(active), penalties_(penalties), tags_(size_of(active, 1)) {
    expect_rising(bounds, items.sparse().rows, "bounds");
    expect_shape(gold, {items.sparse().rows}, "gold");
    expect_range(gold, 0, tags_ - 1, "a tag");
    expect_shape(active, shape(), "active");
    expect_shape(penalties, {tags_ + 2, tags_}, "penalties");
  }

  double descend(InOut<float> weights, In<int64_t> order, double lambda, double step) const {
    const OnlineModel online = model(weights, order);
    Unlocked unlocked;
    return chaintag::descend(online, order.data(), order.size(), lambda, step);
  }

  double correct(InOut<float> weights, InOut<double> extra, In<int64_t> order, int rule, double strength,
                 bool error_sensitive, double step) const {
    expect_shape(extra, shape(), "extra");
    if (rule < 0 || rule > Correction::kArow) throw std::invalid_argument("unknown rule");
    const OnlineModel online = model(weights, order);
    Unlocked unlocked;
    return chaintag::correct(online, order.data(), order.size(), {Correction::Rule(rule), strength, error_sensitive, extra.data()}, step);
  }

 private:
  Shape shape() const { return {items_.sparse().width + tags_, tags_}; }

  OnlineModel model(InOut<float>& weights, const In<int64_t>& order) const {
    expect_shape(weights, shape(), "weights");
    expect_range(order, 0, Index(bounds_.size()) - 2, "a sequence");
    return {items_.sparse(), bounds_.data(), gold_.data(), tags_, active_.data(), penalties_.data(), weights.data()};
  }

  BoundSparse items_;
  In<int64_t> bounds_, gold_;
  In<float> active_, penalties_;
  Index tags_;
};

auto read_items(Names& names, nb::iterable sequences, bool add) {
  ItemReader reader(names, add);
  for_each_in(sequences, [&](nb::handle sequence) {
    reader.read(sequence);
    if (PyErr_CheckSignals()) throw nb::python_error();
  });
  return std::tuple(to_array(std::move(reader.lengths)), to_array(std::move(reader.starts)),
                    to_array(std::move(reader.columns)), to_array(std::move(reader.values)));
}

nb::list name_list(const Names& names, In<int64_t> numbers) {
  expect_range(numbers, 0, names.size() - 1, "a number");
  nb::list list;
  for (size_t i = 0; i < numbers.size(); ++i) {
    const std::string_view name = names[numbers.data()[i]];
    PyObject* text = PyUnicode_DecodeUTF8(name.data(), name.size(), "surrogatepass");
    if (!text) throw nb::python_error();
    list.append(nb::steal(text));
  }
  return list;
}

}  // namespace

void bind_features(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<BoundSparse>(module, "Sparse")
      .def(nb::init<In<int64_t>, In<int32_t>, In<float>, Index>())
      .def("times", &BoundSparse::times)
      .def("transposed", &BoundSparse::transposed);
  nb::class_<BoundOnline>(module, "Online")
      .def(nb::init<const BoundSparse&, In<int64_t>, In<int64_t>, In<float>, In<float>>())
      .def("descend", &BoundOnline::descend, "weights"_a.noconvert(), "order"_a, "penalty"_a, "step"_a)
      .def("correct", &BoundOnline::correct, "weights"_a.noconvert(), "extra"_a.noconvert(), "order"_a, "rule"_a,
           "strength"_a, "error_sensitive"_a, "step"_a);
  nb::class_<Names>(module, "Names")
      .def(nb::init<>())
      .def("__len__", &Names::size)
      .def("read", &read_items)
      .def("names", &name_list);
}

}  // namespace chaintag
