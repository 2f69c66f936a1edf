// The features of sequences: by name, as they are read, and then by number.
#pragma once

#include "features/names.h"
#include "features/sparse.h"

namespace chaintag {

// Where a feature's name ends. To CRFsuite it is a C string.
enum class NameEnd { kWhole, kFirstNul };

// One sequence's features by name. Item t has those from starts[t] up to starts[t + 1].
struct NamedItems {
  struct Feature {
    size_t begin, size;  // of its name, in `text`
    double value;
  };
  std::vector<char> text;
  std::vector<Feature> features;
  std::vector<int64_t> starts{0};

  Index size() const { return starts.size() - 1; }
  std::string_view name(Index k) const { return {text.data() + features[k].begin, features[k].size}; }

  void add(std::string_view name, double value) {
    features.push_back({text.size(), name.size(), value});
    text.insert(text.end(), name.begin(), name.end());
  }

  void cut_names_at_nul() {
    if (std::string_view(text.data(), text.size()).find('\0') == std::string_view::npos) return;
    for (size_t k = 0; k < features.size(); ++k) features[k].size = std::min(features[k].size, name(k).find('\0'));
  }

  // The hashes of the names. Their places in a large table are fetched together, long before they are read.
  std::vector<uint32_t> hashes(const Names& names) const {
    std::vector<uint32_t> codes(features.size());
    for (size_t k = 0; k < codes.size(); ++k) names.prefetch(codes[k] = Names::hash(name(k)));
    return codes;
  }
};

// A sparse matrix that grows by a sequence at a time, with a row for each item.
struct ItemRows {
  std::vector<int64_t> lengths, starts{0};
  std::vector<int32_t> columns;
  std::vector<float> values;

  // Unknown names are added to `names` if `add`, and otherwise left out.
  void append(const NamedItems& items, Names& names, bool add) {
    const std::vector<uint32_t> codes = items.hashes(names);
    for (Index t = 0; t < items.size(); ++t) {
      for (Index k = items.starts[t]; k < items.starts[t + 1]; ++k) {
        const float value = float(items.features[k].value);
        if (value == 0 && !add) continue;
        const int32_t column = names.number(items.name(k), codes[k], add);
        if (column >= 0) columns.push_back(column), values.push_back(value);
      }
      starts.push_back(columns.size());
    }
    lengths.push_back(items.size());
  }

  Sparse matrix(Index width) const { return {Index(starts.size()) - 1, width, starts.data(), columns.data(), values.data()}; }
};

}  // namespace chaintag
