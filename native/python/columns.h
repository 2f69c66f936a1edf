// A tagger's answers for some inputs, in columns, and the way through them that every output takes.
#pragma once

#include <nanobind/stl/vector.h>

#include <algorithm>

#include "notation.h"
#include "objects.h"

namespace chaintag {

// What turns a layer's numbers into a user's tags and types.
struct Legend {
  nb::tuple tags;
  nb::str scheme;
  // The rest is for tags that mark spans.
  bool marks_spans = false;
  In<int64_t> roles = {};
  int mark_side = 0;
  nb::tuple types = {};
  bool is_nested = false;
};

struct FoundEntity {
  nb::handle type;
  Index start, end;
  double confidence;
  nb::object text = {};
  Index start_char = 0, end_char = 0;  // in a raw text
};

// One input's answer in one layer.
struct RowLayer {
  nb::handle name, names;     // of the layer, and a tuple of those of its tags
  std::vector<int32_t> tags;  // their places in `names`
  const float* confidences;
  bool marks_spans;
  std::vector<FoundEntity> entities;
  const Legend* legend;                // if it was read from a column
  std::vector<float> own_confidences;  // and if from a record

  nb::handle tag(Index t) const { return PyTuple_GET_ITEM(names.ptr(), tags[t]); }
};

// One input and its answer.
struct Row {
  nb::handle tokens, sentences, text, offsets, multiwords;  // `text` and `offsets` are None for a list of tokens
  nb::handle nbest = Py_None;
  std::vector<RowLayer> layers;

  bool is_raw() const { return !text.is_none(); }
};

// One layer's answer for all the inputs.
class Column {
 public:
  Column(const Legend& legend, In<int64_t> tags, In<float> confidences, In<float> factors, std::vector<double> knots, std::vector<double> values,
         nb::handle inner)
      : legend_(&legend), tags_(tags), confidences_(confidences), factors_(factors), knots_(std::move(knots)), values_(std::move(values)) {
    expect_shape(confidences_, {Index(tags_.size())}, "confidences");
    expect_range(tags_, 0, (legend_->marks_spans ? size_of(legend_->roles, 0) : Index(legend_->tags.size())) - 1, "a tag");
    if (!legend_->marks_spans) return;
    if (knots_.empty() || knots_.size() != values_.size()) throw std::invalid_argument("each knot needs a value");
    expect_shape(factors_, {Index(tags_.size())}, "factors");
    for (nb::handle entity : Items(inner)) {
      const Items parts(entity);
      inner_.push_back({Items(legend.types)[nb::cast<Index>(parts[2])], nb::cast<Index>(parts[0]), nb::cast<Index>(parts[1]), nb::cast<double>(parts[3])});
    }
    std::stable_sort(inner_.begin(), inner_.end(), comes_before);
  }

  // Fills in the answer for a row whose tokens start at `first`.
  void read(Index first, const Row& row, RowLayer& layer) const {
    const Index count = Items(row.tokens).size();
    if (first + count > Index(tags_.size())) throw std::invalid_argument("the inputs have more tokens than the answer");
    layer.legend = legend_, layer.names = legend_->tags, layer.marks_spans = legend_->marks_spans;
    layer.confidences = confidences_.data() + first;
    layer.tags.resize(count), layer.entities.clear();
    if (!legend_->marks_spans) {
      std::copy_n(tags_.data() + first, count, layer.tags.data());
      return;
    }
    read_spans(first, count, Items(row.sentences), layer);
    if (!inner_.empty()) add_inner(first, count, layer.entities);
    for (FoundEntity& entity : layer.entities) find_text(row, entity);
  }

 private:
  static bool comes_before(const FoundEntity& a, const FoundEntity& b) { return a.start != b.start ? a.start < b.start : a.end > b.end; }

  void read_spans(Index first, Index count, const Items& sentences, RowLayer& layer) const {
    const Notation notation = read_notation(legend_->roles, legend_->mark_side);
    const Items types(legend_->types);
    const size_t names = legend_->tags.size();
    const int64_t* path = tags_.data() + first;
    Index covered = 0;
    for (Index number = 0; number < sentences.size(); ++number) {
      const auto [start, end] = sentences.pair(number);
      if (start != std::exchange(covered, end) || end < start || end > count) throw std::invalid_argument("the sentences must cover the tokens");
      for (Index t = start, opened = start; t < end; ++t) {
        const size_t written = notation.write(path + start, end - start, t - start);
        if (written >= names) throw nb::index_error();
        layer.tags[t] = int32_t(written);
        if (notation[path[t]].opens) opened = t;
        if (notation[path[t]].closes)
          layer.entities.push_back({types[notation[path[opened]].kind], opened, t + 1, confidence(first + opened, first + t + 1)});
      }
    }
    if (covered != count) throw std::invalid_argument("the sentences must cover the tokens");
  }

  // The calibrated probability of a span, as NumPy's `interp` gives it.
  double confidence(Index start, Index end) const {
    double probability = 1;
    for (Index t = start; t < end; ++t) probability *= factors_.data()[t];
    const size_t next = std::upper_bound(knots_.begin(), knots_.end(), probability) - knots_.begin();
    if (next == 0 || next == knots_.size()) return next ? values_.back() : values_.front();
    const double slope = (values_[next] - values_[next - 1]) / (knots_[next] - knots_[next - 1]);
    return slope * (probability - knots_[next - 1]) + values_[next - 1];
  }

  // Merges a row's inner entities into its outermost ones. One that repeats an outer entity is left out.
  void add_inner(Index first, Index count, std::vector<FoundEntity>& entities) const {
    auto from = [&](Index token) { return std::partition_point(inner_.begin(), inner_.end(), [&](const FoundEntity& e) { return e.start < token; }); };
    std::vector<FoundEntity> all;
    all.swap(entities);
    std::for_each(from(first), from(first + count), [&](const FoundEntity& e) { all.push_back({e.type, e.start - first, e.end - first, e.confidence}); });
    std::stable_sort(all.begin(), all.end(), comes_before);
    for (const FoundEntity& entity : all) {
      const auto same_tokens = std::lower_bound(entities.begin(), entities.end(), entity, comes_before);
      if (std::none_of(same_tokens, entities.end(), [&](const FoundEntity& outer) { return outer.type.is(entity.type); })) entities.push_back(entity);
    }
  }

  static void find_text(const Row& row, FoundEntity& entity) {
    if (row.is_raw()) {
      const Items offsets(row.offsets);
      entity.start_char = offsets.pair(entity.start).first, entity.end_char = offsets.pair(entity.end - 1).second;
      entity.text = result_of(PyUnicode_Substring(nb::cast<nb::str>(row.text).ptr(), entity.start_char, entity.end_char));
    } else {
      const Items tokens(row.tokens);
      const nb::object words = new_tuple(entity.end - entity.start, [&](Index i) { return nb::borrow(tokens[entity.start + i]); });
      entity.text = result_of(PyUnicode_Join(nullptr, words.ptr()));
    }
  }

  const Legend* legend_;
  In<int64_t> tags_;
  In<float> confidences_, factors_;
  std::vector<double> knots_, values_;
  std::vector<FoundEntity> inner_;
};

class AnswerTable {
 public:
  // inputs: `TokenizedInput`s. There is a name for each layer, and a column, which must outlive the table.
  AnswerTable(nb::list inputs, nb::list names, std::vector<const Column*> columns) : inputs_(inputs), names_(names), columns_(std::move(columns)) {
    if (columns_.empty() || columns_.size() != names.size()) throw std::invalid_argument("each layer needs a name and a column");
  }

  // The list of output(row) for each input. It may take the row's layers away.
  template <class Output>
  nb::list each(const Output& output) const {
    const WithoutCollection paused;
    nb::list results;
    Row row;
    Index first = 0;
    for (nb::handle input : Items(inputs_)) {
      const Items fields(input);
      row.tokens = fields[0], row.sentences = fields[1], row.text = fields[2], row.offsets = fields[3], row.multiwords = fields[8];
      row.layers.resize(columns_.size());
      for (size_t i = 0; i < columns_.size(); ++i) row.layers[i].name = Items(names_)[i], columns_[i]->read(first, row, row.layers[i]);
      first += Items(row.tokens).size();
      results.append(output(row));
    }
    return results;
  }

 private:
  nb::list inputs_, names_;
  std::vector<const Column*> columns_;
};

}  // namespace chaintag
