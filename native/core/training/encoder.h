// One bidirectional layer over a batch: forward, then backward through time.
//
// Sentences of like length step together in small groups, which makes the recurrence a matrix product
// with no padding in it. One direction of one group is a task: its data stays in a core's cache, and it
// leaves the factors of the weights' gradients packed. Those are then products over all tokens. Where
// tokens share an input, its products are taken once. No sum depends on the threads.
#pragma once

#include <array>
#include <numeric>
#include <vector>

#include "network/cell.h"
#include "pool.h"

namespace chaintag {

// The batch's tokens as slots, sentence by sentence from the longest.
class Grouping {
 public:
  static constexpr Index kSentences = 8;  // in a group: a whole tile of a product

  struct Sentence {
    Index first, length;  // in slots

    // The slot that a direction reads at a step. Direction 0 is rightward.
    Index slot(Index direction, Index step) const { return first + (direction ? length - 1 - step : step); }
  };

  struct Group {
    Index first, slots, count;
    std::array<Sentence, kSentences> sentences;

    Index steps() const { return sentences[0].length; }
    Index alive(Index step) const {
      return std::count_if(sentences.begin(), sentences.begin() + count, [=](const Sentence& each) { return each.length > step; });
    }
  };

  // Sentence b has the rows from starts[b] on.
  Grouping(const int64_t* starts, const int64_t* lengths, Index batch) {
    std::vector<Index> order(batch);
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](Index a, Index b) { return lengths[a] > lengths[b]; });
    const Index tokens = std::accumulate(lengths, lengths + batch, Index(0));
    for (Index n = 0; n < batch; n += groups.back().count) {
      // The other threads would wait for a group that had much of the batch.
      const Index most = lengths[order[n]] * kSentences > tokens / 4 ? kSentences / 2 : kSentences;
      Group group{slots(), 0, std::min(most, batch - n), {}};
      for (Index r = 0; r < group.count; ++r) {
        const Index b = order[n + r];
        group.sentences[r] = {slots(), lengths[b]};
        for (Index t = 0; t < lengths[b]; ++t) rows.push_back(starts[b] + t);
      }
      // Slots are packed in pairs, and no pair may be in two groups.
      if (slots() % 2) rows.push_back(-1);
      group.slots = slots() - group.first;
      groups.push_back(group);
    }
  }

  Index slots() const { return rows.size(); }

  std::vector<Group> groups;
  std::vector<Index> rows;  // each slot's row in the batch, or -1 if it is empty
};

// What the tokens read.
struct EncoderInputs {
  const float* values;      // [count, the cell's inputs]
  Index count, fixed;       // the first `fixed` columns need no gradient
  const int64_t* of_token;  // each token's row of the values. If null, that is its row in the batch
};

struct CellGradients {
  float *input_weights, *hidden_weights, *bias;
};

class EncoderPass {
 public:
  virtual ~EncoderPass() = default;
  // states: [rows, 2 * hidden]. Rows that are in no sentence are left as they are.
  virtual void forward(float* states, int threads) = 0;
  // It adds to the weights' gradients, and writes those of the inputs that are read. It overwrites what forward() kept.
  virtual void backward(const float* upstream, float* inputs, const CellGradients (&weights)[2], int threads) = 0;
};

template <class P>
class BothDirections : public EncoderPass {
 public:
  BothDirections(const Cell (&cells)[2], const EncoderInputs& inputs, Grouping grouping)
      : cells_{cells[0], cells[1]}, inputs_(inputs), grouping_(std::move(grouping)), slots_(grouping_.slots()),
        groups_(grouping_.groups.size()), sources_(is_shared() ? inputs.count : slots_), blocks_((sources_ + kBlock - 1) / kBlock),
        size_(cells[0].inputs), learnt_(size_ - inputs.fixed), hidden_(cells[0].hidden), width_(cells[0].width()), zeros_(1, width_, 0) {}

  void forward(float* states, int threads) override {
    input_rows_ = Matrix<float>(sources_, cells<P>(size_)), input_columns_ = Matrix<float>(cells<P>(sources_), size_);
    for (Direction& each : directions_) {
      each.gates = Matrix<float>(slots_, width_), each.c = Matrix<float>(slots_, hidden_);
      each.earlier_states = Matrix<float>(cells<P>(slots_), hidden_);
      if (is_shared()) each.projections = Matrix<float>(sources_, width_);
    }
    parallel_for(kPackings + blocks_, threads, [&](Index i) { i < kPackings ? pack_weights(i) : pack_inputs(i - kPackings); });
    const bool projects_first = is_shared() || threads > 2;
    if (projects_first)
      parallel_for(2 * blocks_, threads, [&](Index i) {
        const Index d = i / blocks_, first = i % blocks_ * kBlock;
        project(d, first, std::min(kBlock, sources_ - first), is_shared() ? directions_[d].projections : directions_[d].gates);
      });
    for_each_group(threads, [&](Index d, Index group) {
      const Group& own = grouping_.groups[group];
      if (!projects_first) project(d, own.first, own.slots, directions_[d].gates);
      recur(d, own, states + d * hidden_);
    });
  }

  void backward(const float* upstream, float* inputs, const CellGradients (&weights)[2], int threads) override {
    sum_rows_ = Matrix<float>(sources_, cells<P>(2 * width_));
    for (Direction& each : directions_) {
      each.sum_columns = Matrix<float>(cells<P>(slots_), width_), each.bias_gradients = Matrix<float>(groups_, width_, 0);
      if (is_shared()) each.shared_sum_columns = Matrix<float>(cells<P>(sources_), width_);
    }
    for_each_group(threads, [&](Index d, Index group) { recur_back(d, group, upstream + d * hidden_); });
    if (is_shared()) sum_by_input(threads);
    // Many threads need smaller tasks. Each reads all of the other factor, so few threads are better off with large ones.
    const Index units = threads > 4 ? 32 : hidden_, parts = (hidden_ + units - 1) / units, tasks = 2 * cells_[0].gates * parts;
    parallel_for(tasks + blocks_, threads, [&](Index i) {
      if (i >= tasks) return input_gradients(i - tasks, inputs);
      const Index d = 2 * i / tasks, first = i % parts * units;
      weight_gradients(d, i / parts % cells_[0].gates, first, std::min(units, hidden_ - first), weights[d]);
    });
  }

 private:
  using Group = Grouping::Group;
  static constexpr Index kBlock = 48, kPackings = 7;

  // A matrix of "rows" is packed to be summed along each row, and one of "columns" down each column.
  struct Direction {
    Matrix<float> input_weights, hidden_weights, hidden_weights_back, bias;
    Matrix<float> projections;     // each shared input's part of the gates' sums
    Matrix<float> gates, c;        // [slots, ...]. Backward turns the gates into the gradients of their sums
    Matrix<float> earlier_states;  // columns: the state that each slot's step read
    Matrix<float> sum_columns, shared_sum_columns;  // those gradients by slot, and by shared input
    Matrix<float> bias_gradients;                   // [groups, width]
  };

  // A source is an input that is projected: a shared one, or else a slot's own.
  bool is_shared() const { return inputs_.of_token; }
  Index input_row(Index source) const { return is_shared() ? source : grouping_.rows[source]; }
  Index shared_input(Index slot) const { return inputs_.of_token[grouping_.rows[slot]]; }

  // Few threads take a direction at a time, whose weights then stay in the cache. Many start with the longest groups.
  template <class Task>
  void for_each_group(int threads, const Task& task) const {
    parallel_for(2 * groups_, threads, [&](Index i) { threads > 1 ? task(i % 2, i / 2) : task(i / groups_, i % groups_); });
  }

  void pack_weights(Index task) {
    const Cell& cell = cells_[task % 2];
    Direction& own = directions_[task % 2];
    if (task == 0) {
      input_weights_back_ = pack_right<P>(2 * width_, learnt_, [&](Index j) {
        return cell.rows_of(cells_[j / width_].input_weights + inputs_.fixed, size_)(j % width_);
      });
    } else if (task <= 2) {
      own.input_weights = pack_transposed<P>(width_, size_, cell.rows_of(cell.input_weights, size_));
    } else if (task <= 4) {
      own.hidden_weights = pack_transposed<P>(width_, hidden_, cell.rows_of(cell.hidden_weights, hidden_));
    } else {
      own.hidden_weights_back = pack_right<P>(width_, hidden_, cell.rows_of(cell.hidden_weights, hidden_));
      own.bias = cell.padded_bias();
    }
  }

  void pack_inputs(Index block) {
    const Index first = block * kBlock, count = std::min(kBlock, sources_ - first);
    auto input = [&](Index i) { return input_row(first + i) < 0 ? nullptr : inputs_.values + input_row(first + i) * size_; };
    for (Index i = 0; i < count; ++i) pack_row<P>(input(i), size_, input_rows_[first + i]);
    pack_columns<P>(count, size_, input, input_columns_, first);
  }

  void project(Index d, Index first, Index count, Matrix<float>& out) const {
    multiply_packed<P>(input_rows_[first], input_rows_.stride(), directions_[d].input_weights, out[first], out.stride(), count, size_, width_);
  }

  const float* c_before(Index d, const Grouping::Sentence& sentence, Index step) const {
    return step ? directions_[d].c[sentence.slot(d, step - 1)] : zeros_[0];
  }

  void recur(Index d, const Group& group, float* states) {
    Direction& own = directions_[d];
    auto projection = [&](Index slot) { return is_shared() ? own.projections[shared_input(slot)] : own.gates[slot]; };
    Matrix<float> packed(group.count, cells<P>(hidden_)), recurrent(group.count, width_, 0), h(1, hidden_);
    std::vector<const float*> earlier(group.slots);
    for (Index s = 0; s < group.steps(); ++s) {
      const Index alive = group.alive(s);
      if (s) multiply_packed<P>(packed[0], packed.stride(), own.hidden_weights, recurrent[0], recurrent.stride(), alive, hidden_, width_);
      for (Index r = 0; r < alive; ++r) {
        const auto& sentence = group.sentences[r];
        const Index slot = sentence.slot(d, s), next = sentence.slot(d, std::min(s + 1, sentence.length - 1));
        if (is_shared()) prefetch(projection(next), width_);
        cells_[d].step(projection(slot), recurrent[r], own.bias[0], c_before(d, sentence, s), own.c[slot], h[0], own.gates[slot]);
        pack_row<P>(h[0], hidden_, packed[r]);
        float* state = states + grouping_.rows[slot] * 2 * hidden_;
        copy_row(h[0], hidden_, state);
        if (next != slot) earlier[next - group.first] = state;
      }
    }
    pack_columns<P>(group.slots, hidden_, [&](Index i) { return earlier[i]; }, own.earlier_states, group.first);
  }

  // `upstream` is laid out as the states were.
  void recur_back(Index d, Index number, const float* upstream) {
    const Group& group = grouping_.groups[number];
    Direction& own = directions_[d];
    Matrix<float> packed(group.count, cells<P>(width_)), dh(group.count, hidden_, 0), dc(group.count, hidden_, 0);
    auto above = [&](Index slot) { return upstream + grouping_.rows[slot] * 2 * hidden_; };
    for (Index s = group.steps() - 1; s >= 0; --s) {
      const Index alive = group.alive(s);
      for (Index r = 0; r < alive; ++r) {
        const auto& sentence = group.sentences[r];
        const Index slot = sentence.slot(d, s), next = sentence.slot(d, std::max<Index>(s - 1, 0));
        prefetch(own.gates[next], width_), prefetch(above(next), hidden_);
        add_to(dh[r], above(slot), hidden_);
        cells_[d].step_back(dh[r], c_before(d, sentence, s), own.c[slot], dc[r], own.gates[slot]);
        add_to(own.bias_gradients[number], own.gates[slot], width_);
        pack_row<P>(own.gates[slot], width_, packed[r]);
        if (!is_shared()) copy_row(packed[r], cells<P>(width_), sum_rows_[slot] + d * cells<P>(width_));
      }
      if (s) multiply_packed<P>(packed[0], packed.stride(), own.hidden_weights_back, dh[0], dh.stride(), alive, width_, hidden_);
    }
    if (const Index last = group.first + group.slots - 1; group.slots && grouping_.rows[last] < 0) {
      std::fill_n(own.gates[last], width_, 0.0f);
      if (!is_shared()) std::fill_n(sum_rows_[last] + d * cells<P>(width_), cells<P>(width_), 0.0f);
    }
    pack_columns<P>(group.slots, width_, [&](Index i) { return own.gates[group.first + i]; }, own.sum_columns, group.first);
  }

  // Adds up the gradients of the sums over the tokens of each shared input.
  void sum_by_input(int threads) {
    std::vector<std::vector<Index>> slots_of_block(blocks_);
    for (Index slot = 0; slot < slots_; ++slot)
      if (grouping_.rows[slot] >= 0) slots_of_block[shared_input(slot) / kBlock].push_back(slot);
    parallel_for(2 * blocks_, threads, [&](Index task) {
      const Index d = task % 2, first = task / 2 * kBlock, count = std::min(kBlock, sources_ - first);
      const std::vector<Index>& slots = slots_of_block[task / 2];
      Direction& own = directions_[d];
      Matrix<float> sums(count, width_, 0), packed(1, cells<P>(width_));
      for (size_t n = 0; n < slots.size(); ++n) {
        prefetch(own.gates[slots[std::min(n + 2, slots.size() - 1)]], width_);
        add_to(sums[shared_input(slots[n]) - first], own.gates[slots[n]], width_);
      }
      for (Index i = 0; i < count; ++i) {
        pack_row<P>(sums[i], width_, packed[0]);
        copy_row(packed[0], cells<P>(width_), sum_rows_[first + i] + d * cells<P>(width_));
      }
      pack_columns<P>(count, width_, [&](Index i) { return sums[i]; }, own.shared_sum_columns, first);
    });
  }

  void input_gradients(Index block, float* out) const {
    const Index first = block * kBlock, count = std::min(kBlock, sources_ - first);
    Matrix<float> found(count, learnt_);
    multiply_packed<P>(sum_rows_[first], sum_rows_.stride(), input_weights_back_, found[0], found.stride(), count, 2 * width_, learnt_);
    for (Index i = 0; i < count; ++i)
      if (const Index row = input_row(first + i); row >= 0) copy_row(found[i], learnt_, out + row * learnt_);
  }

  // For some units of one gate: their sums' gradients, transposed, times what they read.
  void weight_gradients(Index d, Index gate, Index first, Index units, const CellGradients& out) const {
    const Direction& own = directions_[d];
    const Index place = gate * cells_[d].padded() + first, row = gate * hidden_ + first;
    auto add_product = [&](const Matrix<float>& sums, const Matrix<float>& read, Index depth, Index columns, float* weights) {
      Matrix<float> found(units, columns);
      multiply_deep<P>({sums[0] + place, 1, sums.stride(), read[0], read.stride(), found[0], found.stride(), cells<P>(depth)}, units, columns);
      for (Index i = 0; i < units; ++i) add_to(weights + (row + i) * columns, found[i], columns);
    };
    add_product(own.sum_columns, own.earlier_states, slots_, hidden_, out.hidden_weights);
    add_product(is_shared() ? own.shared_sum_columns : own.sum_columns, input_columns_, sources_, size_, out.input_weights);
    for (Index group = 0; group < groups_; ++group) add_to(out.bias + row, own.bias_gradients[group] + place, units);
  }

  Cell cells_[2];
  EncoderInputs inputs_;
  Grouping grouping_;
  Index slots_, groups_, sources_, blocks_, size_, learnt_, hidden_, width_;
  Direction directions_[2];
  Matrix<float> zeros_, input_rows_, input_columns_;
  Matrix<float> sum_rows_, input_weights_back_;  // both directions', side by side
};

}  // namespace chaintag
