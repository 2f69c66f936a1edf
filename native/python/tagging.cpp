// The network for tagging as Python classes. chaintag/kernels/tagging.py describes them.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "cells.h"
#include "network/float_encoder.h"
#include "network/inference.h"
#include "network/int8_encoder.h"
#include "objects.h"
#include "string_tables.h"

namespace chaintag {
namespace {

using namespace nb::literals;

// Adds a word's spellings in the order of `Spelling`.
void add_spellings(nb::handle word, StringList& spellings, std::u32string& scratch) {
  // Those of `str` itself, which a subclass cannot change. They live as long as the interpreter.
  auto method = [](const char* name) { return result_of(PyObject_GetAttrString(reinterpret_cast<PyObject*>(&PyUnicode_Type), name)).release(); };
  static const nb::handle methods[] = {method("lower"), method("capitalize"), method("casefold")};
  for (nb::handle each : methods) {
    const nb::object changed = result_of(PyObject_CallOneArg(each.ptr(), word.ptr()));
    spellings.add(CodePoints(changed).copy(scratch));
  }
  for (char32_t& c : CodePoints(word).copy(scratch)) c = Py_UNICODE_ISUPPER(c) ? 'X' : Py_UNICODE_ISALPHA(c) ? 'x' : Py_UNICODE_ISDIGIT(c) ? 'd' : c;
  spellings.add(scratch);
}

Text read_text(nb::handle sentences) {
  const WithoutCollection paused;
  Text text;
  Index tokens = 0;
  for (nb::handle sentence : Items(sentences)) tokens += text.lengths.emplace_back(Items(sentence).size());
  text.words = StringSet(std::min<Index>(tokens, 2048));
  text.tokens.reserve(tokens);
  std::u32string word;
  for (nb::handle sentence : Items(sentences))
    for (nb::handle token : Items(sentence)) {
      const CodePoints codes(token);
      const Index known = text.words.size(), number = text.words.add(codes.copy(word));
      text.tokens.push_back(int32_t(number));
      if (number < known) continue;
      text.first_spellings.push_back(codes.is_ascii() ? -1 : text.spellings.size());
      if (!codes.is_ascii()) add_spellings(token, text.spellings, word);
    }
  return text;
}

nb::object distinct_words(const Text& text) {
  const WithoutCollection paused;
  return new_tuple(text.words.size(), [&](Index i) {
    return result_of(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, text.words[i].data(), text.words[i].size()));
  });
}

// A feature's kind, the length of its affix, its StringTable and its embeddings.
using FeatureArrays = std::tuple<std::string, size_t, nb::object, In<float>>;

// A block of vectors, and its codes if those are centres.
using VectorArrays = std::tuple<In<uint16_t>, std::optional<In<uint8_t>>>;

std::vector<VectorBlock> read_vectors(const std::vector<VectorArrays>& arrays, Index width, const StringTable* words) {
  std::vector<VectorBlock> blocks;
  Index rows = 0;
  for (const auto& [halves, codes] : arrays) {
    const Index count = codes ? size_of(*codes, 0) : size_of(halves, 0), size = codes ? size_of(halves, 2) : 1;
    if (size != 1 && size != 2 && size != 4) throw std::invalid_argument("the centres have the wrong shape");
    const Index groups = (width + size - 1) / size;
    expect_shape(halves, codes ? Shape{groups, 256, size} : Shape{count, width}, "vectors");
    if (codes) expect_shape(*codes, {count, groups}, "codes");
    blocks.push_back({count, halves.data(), codes ? codes->data() : nullptr, groups, size});
    rows += count;
  }
  if (words && rows < words->size()) throw std::invalid_argument("a word has no vector");
  return blocks;
}

class BoundEmbedder {
 public:
  BoundEmbedder(std::vector<FeatureArrays> features, nb::object vector_words, std::vector<VectorArrays> vectors, Index vector_width,
                float vector_scale, bool tuned, nb::object subwords, In<float> subword_embeddings, In<int64_t> characters, In<float> responses)
      : features_(std::move(features)), vector_words_(vector_words), subwords_(subwords), vectors_(vectors), characters_(characters),
        subword_embeddings_(subword_embeddings), responses_(responses) {
    const StringTable* known = vector_words.is_none() ? nullptr : read_string_table(vector_words);
    if (vector_width < 0) throw std::invalid_argument("the vectors' width is out of range");
    embedder.vectors = {known, read_vectors(vectors, vector_width, known), vector_width, vector_scale, tuned};
    for (const auto& [kind, length, values, rows] : features_) {
      embedder.features.push_back({read_kind(kind), length, read_string_table(values), rows.data(), size_of(rows, 1)});
      expect_shape(rows, {embedder.features.back().values->size() + 1, size_of(rows, 1)}, "a feature's embeddings");
    }
    if (tuned && (embedder.features.empty() || embedder.features[0].width != embedder.vectors.width))
      throw std::invalid_argument("tuned vectors need a feature of their width");
    embedder.subwords = {read_string_table(subwords), subword_embeddings.data(), size_of(subword_embeddings, 1)};
    expect_shape(subword_embeddings, {embedder.subwords.known->size() + 1, embedder.subwords.width}, "the subwords' embeddings");
    embedder.characters = {characters.data(), Index(characters.size()), responses.data(), size_of(responses, 2)};
    expect_shape(responses, {std::max<Index>(size_of(responses, 0), 2), 3, size_of(responses, 2)}, "responses");
    expect_shape(characters, {std::max<Index>(characters.size(), 1)}, "characters");
    expect_range(characters, 0, size_of(responses, 0) - 1, "a character");
  }

  Embedder embedder;

 private:
  static FeatureTable::Kind read_kind(const std::string& name) {
    if (name == "word") return FeatureTable::kWord;
    if (name == "shape") return FeatureTable::kShape;
    if (name == "prefix") return FeatureTable::kPrefix;
    if (name == "suffix") return FeatureTable::kSuffix;
    throw std::invalid_argument("unknown feature " + name);
  }

  // These keep the arrays alive.
  std::vector<FeatureArrays> features_;
  nb::object vector_words_, subwords_;
  std::vector<VectorArrays> vectors_;
  In<int64_t> characters_;
  In<float> subword_embeddings_, responses_;
};

DocumentContext new_context(In<float> document_weights, In<float> bias, In<float> head) {
  const Index size = bias.size(), outputs = size_of(head, 0);
  if (size == 0 || outputs == 0) throw std::invalid_argument("the context has no units or no outputs");
  expect_shape(document_weights, {size, size}, "document weights");
  expect_shape(head, {outputs, size}, "head");
  return {document_weights.data(), bias.data(), head.data(), size, outputs};
}

bool is_finite(const In<float>& array) {
  return std::all_of(array.data(), array.data() + array.size(), [](float x) { return std::abs(x) < 1e30f; });
}

std::unique_ptr<Encoder> new_encoder(const std::vector<CellArrays>& weights, Index inputs, const In<float>& head, const std::string& precision) {
  Layers layers;
  bool are_finite = is_finite(head);
  for (const CellArrays& arrays : weights) {
    expect_shape(arrays[1], {size_of(weights[0][1], 0), size_of(weights[0][1], 1)}, "hidden weights");
    layers.push_back({read_cell(arrays, 0, inputs), read_cell(arrays, 1, inputs)});
    inputs = 2 * layers[0][0].hidden;
    are_finite &= std::all_of(arrays.begin(), arrays.end(), is_finite);
  }
  if (layers.empty()) throw std::invalid_argument("the encoder has no layers");
  const Index outputs = size_of(head, 0);
  expect_shape(head, {outputs, inputs}, "head");
  if (precision == "bfloat16") return std::make_unique<FloatEncoder<BFloat16IfSupported>>(layers, head.data(), outputs);
  if (precision != "float32" && precision != "int8") throw std::invalid_argument("unknown precision " + precision);
  // Integers would hide a NaN, which floats carry on to the error that it deserves.
  if (precision == "int8" && are_finite) return std::make_unique<int8::Encoder>(layers, head.data(), outputs);
  return std::make_unique<FloatEncoder<Float32>>(layers, head.data(), outputs);
}

class BoundNetwork {
 public:
  BoundNetwork(const BoundEmbedder& bound, std::vector<CellArrays> cells, In<float> head, const DocumentContext* context, const std::string& precision,
               Index cache_bytes)
      : network_(bound.embedder, new_encoder(cells, bound.embedder.width(), head, precision), size_of(head, 0), context, cache_bytes),
        given_width_(bound.embedder.vectors.known ? 0 : bound.embedder.vectors.width), has_context_(context) {
    if (context && context->products() != size_of(head, 0)) throw std::invalid_argument("the head does not fit the context");
  }

  Index state_size() const { return network_.state_size(); }

  Out<float> run(const Text& text, In<float> vectors, const std::vector<Index>& passages, int threads) {
    const float* given = given_vectors(text, vectors);
    const Index sentences = text.lengths.size();
    const bool are_valid = passages.empty() ? sentences == 0 : passages[0] == 0 && passages.back() < sentences;
    if (has_context_ && !(are_valid && std::is_sorted(passages.begin(), passages.end())))
      throw std::invalid_argument("the passages must start at sentences, rising from 0");
    Out<float> scores = empty<float>({Index(text.tokens.size()), network_.outputs()});
    nb::gil_scoped_release unlocked;
    const auto states = allocate<float>(text.tokens.size() * state_size());
    network_.encode(text, given, states.get(), threads);
    network_.score(text, states.get(), passages, scores.data(), threads);
    return scores;
  }

  Out<float> encode(const Text& text, In<float> vectors, int threads) {
    const float* given = given_vectors(text, vectors);
    Out<float> states = empty<float>({Index(text.tokens.size()), state_size()});
    nb::gil_scoped_release unlocked;
    network_.encode(text, given, states.data(), threads);
    return states;
  }

  void add_part(const Text& text, In<float> states, LongDocument& document, int threads) const {
    check_part(text, states);
    nb::gil_scoped_release unlocked;
    network_.add_part(text, states.data(), document, threads);
  }

  Out<float> score_part(const Text& text, In<float> states, LongDocument& document, int threads) const {
    check_part(text, states);
    Out<float> scores = empty<float>({Index(text.tokens.size()), network_.outputs()});
    nb::gil_scoped_release unlocked;
    network_.score_part(text, states.data(), document, scores.data(), threads);
    return scores;
  }

 private:
  const float* given_vectors(const Text& text, const In<float>& vectors) const {
    if (given_width_ && !vectors.is_valid()) throw std::invalid_argument("the words' vectors are missing");
    return optional_data(vectors, {text.words.size(), given_width_}, "vectors");
  }

  void check_part(const Text& text, const In<float>& states) const {
    if (!has_context_) throw std::invalid_argument("the network reads no documents");
    expect_shape(states, {Index(text.tokens.size()), state_size()}, "states");
  }

  Network network_;
  Index given_width_;
  bool has_context_;
};

}  // namespace

void bind_tagging(nb::module_& module) {
  nb::class_<Text>(module, "Text").def("words", &distinct_words).def_ro("lengths", &Text::lengths);
  nb::class_<BoundEmbedder>(module, "Embedder")
      .def(nb::init<std::vector<FeatureArrays>, nb::object, std::vector<VectorArrays>, Index, float, bool, nb::object, In<float>, In<int64_t>, In<float>>(), "features"_a,
           "vector_words"_a.none(), "vectors"_a, "vector_width"_a, "vector_scale"_a, "tuned"_a, "subwords"_a, "subword_embeddings"_a, "characters"_a, "responses"_a);
  nb::class_<DocumentContext>(module, "DocumentContext");
  module.def("document_context", &new_context);
  nb::class_<LongDocument>(module, "LongDocument").def(nb::init<Index>());
  nb::class_<BoundNetwork>(module, "Network")
      .def(nb::init<const BoundEmbedder&, std::vector<CellArrays>, In<float>, const DocumentContext*, const std::string&, Index>(), "embedder"_a,
           "cells"_a, "head"_a, "context"_a.none(), "precision"_a, "cache_bytes"_a, nb::keep_alive<1, 2>(), nb::keep_alive<1, 5>())
      .def_static("read", &read_text)
      .def_prop_ro("state_size", &BoundNetwork::state_size)
      .def("encode", &BoundNetwork::encode, "text"_a, "vectors"_a.none(), "threads"_a)
      .def("add_part", &BoundNetwork::add_part)
      .def("score_part", &BoundNetwork::score_part)
      .def("run", &BoundNetwork::run, "text"_a, "vectors"_a.none(), "passages"_a, "threads"_a);
}

}  // namespace chaintag
