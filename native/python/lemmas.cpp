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
  std::vector<KnownLemma> lemmas;
  for (nb::handle entry : Items(known)) {
    const Items fields(entry);
    lemmas.push_back({text_of(fields[0]), text_of(fields[1]), std::max(nb::cast<int32_t>(fields[2]), 1)});
  }
  return {std::move(edits), lemmas, LemmaHashing(hashing)};
}

// Each letter stays one letter. Python's tables of cases need no GIL.
void set_cases(std::u32string_view word, WordCases& cases) {
  cases.written = cases.lowered = word;
  for (char32_t& c : cases.lowered) c = Py_UNICODE_TOLOWER(c);
  cases.capitalised = cases.lowered;
  if (!word.empty()) cases.capitalised[0] = Py_UNICODE_TOUPPER(word[0]);
}

class Lemmatiser {
 public:
  Lemmatiser(const Lemmatiser&) = delete;
  Lemmatiser(nb::handle rules, nb::handle known, In<uint32_t> features, int hashing)
      : lexicon_(read_lexicon(rules, known, hashing)), ranker_(features.data(), features.size()), rows_(kLemmaFeatures + features.size()) {}

  std::tuple<Out<int64_t>, Out<int64_t>, Out<uint32_t>, Out<int32_t>> candidates(nb::handle pairs) const {
    const Items items(pairs);
    Out<int64_t> counts = empty<int64_t>({items.size()}), gold = full<int64_t>({items.size()}, -1);
    LemmaCandidates found;
    WordCases cases;
    std::u32string spelt;
    for (Index i = 0; i < items.size(); ++i) {
      const Index first = found.size();
      const std::u32string lemma = text_of(Items(items[i])[1]);
      set_cases(text_of(Items(items[i])[0]), cases);
      lexicon_.propose(cases, &lemma, found);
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

  std::tuple<nb::object, Out<int64_t>, Out<float>> lemmatise(nb::tuple tokens, In<float> queries, In<float> embeddings, float scale) {
    const Items items(tokens);
    expect_shape(queries, {items.size(), kLemmaWidth}, "queries");
    expect_shape(embeddings, {rows_, kLemmaWidth}, "embeddings");
    // Each thread works in a cache of its own. The GIL guards the list of those that are idle.
    std::unique_ptr<CandidateCache> cache;
    if (!idle_.empty()) cache = std::move(idle_.back()), idle_.pop_back();
    if (!cache) cache = std::make_unique<CandidateCache>();
    Out<int64_t> chosen = empty<int64_t>({items.size()});
    Out<float> probabilities = empty<float>({items.size()});
    // A full cache has the common words already, so it is kept, and others are dropped after the call.
    CandidateCache passing;
    CandidateCache& open = cache->is_full() ? passing : *cache;
    std::vector<std::pair<const CandidateCache*, Index>> words(items.size());
    std::u32string word;
    for (Index t = 0; t < items.size(); ++t) {
      const CodePoints codes(items[t]);
      codes.copy(0, codes.size(), word);
      const Index kept = cache->words.find(word);
      words[t] = kept >= 0 ? std::pair(cache.get(), kept) : std::pair(&open, open.words.add(word));
    }
    StringSet lemmas(std::min<Index>(items.size(), 2048));
    {
      nb::gil_scoped_release unlocked;
      add_new_words(open, embeddings.data());
      std::vector<float> scores;
      for (Index t = 0; t < items.size(); ++t) {
        const auto [own, number] = words[t];
        const Index first = own->bounds[number], count = own->bounds[number + 1] - first;
        const auto [best, probability] = LemmaRanker::choose(&own->sums[first * kLemmaWidth], count, queries.data() + t * kLemmaWidth, scale, scores);
        chosen.data()[t] = lemmas.add(own->spelling(first + best)), probabilities.data()[t] = probability;
      }
    }
    if (cache->bytes() < 2 * CandidateCache::kFullBytes) idle_.push_back(std::move(cache));
    const nb::object distinct = new_tuple(lemmas.size(), [&](Index i) {
      return result_of(PyUnicode_FromKindAndData(PyUnicode_4BYTE_KIND, lemmas[i].data(), lemmas[i].size()));
    });
    return {distinct, chosen, probabilities};
  }

 private:
  void add_new_words(CandidateCache& cache, const float* embeddings) const {
    LemmaCandidates found;
    WordCases cases;
    for (Index number = cache.bounds.size() - 1; number < cache.words.size(); ++number) {
      found.clear();
      set_cases(cache.words[number], cases);
      lexicon_.propose(cases, nullptr, found);
      ranker_.embed(found, embeddings, cache.sums);
      cache.add_candidates(found);
    }
  }

  LemmaLexicon lexicon_;
  LemmaRanker ranker_;
  Index rows_;
  std::vector<std::unique_ptr<CandidateCache>> idle_;
};

}  // namespace

void bind_lemmas(nb::module_& module) {
  nb::class_<Lemmatiser>(module, "Lemmatiser")
      .def(nb::init<nb::handle, nb::handle, In<uint32_t>, int>())
      .def("candidates", &Lemmatiser::candidates)
      .def("lemmatise", &Lemmatiser::lemmatise);
}

}  // namespace chaintag
