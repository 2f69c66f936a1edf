// The tokeniser's loop over a text. chaintag/kernels/strings.py describes it.
#include "text/cutter.h"

#include "objects.h"
#include "shutdown.h"

namespace chaintag {
namespace {

StringSet read_set(nb::handle strings) {
  StringSet set;
  for (nb::handle text : Items(strings)) set.add(CodePoints(text).copy());
  return set;
}

ChunkCutter new_cutter(nb::list joins, nb::list clitics, nb::list compounds, nb::list words, nb::list rule_starts, bool ordinals, bool seams) {
  ChunkCutter cutter;
  cutter.joins = read_set(joins), cutter.clitics = read_set(clitics), cutter.words = read_set(words);
  cutter.rule_starts = read_set(rule_starts), cutter.ordinals = ordinals, cutter.seams = seams;
  cutter.is_letter = [](char32_t c) -> bool { return Py_UNICODE_ISALPHA(c); };
  for (nb::handle compound : Items(compounds)) {
    std::u32string whole;
    std::vector<size_t> sizes;
    for (nb::handle part : Items(compound))
      if (const CodePoints codes(part); codes.size()) whole += codes.copy(), sizes.push_back(codes.size());
    if (cutter.compounds.add(whole) == Index(cutter.compound_sizes.size())) cutter.compound_sizes.push_back(sizes);
  }
  return cutter;
}

nb::object offsets(const ChunkCutter* cutter, nb::str text, nb::callable sizes_of) {
  const CodePoints codes(text);
  std::vector<std::pair<Index, Index>> found;
  std::u32string chunk;
  ChunkCutter::Pieces pieces;
  for (Index start = 0, end = 0; start < codes.size(); start = ++end) {
    while (end < codes.size() && codes[end] != ' ') ++end;
    if (start == end) continue;
    auto add = [&](Index size) { found.emplace_back(start, start + size), start += size; };
    codes.copy(start, end, chunk);
    if (cutter && cutter->cut(chunk, pieces)) {
      for (std::u32string_view piece : pieces) add(piece.size());
      continue;
    }
    const nb::object unusual = result_of(PyUnicode_Substring(text.ptr(), start, end));
    const nb::object sizes = result_of(call_python(PyObject_CallOneArg, sizes_of.ptr(), unusual.ptr()));
    for (nb::handle size : Items(sizes)) add(nb::cast<Index>(size));
  }
  const WithoutCollection paused;
  nb::object pairs = result_of(PyList_New(found.size()));
  for (size_t t = 0; t < found.size(); ++t) {
    nb::object pair = new_tuple(2, [&](Index i) { return new_int(i ? found[t].second : found[t].first); });
    PyList_SET_ITEM(pairs.ptr(), t, untracked(pair).release().ptr());
  }
  return pairs;
}

nb::object substrings(nb::str text, nb::handle offsets) {
  const WithoutCollection paused;
  const Items pairs(offsets);
  nb::dict seen;  // In a long text, equal tokens share a string.
  return untracked(new_tuple(pairs.size(), [&](Index t) {
    const auto [start, end] = pairs.pair(t);
    nb::object token = result_of(PyUnicode_Substring(text.ptr(), start, end));
    if (pairs.size() < 50'000) return token;
    return result_of(Py_XNewRef(PyDict_SetDefault(seen.ptr(), token.ptr(), token.ptr())));
  }));
}

}  // namespace

void bind_cutter(nb::module_& module) {
  nb::class_<ChunkCutter>(module, "ChunkCutter");
  module.def("chunk_cutter", &new_cutter);
  module.def("token_offsets", &offsets, nb::arg("cutter").none(), nb::arg("text"), nb::arg("sizes_of"));
  module.def("substrings", &substrings);
}

}  // namespace chaintag
