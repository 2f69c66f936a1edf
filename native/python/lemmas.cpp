// The lemmatiser as a Python class. chaintag/kernels/lemmas.py describes it.
#include <nanobind/stl/tuple.h>

#include <memory>

#include "arrays.h"
#include "layers/lemma_ranker.h"
#include "objects.h"

namespace chaintag {
namespace {

std::u32string text_of(nb::handle text) { return CodePoints(text).copy(); }

LemmaLexicon read_lexicon(nb::handle rules, nb::handle known, int hashing) {
  std::vector<EditRule> edits;
  for (nb::handle rule : Items(rules)) {
    const Items fields(rule);
    edits.push_back({nb::cast<int>(fields[0]), nb::cast<bool>(fields[1]), text_of(fields[2]), text_of(fields[3]), text_of(fields[4]), text_of(fields[5])});
  }
  KnownLemmas lemmas;
  std::u32string scratch;
  for (nb::handle entry : Items(known)) {
    const Items fields(entry);
    lemmas.words.add(CodePoints(fields[0]).copy(scratch));
    lemmas.lemmas.add(CodePoints(fields[1]).copy(scratch));
    lemmas.counts.push_back(std::max(nb::cast<int32_t>(fields[2]), 1));
  }
  return {std::move(edits), lemmas, LemmaHashing(hashing)};
}

// Appends a word's cases to `letters`, of which they are views. Each letter stays one letter.
// Python's tables of cases need no GIL.
WordCases add_cases(std::u32string_view word, std::u32string& letters) {
  const size_t size = word.size();
  letters.append(word).append(word).append(word);
  char32_t *written = letters.data() + letters.size() - 3 * size, *lowered = written + size, *capitalised = lowered + size;
  for (size_t i = 0; i < size; ++i) capitalised[i] = lowered[i] = Py_UNICODE_TOLOWER(word[i]);
  if (size) capitalised[0] = Py_UNICODE_TOUPPER(word[0]);
  return {{written, size}, {lowered, size}, {capitalised, size}};
}

class Lemmatiser {
 public:
  Lemmatiser(const Lemmatiser&) = delete;
  Lemmatiser(nb::handle rules, nb::handle known, In<uint32_t> features, int hashing, In<float> embeddings)
      : lexicon_(read_lexicon(rules, known, hashing)),
        ranker_(features.data(), features.size(), optional_data(embeddings, {kLemmaFeatures + Index(features.size()), kLemmaWidth}, "embeddings")) {}

  std::tuple<Out<int64_t>, Out<int64_t>, Out<uint32_t>, Out<int32_t>> candidates(nb::handle pairs) const {
    const Items items(pairs);
    Out<int64_t> counts = empty<int64_t>({items.size()}), gold = full<int64_t>({items.size()}, -1);
    LemmaCandidates found;
    std::u32string letters, spelt;
    for (Index i = 0; i < items.size(); ++i) {
      const Index first = found.size();
      const std::u32string lemma = text_of(Items(items[i])[1]);
      letters.clear();
      lexicon_.propose(add_cases(text_of(Items(items[i])[0]), letters), &lemma, found);
      counts.data()[i] = found.size() - first;
      for (Index c = 0; c < counts.data()[i]; ++c)
        if (found[first + c].spell(spelt), spelt == lemma) gold.data()[i] = c;
    }
    const Index count = found.size();
    Out<uint32_t> features = empty<uint32_t>({count, kLemmaFeatures});
    Out<int32_t> rows = empty<int32_t>({count, kLemmaFeatures});
    for (Index c = 0; c < count; ++c)
      for (Index f = 0; f < kLemmaFeatures; ++f)
        features.data()[c * kLemmaFeatures + f] = found[c].features[f], rows.data()[c * kLemmaFeatures + f] = int32_t(ranker_.row(found[c], f));
    return {counts, gold, features, rows};
  }

  std::tuple<nb::object, Out<int64_t>, Out<float>> lemmatise(nb::tuple tokens, In<float> queries, float scale) {
    const Items items(tokens);
    expect_shape(queries, {items.size(), kLemmaWidth}, "queries");
    if (!ranker_.has_embeddings()) throw std::invalid_argument("the embeddings are missing");
    // Each thread works in a cache of its own. The GIL guards the list of those that are idle.
    std::unique_ptr<CandidateCache> cache;
    if (!idle_.empty()) cache = std::move(idle_.back()), idle_.pop_back();
    if (!cache) cache = std::make_unique<CandidateCache>(), cache->reserve();
    Out<int64_t> chosen = empty<int64_t>({items.size()});
    Out<float> probabilities = empty<float>({items.size()});
    const std::vector<CodePoints> codes(items.begin(), items.end());
    StringSet lemmas(std::min<Index>(items.size(), 2048));
    {
      nb::gil_scoped_release unlocked;
      choose_all(codes, *cache, queries.data(), scale, lemmas, chosen.data(), probabilities.data());
    }
    if (cache->bytes() < 2 * CandidateCache::kFullBytes) idle_.push_back(std::move(cache));
    const nb::object distinct = new_tuple(lemmas.size(), [&](Index i) {
      return result_of(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, lemmas[i].data(), lemmas[i].size()));
    });
    return {distinct, chosen, probabilities};
  }

 private:
  // It goes word by word, so that each one's candidates are fetched once.
  void choose_all(const std::vector<CodePoints>& tokens, CandidateCache& cache, const float* queries, float scale, StringSet& lemmas,
                  int64_t* chosen, float* probabilities) const {
    StringSet words(std::min<Index>(tokens.size(), 2048));
    std::vector<Index> last_token, earlier_token;  // of each word, and of each token's word
    std::u32string scratch;
    for (const CodePoints& token : tokens) {
      const Index word = words.add(token.copy(scratch));
      last_token.resize(words.size(), -1);
      earlier_token.push_back(std::exchange(last_token[word], earlier_token.size()));
    }
    // A full cache has the common words already, so it is kept, and others are dropped after the call.
    CandidateCache passing;
    CandidateCache& open = cache.is_full() ? passing : cache;
    std::vector<std::pair<const CandidateCache*, Index>> places(words.size());
    cache.words.find_each(words, [&](Index word, Index number) { places[word] = {&cache, number}; });
    for (Index word = 0; word < words.size(); ++word)
      if (places[word].second < 0) places[word] = {&open, open.words.add(words[word])};
    add_new_words(open);
    std::vector<float> scores;
    for (Index word = 0; word < words.size(); ++word) {
      if (word + 2 < words.size()) places[word + 2].first->prefetch(places[word + 2].second);
      const auto [own, number] = places[word];
      const Index first = own->bounds[number], count = own->bounds[number + 1] - first;
      for (Index t = last_token[word], spelt = -1, lemma = 0; t >= 0; t = earlier_token[t]) {
        const auto [best, probability] = LemmaRanker::choose(&own->sums[first * kLemmaWidth], count, queries + t * kLemmaWidth, scale, scores);
        if (std::exchange(spelt, best) != best) lemma = lemmas.add(own->spell(first + best, lexicon_, scratch));
        chosen[t] = lemma, probabilities[t] = probability;
      }
    }
  }

  void add_new_words(CandidateCache& cache) const {
    LemmaCandidates found;
    for (Index number = cache.bounds.size() - 1; number < cache.words.size(); ++number) {
      found.clear();
      lexicon_.propose(add_cases(cache.words[number], cache.letters), nullptr, found);
      ranker_.embed(found, cache.sums);
      cache.add_candidates(found);
    }
  }

  LemmaLexicon lexicon_;
  LemmaRanker ranker_;
  std::vector<std::unique_ptr<CandidateCache>> idle_;
};

}  // namespace

void bind_lemmas(nb::module_& module) {
  nb::class_<Lemmatiser>(module, "Lemmatiser")
      .def(nb::init<nb::handle, nb::handle, In<uint32_t>, int, In<float>>(), nb::arg("rules"), nb::arg("known"), nb::arg("features"), nb::arg("hashing"),
           nb::arg("embeddings").none())
      .def("candidates", &Lemmatiser::candidates)
      .def("lemmatise", &Lemmatiser::lemmatise);
}

}  // namespace chaintag
