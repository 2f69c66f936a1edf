// The lemmas that edit rules make of a word, and the features by which a model ranks them.
// Stored models' weights are indexed by the features' hashes, so those must never change.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <string>

#include "layers/hash_map.h"
#include "text/string_list.h"

namespace chaintag {

// A word becomes new_prefix + its stem + addition, where it was old_prefix + stem + ending.
struct EditRule {
  // kOpen fits any ending that starts with the one letter of `ending`. kWhole has no stem.
  enum Reach { kExact, kOpen, kWhole };

  int reach;
  bool capitalises;
  std::u32string old_prefix, new_prefix, ending, addition;
};

// The words of the training set in lower case, once with each of their lemmas, and how often they have it.
struct KnownLemmas {
  StringList words, lemmas;
  std::vector<int32_t> counts;
};

// A word as it is written, in lower case, and with only its first letter a capital. All have one length.
struct WordCases {
  std::u32string_view written, lowered, capitalised;
};

constexpr Index kLemmaFeatures = 10;

// A lemma's new prefix, its stem and its addition: views of a rule and of the word's cases.
using LemmaParts = std::array<std::u32string_view, 3>;

struct LemmaCandidate {
  LemmaParts parts;
  uint64_t hash;     // of the lemma
  size_t rule, cut;  // the rule's number, and where its ending starts in the word
  uint64_t form;     // the case of the word that the rule was applied to
  bool is_irregular;  // it is a candidate only because training gave this word this lemma
  std::array<uint32_t, kLemmaFeatures> features;

  void spell(std::u32string& lemma) const { lemma.assign(parts[0]).append(parts[1]).append(parts[2]); }
};

using LemmaCandidates = std::vector<LemmaCandidate>;

// As `Hashing` in chaintag/kernels/lemmas.py.
enum class LemmaHashing { kOrdered, kXored, kLoose };

class LemmaLexicon {
 public:
  LemmaLexicon(std::vector<EditRule> rules, const KnownLemmas& known, LemmaHashing hashing)
      : rules_(std::move(rules)), by_ending_(rules_.size()), counts_(2 * known.counts.size()), forms_(known.counts.size()),
        hashing_(hashing) {
    for (size_t number = 0; number < rules_.size(); ++number) {
      const EditRule& rule = rules_[number];
      Hash key = no_ending(rule.reach == EditRule::kOpen);
      for (size_t i = rule.ending.size(); i--;) key = key.then(rule.ending[i]);
      if (!by_ending_[key.value]) lists_.emplace_back(), by_ending_.add(key.value, int32_t(lists_.size()));
      lists_[by_ending_[key.value] - 1].push_back({uint32_t(number), rule.reach == EditRule::kWhole ? 0 : rule.old_prefix[0]});
    }
    rules_.push_back({});  // which leaves a word unchanged
    for (const EditRule& rule : rules_) edits_.push_back(Hash{3}.then(rule.old_prefix).then(rule.new_prefix).then(rule.addition));
    uses_.resize(rules_.size());
    for (Index i = 0; i < known.words.size(); ++i) {
      const Hash word = kStart.then(known.words(i)), lemma = kStart.then(known.lemmas(i)), both = word.then(lemma.value);
      counts_.prefetch(word.value), counts_.prefetch(both.value), forms_.prefetch(lemma.value);
      if (known.words(i) != known.lemmas(i)) count_uses(known.words(i), known.lemmas(i));
      counts_.add(word.value, known.counts[i]), counts_.add(both.value, known.counts[i]), forms_.add(lemma.value, 1);
    }
    // In a corpus so small that no rule serves several words, one word must do.
    regular_uses_ = std::clamp<size_t>(*std::max_element(uses_.begin(), uses_.end()), 1, kRegularUses);
  }

  // Appends the word's candidates, of which there is at least one. In training, `gold` is this token's lemma,
  // which the counts then leave out: a word that was seen once must look as an unseen one will.
  // An irregular lemma stays in the counts, since no unseen word can have it.
  void propose(const WordCases& word, const std::u32string* gold, LemmaCandidates& found) const {
    const Hash lowered = kStart.then(word.lowered);
    const uint64_t casing = 3 * (word.written != word.lowered) + 6 * (word.written == word.capitalised);
    Word whole{word, lowered, casing, counts_[lowered.value], gold ? kStart.then(*gold).value : 0, gold != nullptr, found.size()};
    apply_rules(whole, word.lowered, kLowered, found);
    if (word.written != word.lowered) apply_rules(whole, word.written, kWritten, found);
    if (word.capitalised != word.lowered && word.capitalised != word.written) apply_rules(whole, word.capitalised, kCapitalised, found);
    for (size_t number = whole.first_candidate; number < found.size(); ++number)
      if (found[number].hash == whole.gold && found[number].is_irregular) whole.has_gold = false;
    for (size_t number = whole.first_candidate; number < found.size(); ++number) describe(whole, found[number]);
  }

  const EditRule& rule(size_t number) const { return rules_[number]; }

 private:
  static constexpr Hash kStart{2};
  static constexpr size_t kLongestEnding = 32, kLongStem = 3, kRegularUses = 2;
  static constexpr char32_t kFirstSyllable = 0x2E80;  // where the Chinese, Japanese and Korean scripts start
  enum Case { kLowered, kWritten, kCapitalised };

  struct ListedRule {
    uint32_t number;
    char32_t initial;  // of its old prefix, or 0
  };

  struct Word {
    const WordCases& cases;
    Hash hash;
    uint64_t casing;
    int32_t count;
    uint64_t gold;
    bool has_gold;
    size_t first_candidate;
    std::bitset<1024> met = {};                        // its candidates' hashes, in part
    std::array<Hash, kLongestEnding + 1> starts = {};  // the hashes of the first letters of the case at hand
  };

  // Calls `visit` with the number of each rule that fits the text, and where its ending starts.
  template <class Visit>
  void for_each_rule(std::u32string_view text, Visit visit) const {
    auto apply = [&](Hash key, size_t cut) {
      if (const int32_t list = by_ending_[key.value])
        for (const auto& [number, initial] : lists_[list - 1]) {
          if (initial && (text.empty() || initial != text[0])) continue;
          const EditRule& rule = rules_[number];
          const size_t prefix = rule.old_prefix.size();
          const bool has_start = rule.reach == EditRule::kWhole ? cut == 0 : cut > prefix && text.substr(0, prefix) == rule.old_prefix;
          if (has_start && (is_loose() || text.substr(cut, rule.reach == EditRule::kOpen ? 1 : text.npos) == rule.ending)) visit(number, cut);
        }
    };
    Hash ending = no_ending(false);
    apply(ending, text.size());
    for (size_t cut = text.size(); cut-- && text.size() - cut <= kLongestEnding;) {
      apply(ending = ending.then(text[cut]), cut);
      apply(no_ending(true).then(text[cut]), cut);
    }
  }

  static LemmaParts parts_of(const EditRule& rule, std::u32string_view text, size_t cut) {
    const size_t skipped = std::min(rule.old_prefix.size(), cut);
    return {rule.new_prefix, text.substr(skipped, cut - skipped), rule.addition};
  }

  // Counts a known word for the rules that give its lemma. The word is in lower case, so the stem's first letter may differ.
  void count_uses(std::u32string_view word, std::u32string_view lemma) {
    for_each_rule(word, [&](size_t number, size_t cut) {
      const auto [prefix, stem, addition] = parts_of(rules_[number], word, cut);
      if (stem.empty() || lemma.size() != prefix.size() + stem.size() + addition.size()) return;
      uses_[number] += lemma.substr(0, prefix.size()) == prefix && lemma.substr(prefix.size() + 1, stem.size() - 1) == stem.substr(1) &&
                       last(lemma, addition.size()) == addition;
    });
  }

  void apply_rules(Word& word, std::u32string_view text, Case form, LemmaCandidates& found) const {
    word.starts[0] = kStart;
    for (size_t size = 0; size < std::min(text.size(), kLongestEnding); ++size) word.starts[size + 1] = word.starts[size].then(text[size]);
    if (form != kCapitalised) add(word, text, form, rules_.size() - 1, text.size(), found);
    for_each_rule(text, [&](size_t number, size_t cut) {
      if (rules_[number].capitalises == (form == kCapitalised)) add(word, text, form, number, cut, found);
    });
  }

  // Adds the lemma of a rule whose ending starts at `cut`, unless an earlier rule gave the same or nothing speaks for it.
  void add(Word& word, std::u32string_view text, Case form, size_t number, size_t cut, LemmaCandidates& found) const {
    const LemmaParts parts = parts_of(rules_[number], text, cut);
    const bool starts_alike = parts[0].empty() && parts[1].size() == cut && cut <= kLongestEnding;
    const uint64_t hash = (starts_alike ? word.starts[cut] : kStart.with(parts[0]).with(parts[1])).then(parts[2]).value;
    auto is_same = [=](const LemmaCandidate& other) { return other.hash == hash; };
    if (word.met[hash % word.met.size()] && std::any_of(found.begin() + word.first_candidate, found.end(), is_same)) return;
    LemmaCandidate candidate{parts, hash, number, cut, form, false, {}};
    candidate.is_irregular = !is_loose() && !is_related(word, candidate, text);
    if (candidate.is_irregular && !was_seen(word, hash)) return;
    found.push_back(candidate);
    word.met[hash % word.met.size()] = true;
    forms_.prefetch(hash);
    if (word.count) counts_.prefetch(word.hash.then(hash).value);
  }

  // Whether a word could have a lemma that training never gave it. Either the rule changes only its case,
  // or two of these hold: the rule serves several words, it keeps a long stem, and the lemma is another word's.
  bool is_related(const Word& word, const LemmaCandidate& candidate, std::u32string_view text) const {
    const auto& [prefix, stem, addition] = candidate.parts;
    if (stem.size() == text.size() && prefix.empty() && addition.empty()) return true;
    if (stem.empty()) return false;
    const bool is_long = stem.size() >= kLongStem || 2 * stem.size() >= text.size() || stem[0] >= kFirstSyllable;
    // An open rule would leave the first letter of almost any word.
    if (!is_long && stem.size() == 1 && rules_[candidate.rule].reach == EditRule::kOpen) return false;
    const bool is_regular = uses_[candidate.rule] >= regular_uses_;
    if (is_long == is_regular) return is_long;
    const int32_t forms = forms_[candidate.hash];
    return forms > 1 || (forms == 1 && !was_seen(word, candidate.hash));
  }

  bool was_seen(const Word& word, uint64_t lemma) const {
    return (word.has_gold && lemma == word.gold) || (word.count && counts_[word.hash.then(lemma).value]);
  }

  // Fills in a candidate's features. It is apart from `add`, so that the counts are fetched meanwhile.
  void describe(const Word& word, LemmaCandidate& candidate) const {
    const uint64_t hash = candidate.hash;
    const int32_t with_lemma = word.count ? counts_[word.hash.then(hash).value] : 0;
    const int32_t alike = with_lemma - (word.has_gold && hash == word.gold), in_all = word.count - word.has_gold;
    const auto& [prefix, kept, addition] = candidate.parts;
    const uint64_t other_forms = bucket(forms_[hash] - (with_lemma > 0)), length = std::min<size_t>(prefix.size() + kept.size() + addition.size(), 12);
    const std::u32string_view lowered = word.cases.lowered, stem = lowered.substr(0, candidate.cut), ending = lowered.substr(candidate.cut);
    const Hash edit = edits_[candidate.rule];
    const Hash features[kLemmaFeatures] = {
        edit.then(candidate.form + word.casing).then(ending.empty()),
        edit.then(ending),
        edit.then(ending.substr(0, 3)),
        edit.then(last(stem, 1)).then(ending.substr(0, 2)),
        edit.then(last(stem, 2)).then(ending.substr(0, 1)),
        edit.then(last(stem, 3)),
        pair(length, std::min<size_t>(ending.size(), 12)),
        Hash{hash},
        pair(other_forms, std::min<uint64_t>(length, 5)).then(ending.empty()),
        pair(bucket(alike), bucket(in_all - alike)),
    };
    for (Index i = 0; i < kLemmaFeatures; ++i) candidate.features[i] = uint32_t(Hash{features[i].value + i}.then(0).value);
  }

  bool is_loose() const { return hashing_ == LemmaHashing::kLoose; }
  Hash no_ending(bool is_open) const { return is_loose() ? Hash{is_open} : kStart.then(is_open); }
  Hash pair(uint64_t first, uint64_t second) const { return (hashing_ == LemmaHashing::kOrdered ? kStart.then(first) : Hash{first}).then(second); }
  static uint64_t bucket(int32_t count) { return (count > 0) + (count > 1) + (count > 3) + (count > 9); }
  static std::u32string_view last(std::u32string_view text, size_t size) { return text.substr(text.size() - std::min(size, text.size())); }

  std::vector<EditRule> rules_;
  std::vector<Hash> edits_;                     // of what each rule changes, but for its ending
  std::vector<std::vector<ListedRule>> lists_;  // the rules that have one ending
  HashMap by_ending_;                           // 1 + the number of its list
  HashMap counts_;                              // of each word, and of each word with a lemma
  HashMap forms_;                               // how many words have each lemma
  std::vector<size_t> uses_;                    // how many words each rule gives their lemma
  size_t regular_uses_;
  LemmaHashing hashing_;
};

}  // namespace chaintag
