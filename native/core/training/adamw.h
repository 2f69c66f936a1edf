// AdamW with clipping and a running average of the weights, in one pass over each of them.
//
// A step touches few rows of an embedding table. The others have no gradient, so from the step at which
// a row was left, its weights and their average move linearly in three of its values: the weight, the
// average and m / sqrt(v). One set of factors for each such step then brings any row up to date when
// it is next needed. That is the dense update, but that epsilon keeps the share that it had.
#pragma once

#include <cmath>
#include <vector>

#include "network/precision.h"
#include "pool.h"

namespace chaintag {

// The arrays of one parameter, which have one shape.
struct Parameter {
  float *weights, *gradient, *first_moment, *second_moment, *average;
  Index rows, width;
  bool is_table;       // whether its rows are updated lazily
  double rate, decay;  // its multiples of the learning rate and of the weight decay
};

class AdamW {
 public:
  struct Step {
    int64_t number;  // from 1
    double rate, weight_decay, clip;
    double averaging;  // the new weights' share of the average
  };

  explicit AdamW(std::vector<Parameter> parameters) : parameters_(std::move(parameters)) {
    for (const Parameter& p : parameters_) tables_.push_back({std::vector<int32_t>(p.is_table ? p.rows : 0), {}, {{kEpsilon}}});
  }

  // Brings rows of a table up to date, and has the next step update them. Call it before reading them.
  void touch(Index parameter, const int64_t* rows, Index count) {
    [[maybe_unused]] FlushSubnormals flush;
    Table& table = tables_[parameter];
    for (const int64_t* row = rows; row < rows + count; ++row) {
      if (table.left_at[*row] == kTouched) continue;
      catch_up(parameter, *row, table.left_at[*row]);
      table.left_at[*row] = kTouched;
      table.touched.push_back(*row);
    }
  }

  // Takes a step along the gradients, and sets them to zero.
  void step(const Step& step, int threads) {
    const std::vector<Task> tasks = this->tasks();
    std::vector<double> squares(tasks.size());
    parallel_for(tasks.size(), threads, [&](Index i) {
      Floats sums{};
      for_each_vector(tasks[i], [&](const Parameter& p, Index at, Index count) {
        const Floats g = load_first(p.gradient + at, count, 0.0f);
        sums += g * g;
      });
      squares[i] = sum_of(sums);
    });
    double norm = 0;
    for (double square : squares) norm += square;
    norm = std::sqrt(norm);
    const double root = std::sqrt(1 - std::pow(kBeta2, step.number)), size = step.rate * root / (1 - std::pow(kBeta1, step.number));
    const float clip = float(step.clip > 0 && norm > step.clip ? step.clip / norm : 1);
    auto decay = [&](const Parameter& p) { return 1 - step.rate * p.rate * step.weight_decay * p.decay; };
    parallel_for(tasks.size(), threads, [&](Index i) {
      const Parameter& own = parameters_[tasks[i].parameter];
      const Factors factors{clip, float(decay(own)), float(size * own.rate), float(kEpsilon * root), float(step.averaging)};
      for_each_vector(tasks[i], [factors](const Parameter& p, Index at, Index count) { update(p, at, count, factors); });
    });
    bool is_due = false;
    for (size_t n = 0; n < tables_.size(); ++n) {
      if (!parameters_[n].is_table) continue;
      Table& table = tables_[n];
      for (Idle& idle : table.idle) idle.advance(decay(parameters_[n]), size * parameters_[n].rate, step.averaging);
      for (int64_t row : table.touched) table.left_at[row] = int32_t(table.idle.size());
      table.touched.clear();
      table.idle.push_back({kEpsilon * root});
      is_due = table.idle.size() > kLongestIdle;
    }
    if (is_due) settle(threads);
  }

  // Brings every row up to date. Call it between steps, before the whole arrays are read or written.
  void settle(int threads) {
    constexpr Index kRows = 512;
    for (size_t n = 0; n < tables_.size(); ++n) {
      std::vector<int32_t>& left_at = tables_[n].left_at;
      const Index rows = left_at.size();
      parallel_for((rows + kRows - 1) / kRows, threads, [&](Index task) {
        for (Index row = task * kRows; row < std::min(rows, (task + 1) * kRows); ++row)
          if (left_at[row] != kTouched) catch_up(n, row, std::exchange(left_at[row], 0));
      });
      tables_[n].idle.assign(1, {kEpsilon});
    }
  }

 private:
  static constexpr double kBeta1 = 0.9, kBeta2 = 0.999, kEpsilon = 1e-8;
  static constexpr size_t kLongestIdle = 512;
  static constexpr int32_t kTouched = -1;

  // What the steps since some step have done to a row with no gradient. `drift` is its m / sqrt(v) then.
  struct Idle {
    double epsilon;
    double first = 1, second = 1;  // the moments' factors
    double weight_by_weight = 1, weight_by_drift = 0;
    double average_by_average = 1, average_by_weight = 0, average_by_drift = 0;

    void advance(double decay, double size, double averaging) {
      first *= kBeta1, second *= kBeta2;
      weight_by_weight *= decay;
      weight_by_drift = weight_by_drift * decay - size * first / std::sqrt(second);
      average_by_average *= 1 - averaging;
      average_by_weight += averaging * (weight_by_weight - average_by_weight);
      average_by_drift += averaging * (weight_by_drift - average_by_drift);
    }
  };

  struct Table {
    std::vector<int32_t> left_at;  // each row's place in `idle`, or kTouched
    std::vector<int64_t> touched;
    std::vector<Idle> idle;
  };

  struct Factors {
    float clip, decay, size, epsilon, averaging;
  };

  // Some values of a dense parameter, or some of a table's touched rows.
  struct Task {
    size_t parameter;
    Index first, end;
  };

  std::vector<Task> tasks() const {
    constexpr Index kValues = 8192;
    std::vector<Task> tasks;
    for (size_t n = 0; n < parameters_.size(); ++n) {
      const Parameter& p = parameters_[n];
      const Index count = p.is_table ? Index(tables_[n].touched.size()) : p.rows * p.width;
      const Index size = p.is_table ? kValues / std::max<Index>(p.width, 1) + 1 : kValues;
      for (Index first = 0; first < count; first += size) tasks.push_back({n, first, std::min(count, first + size)});
    }
    return tasks;
  }

  template <class Visit>
  void for_each_vector(const Task& task, const Visit& visit) const {
    const Parameter p = parameters_[task.parameter];
    auto over = [&](Index first, Index end) {
      for (Index at = first; at < end; at += kWidth) visit(p, at, end - at);
    };
    if (!p.is_table) return over(task.first, task.end);
    const int64_t* rows = tables_[task.parameter].touched.data();
    for (Index i = task.first; i < task.end; ++i) over(rows[i] * p.width, (rows[i] + 1) * p.width);
  }

  static CHAINTAG_INLINE void update(const Parameter& p, Index at, Index count, const Factors& f) {
    auto get = [&](const float* values) { return load_first(values + at, count, 0.0f); };
    const Floats g = get(p.gradient) * f.clip, average = get(p.average);
    const Floats m = float(kBeta1) * get(p.first_moment) + float(1 - kBeta1) * g;
    const Floats v = float(kBeta2) * get(p.second_moment) + float(1 - kBeta2) * g * g;
    const Floats weight = get(p.weights) * f.decay - f.size * m / (vsqrt(v) + f.epsilon);
    store_first(p.gradient + at, count, Floats{});
    put(p, at, count, weight, m, v, average * (1 - f.averaging) + weight * f.averaging);
  }

  void catch_up(size_t parameter, Index row, size_t left_at) const {
    if (left_at + 1 == tables_[parameter].idle.size()) return;
    const Parameter& p = parameters_[parameter];
    const Idle& idle = tables_[parameter].idle[left_at];
    for (Index at = row * p.width, end = at + p.width; at < end; at += kWidth) {
      auto get = [&](const float* values) { return load_first(values + at, end - at, 0.0f); };
      const Floats weight = get(p.weights), m = get(p.first_moment), v = get(p.second_moment), drift = m / (vsqrt(v) + float(idle.epsilon));
      put(p, at, end - at, weight * float(idle.weight_by_weight) + drift * float(idle.weight_by_drift), m * float(idle.first), v * float(idle.second),
          get(p.average) * float(idle.average_by_average) + weight * float(idle.average_by_weight) + drift * float(idle.average_by_drift));
    }
  }

  static CHAINTAG_INLINE void put(const Parameter& p, Index at, Index count, Floats weight, Floats m, Floats v, Floats average) {
    store_first(p.weights + at, count, weight), store_first(p.average + at, count, average);
    store_first(p.first_moment + at, count, m), store_first(p.second_moment + at, count, v);
  }

  std::vector<Parameter> parameters_;
  std::vector<Table> tables_;
};

}  // namespace chaintag
