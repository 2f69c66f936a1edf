// The weights of attributes for tags, in two layouts. Each gives one sequence's emissions [items, tags].
#pragma once

#include "features/items.h"

namespace chaintag {

// A table [attributes, tags], summed exactly as a batch's product sums it.
struct DenseStates {
  using Real = float;
  static constexpr NameEnd kNameEnd = NameEnd::kWhole;
  const float* weights;

  void score(const NamedItems& items, Names& names, Index tags, float* emissions) const {
    ItemRows rows;
    rows.starts.reserve(items.size() + 1), rows.columns.reserve(items.features.size()), rows.values.reserve(items.features.size());
    rows.append(items, names, false);
    rows.matrix(names.size()).rows_times(0, items.size(), weights, tags, emissions);
  }
};

// A CRFsuite model's: attribute a has weights[k] for tag_of[k], for k from starts[a] up to starts[a + 1].
struct ListedStates {
  using Real = double;
  static constexpr NameEnd kNameEnd = NameEnd::kFirstNul;
  const int64_t* starts;
  const int32_t* tag_of;
  const double* weights;

  void score(const NamedItems& items, Names& names, Index tags, double* emissions) const {
    std::fill_n(emissions, items.size() * tags, 0.0);
    const std::vector<uint32_t> codes = items.hashes(names);
    for (Index t = 0; t < items.size(); ++t, emissions += tags)
      for (Index i = items.starts[t]; i < items.starts[t + 1]; ++i) {
        const double value = items.features[i].value;
        if (value == 0) continue;
        const int32_t a = names.number(items.name(i), codes[i], false);
        if (a < 0) continue;
        for (Index k = starts[a]; k < starts[a + 1]; ++k) emissions[tag_of[k]] += value * weights[k];
      }
  }
};

}  // namespace chaintag
