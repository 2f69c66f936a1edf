// A tagger's answers for some inputs, in columns, and the way through them that every output takes.
#pragma once

#include "notation.h"
#include "objects.h"

namespace chaintag {

// What turns numbers into a user's tags, types and confidences.
struct Legend {
  In<int64_t> roles;
  int mark_side;
  nb::tuple tags, types;
  std::vector<double> knots, values;

  // A probability's confidence, as NumPy's `interp` gives it.
  double calibrated(double probability) const {
    const size_t next = std::upper_bound(knots.begin(), knots.end(), probability) - knots.begin();
    if (next == 0 || next == knots.size()) return next ? values.back() : values.front();
    const double slope = (values[next] - values[next - 1]) / (knots[next] - knots[next - 1]);
    return slope * (probability - knots[next - 1]) + values[next - 1];
  }
};

struct FoundEntity {
  nb::handle type;
  nb::object text;
  Index start, end;
  double confidence;
  Index start_char, end_char;  // in a raw text
};

// One input and its answer.
struct Row {
  nb::handle tokens, sentences, text, offsets;  // the last two are None for a list of tokens
  std::vector<nb::handle> tags;
  const float* confidences;
  std::vector<FoundEntity> entities;

  bool is_raw() const { return !text.is_none(); }
};

class Columns {
 public:
  // inputs: tuples that start with a Row's first four fields. The arrays have an entry for each of their tokens.
  Columns(const Legend& legend, nb::list inputs, In<int64_t> paths, In<float> confidences, In<float> factors)
      : legend_(legend), notation_(read_notation(legend.roles, legend.mark_side)), inputs_(inputs), paths_(paths),
        confidences_(confidences), factors_(factors) {
    expect_shape(confidences, {Index(paths.size())}, "confidences");
    expect_shape(factors, {Index(paths.size())}, "factors");
    expect_range(paths, 0, notation_.tags - 1, "a tag");
  }

  // The list of output(row) for each input.
  template <class Output>
  nb::list each(const Output& output) const {
    const WithoutCollection paused;
    nb::list results;
    Row row;
    Index first = 0;
    for (nb::handle input : Items(inputs_)) {
      const Items fields(input);
      row.tokens = fields[0], row.sentences = fields[1], row.text = fields[2], row.offsets = fields[3];
      read(first, row);
      first += row.tags.size();
      results.append(output(row));
    }
    return results;
  }

 private:
  // Fills in the answer of a row whose tokens start at `first`.
  void read(Index first, Row& row) const {
    const Items sentences(row.sentences), names(legend_.tags);
    const Index count = Items(row.tokens).size();
    if (first + count > Index(paths_.size())) throw std::invalid_argument("the inputs have more tokens than the answer");
    const int64_t* path = paths_.data() + first;
    row.tags.clear(), row.entities.clear(), row.confidences = confidences_.data() + first;
    for (Index number = 0; number < sentences.size(); ++number) {
      const auto [start, end] = sentences.pair(number);
      if (start != Index(row.tags.size()) || end > count) throw std::invalid_argument("the sentences must cover the tokens");
      for (Index t = start, opened = start; t < end; ++t) {
        row.tags.push_back(names[notation_.write(path + start, end - start, t - start)]);
        if (notation_[path[t]].opens) opened = t;
        if (notation_[path[t]].closes) row.entities.push_back(entity(row, first, opened, t + 1));
      }
    }
    if (Index(row.tags.size()) != count) throw std::invalid_argument("the sentences must cover the tokens");
  }

  FoundEntity entity(const Row& row, Index first, Index start, Index end) const {
    double probability = 1;
    for (Index t = start; t < end; ++t) probability *= factors_.data()[first + t];
    FoundEntity found{Items(legend_.types)[notation_[paths_.data()[first + start]].kind], {}, start, end, legend_.calibrated(probability), 0, 0};
    if (row.is_raw()) {
      const Items offsets(row.offsets);
      found.start_char = offsets.pair(start).first, found.end_char = offsets.pair(end - 1).second;
      found.text = result_of(PyUnicode_Substring(nb::cast<nb::str>(row.text).ptr(), found.start_char, found.end_char));
    } else {
      const Items tokens(row.tokens);
      found.text = result_of(PyUnicode_Join(nullptr, new_tuple(end - start, [&](Index i) { return nb::borrow(tokens[start + i]); }).ptr()));
    }
    return found;
  }

  const Legend& legend_;
  Notation notation_;
  nb::list inputs_;
  In<int64_t> paths_;
  In<float> confidences_, factors_;
};

}  // namespace chaintag
