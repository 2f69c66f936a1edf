// The kernels of feature-based models. chaintag/kernels/sparse.py describes them.
#include <nanobind/stl/tuple.h>

#include "arrays.h"
#include "features/lookup3.h"
#include "features/losses.h"
#include "features/online.h"
#include "features/runs.h"
#include "items.h"
#include "lbfgs.h"
#include "rising.h"
#include "sequence_model.h"

namespace chaintag {
namespace {

using Unlocked = nb::gil_scoped_release;

template <class T>
Out<T> to_array(std::vector<T>&& values) {
  auto* kept = new std::vector<T>(std::move(values));
  kept->reserve(1);  // an array's data must not be null
  nb::capsule owner(kept, [](void* p) noexcept { delete static_cast<std::vector<T>*>(p); });
  return Out<T>(kept->data(), {kept->size()}, owner);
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

  void times_into(In<float> dense, Index first, Writable<float> out, int threads) const {
    const Index count = size_of(dense, 1), height = out.ndim() ? out.shape(0) : 0;
    expect_shape(dense, {sparse_.width, count}, "the dense factor");
    expect_shape(out, {height, count}, "out");
    if (first < 0 || first > sparse_.rows - height) throw std::invalid_argument("the rows are out of range");
    Unlocked unlocked;
    sparse_.slice(first, first + height).times(dense.data(), count, out.data(), threads);
  }

  Out<float> count_by_column(In<bool> marks, bool absolute) const {
    const Index count = size_of(marks, 1);
    expect_shape(marks, {sparse_.rows, count}, "marks");
    Out<float> out = full<float>({sparse_.width, count}, 0);
    Unlocked unlocked;
    sparse_.count_by_column(marks.data(), count, absolute, out.data());
    return out;
  }

  std::tuple<Out<int64_t>, Out<int32_t>, Out<float>> with_shared_runs(In<int64_t> order) const {
    expect_range(order, -1, sparse_.rows - 1, "a row");
    if (sparse_.width > INT32_MAX / 2) throw std::bad_alloc();
    SharedRuns found(sparse_, order.data(), order.size());
    return {to_array(std::move(found.starts)), to_array(std::move(found.columns)), to_array(std::move(found.values))};
  }

  Out<float> times_at(In<float> dense, In<int64_t> cells, int threads) const {
    const Index count = size_of(dense, 1), size = cells.size();
    expect_shape(dense, {sparse_.width, count}, "the dense factor");
    const int64_t *first = cells.data(), *end = first + size;
    if (size > 0 && (*first < 0 || end[-1] >= sparse_.rows * count || !std::is_sorted(first, end)))
      throw std::invalid_argument("cells must be rising places in the product");
    Out<float> out = empty<float>({size});
    Unlocked unlocked;
    sparse_.times_at(dense.data(), count, first, size, out.data(), threads);
    return out;
  }

  // The transpose, less its zeros, by counting sort. Row i becomes column places[i].
  std::tuple<Out<int64_t>, Out<int32_t>, Out<float>> transposed(In<int32_t> places) const {
    expect_shape(places, {sparse_.rows}, "places");
    auto for_each_entry = [&](auto visit) {
      for (Index row = 0; row < sparse_.rows; ++row)
        for (Index k = sparse_.starts[row]; k < sparse_.starts[row + 1]; ++k)
          if (sparse_.value(k) != 0) visit(row, k);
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

  double descend(Writable<float> weights, In<int64_t> order, double lambda, double step) const {
    const OnlineModel online = model(weights, order);
    Unlocked unlocked;
    return chaintag::descend(online, order.data(), order.size(), lambda, step);
  }

  double correct(Writable<float> weights, Writable<double> extra, In<int64_t> order, int rule, double strength,
                 bool error_sensitive, double step) const {
    expect_shape(extra, shape(), "extra");
    if (rule < 0 || rule > Correction::kArow) throw std::invalid_argument("unknown rule");
    const OnlineModel online = model(weights, order);
    Unlocked unlocked;
    return chaintag::correct(online, order.data(), order.size(), {Correction::Rule(rule), strength, error_sensitive, extra.data()}, step);
  }

 private:
  Shape shape() const { return {items_.sparse().width + tags_, tags_}; }

  OnlineModel model(Writable<float>& weights, const In<int64_t>& order) const {
    expect_shape(weights, shape(), "weights");
    expect_range(order, 0, Index(bounds_.size()) - 2, "a sequence");
    return {items_.sparse(), bounds_.data(), gold_.data(), tags_, active_.data(), penalties_.data(), weights.data()};
  }

  BoundSparse items_;
  In<int64_t> bounds_, gold_;
  In<float> active_, penalties_;
  Index tags_;
};

std::tuple<double, Out<double>> loss_of(Writable<float> scores, In<int64_t> shapes, In<int64_t> gold, In<float> edges, int threads) {
  const Index groups = size_of(shapes, 0), tags = size_of(edges, 1);
  expect_shape(shapes, {groups, 2}, "shapes");
  expect_range(shapes, 1, INT32_MAX, "a group's size");
  Index left = gold.size();
  for (Index g = 0; g < groups && left >= 0; ++g) left -= shapes.data()[2 * g] * shapes.data()[2 * g + 1];
  if (left != 0 || tags == 0) throw std::invalid_argument("the groups must have all the rows");
  expect_shape(scores, {Index(gold.size()), tags}, "scores");
  expect_shape(edges, {tags + 2, tags}, "edges");
  Out<double> by_pair = full<double>({tags, tags}, 0);
  Unlocked unlocked;
  const double loss = corpus_loss({groups, tags, shapes.data(), gold.data()}, edges.data(), scores.data(), by_pair.data(), threads);
  return {loss, std::move(by_pair)};
}

auto arrays_of(ItemRows rows) {
  return std::tuple(to_array(std::move(rows.lengths)), to_array(std::move(rows.starts)), to_array(std::move(rows.columns)),
                    to_array(std::move(rows.values)));
}

auto read_items(Names& names, nb::iterable sequences, bool add) {
  ItemReader reader(NameEnd::kWhole);
  ItemRows rows;
  for_each_in(sequences, [&](nb::handle sequence) {
    rows.append(reader.read(sequence, rows.lengths.size()), names, add);
    if (PyErr_CheckSignals()) throw nb::python_error();
  });
  return arrays_of(std::move(rows));
}

nb::list name_list(const Names& names, In<int64_t> numbers) {
  expect_range(numbers, 0, names.size() - 1, "a number");
  nb::list list;
  for (size_t i = 0; i < numbers.size(); ++i) list.append(text_of(names[numbers.data()[i]]));
  return list;
}

void read_named(NamedItems* self, nb::handle sequence, Index number) {
  new (self) NamedItems(ItemReader(NameEnd::kFirstNul).read(sequence, number));
}

nb::list item_dicts(const NamedItems& items) {
  nb::list list;
  for (Index t = 0; t < items.size(); ++t) {
    nb::dict item;
    for (Index k = items.starts[t]; k < items.starts[t + 1]; ++k) item[text_of(items.name(k))] = items.features[k].value;
    list.append(item);
  }
  return list;
}

Out<uint32_t> hash_keys(nb::list keys) {
  std::vector<uint32_t> codes;
  for (nb::handle key : keys) {
    const nb::bytes bytes = nb::cast<nb::bytes>(key);
    codes.push_back(lookup3({bytes.c_str(), bytes.size()}));
  }
  return to_array(std::move(codes));
}

}  // namespace

void bind_features(nb::module_& module) {
  using namespace nb::literals;
  nb::class_<BoundSparse>(module, "Sparse")
      .def(nb::init<In<int64_t>, In<int32_t>, In<float>, Index>())
      .def("times", &BoundSparse::times)
      .def("times_into", &BoundSparse::times_into, "dense"_a, "first"_a, "out"_a.noconvert(), "threads"_a)
      .def("count_by_column", &BoundSparse::count_by_column)
      .def("with_shared_runs", &BoundSparse::with_shared_runs)
      .def("times_at", &BoundSparse::times_at)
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
  nb::class_<NamedItems>(module, "NamedItems")
      .def("__init__", &read_named, "sequence"_a.none(), "number"_a)
      .def("__len__", &NamedItems::size)
      .def("items", &item_dicts);
  nb::class_<ItemRows>(module, "ItemRows")
      .def(nb::init<>())
      .def("append", &ItemRows::append)
      .def("arrays", [](const ItemRows& rows) { return arrays_of(rows); });
  module.def("corpus_loss", &loss_of, "scores"_a.noconvert(), "shapes"_a, "gold"_a, "edges"_a, "threads"_a);
  module.def("lookup3", &hash_keys);
  bind_lbfgs(module);
  bind_sequence_models(module);
}

}  // namespace chaintag
