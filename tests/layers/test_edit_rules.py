"""The edit rules, and the candidates that the kernel makes with them."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import chaintag
from chaintag.kernels.lemmas import FEATURES, WIDTH, EditRule, Hashing, Reach, lemmatiser
from chaintag.layers.edit_rules import edit_rules, rule_for

pytestmark = pytest.mark.native
WORDS = st.text("abİIıΣßǅé語😀-", min_size=1, max_size=8)


def has_gold(rules, pairs):
    return (lemmatiser(rules, [], []).candidates(pairs)[1] >= 0).tolist()


def kernel_of(pairs, **options):
    known = [(word.lower(), lemma, 2) for word, lemma in pairs]
    return lemmatiser(edit_rules(pairs), known, [], **options)


def rivals(kernel, word):
    """How many candidates a word has beside itself."""
    return kernel.candidates([(word, word)])[0][0] - 1


@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=30))
@example([("went", "go"), ("GEMACHT", "machen"), ("BERLINS", "Berlin"), ("iPhones", "iPhone")])
def test_the_rules_give_every_training_word_its_lemma(pairs):
    assert all(has_gold(edit_rules(pairs), pairs))


def test_a_rule_fits_other_words_with_its_prefix_and_ending():
    rule = rule_for("gemacht", "machen")
    assert rule == EditRule(Reach.EXACT, False, "ge", "", "t", "en")
    pairs = [("Gesagt", "sagen"), ("besagt", "sagen"), ("get", "en")]
    assert has_gold([rule], pairs) == [True, False, False]


def test_an_ending_that_was_never_seen_is_cut_once_several_like_it_were():
    endings = ["ler", "lerde", "lerden", "lerim", "lerimiz"]
    pairs, unseen = [("ev" + ending, "ev") for ending in endings], [("gözlerinizdeki", "göz")]
    assert has_gold(edit_rules(pairs[:-1]), unseen) == [False]
    assert has_gold(edit_rules(pairs), unseen) == [True]


def test_every_token_gets_a_lemma_and_the_softmaxs_probability():
    tokens = ("dogs", "", "\ud800", "s" * 100_000, "dogs")
    queries, embeddings = (np.zeros((n, WIDTH), np.float32) for n in (len(tokens), FEATURES))
    kernel = kernel_of([("cats", "cat"), ("hats", "hat")], embeddings=embeddings)
    lemmas, places, probabilities = kernel.lemmatise(tokens, queries, 1)
    assert tuple(lemmas[place] for place in places) == tokens
    np.testing.assert_allclose(probabilities, [0.5, 1, 1, 0.5, 0.5], rtol=1e-6)


def test_an_abbreviation_is_no_rule_for_other_words_but_a_shared_ending_is():
    pairs = [("Feb", "February"), ("sag", "sagen"), ("geh", "gehen"), ("lauf", "laufen")]
    asked = [("Feb", "February"), ("dog", "dogruary"), ("komm", "kommen")]
    gold = lemmatiser(edit_rules(pairs), [], []).candidates(asked)[1]
    assert (gold >= 0).tolist() == [True, False, True]


@pytest.mark.parametrize("word", ["josé", "café", "swam", "k-pop"])
def test_a_rule_fits_only_its_own_ending(word):
    rules = edit_rules([("k", "thousand"), ("b", "building"), ("r", "be"), ("j", "joule")])
    assert not any(has_gold(rules, [(word, rule.addition) for rule in rules]))


def test_a_rule_of_one_word_invents_no_lemma_for_another():
    pairs = [("bought", "buy"), ("thot", "thought"), ("dived", "dive"), ("liked", "like")]
    kernel = kernel_of(pairs)
    assert [rivals(kernel, word) for word in ("drought", "spot", "bought", "hiked")] == [0, 0, 1, 1]


def test_a_short_stem_needs_a_shared_rule_and_a_known_lemma():
    kernel = kernel_of([("sang", "sing"), ("sprang", "spring"), ("rings", "ring")])
    assert [rivals(kernel, word) for word in ("rang", "bang")] == [1, 0]


@pytest.mark.parametrize("hashing", [Hashing.ORDERED, Hashing.XORED])
def test_a_words_only_lemma_looks_unlike_its_rival_unless_the_model_learnt_otherwise(hashing):
    kernel = kernel_of([("went", "go")], hashing=hashing)
    itself, seen = kernel.candidates([("went", "go")])[2][:, -1]
    assert (itself == seen) == (hashing == Hashing.XORED)


def test_training_sees_the_count_of_an_irregular_form_that_it_has_once():
    once = lemmatiser(edit_rules([("went", "go")]), [("went", "go", 1)], [])
    counted = once.candidates([("went", "go")])[2][:, -1]
    assert counted[0] != counted[1]


@pytest.mark.parametrize("others", [0, 3, 500])
def test_each_known_feature_has_its_own_row_however_crowded_the_table(others):
    pairs = [(f"{stem}s", stem) for stem in ("cat", "hat", "bat", "dog", "log")]
    hashes = kernel_of(pairs).candidates(pairs)[2]
    own = np.unique(hashes)[::2].tolist()
    # These share the table's last place, and so spill over into its first ones.
    features = list(dict.fromkeys([*range(2**32 - others, 2**32), *own]))
    known = [(word, lemma, 2) for word, lemma in pairs]
    rows = lemmatiser(edit_rules(pairs), known, features).candidates(pairs)[3]
    numbers = {feature: FEATURES + number for number, feature in enumerate(features)}
    expected = [[numbers.get(x, kind) for kind, x in enumerate(row)] for row in hashes.tolist()]
    assert rows.tolist() == expected


def test_a_words_lemma_does_not_depend_on_the_words_that_came_before():
    pairs, random = [("cats", "cat"), ("hats", "hat"), ("flies", "fly")], np.random.default_rng(0)
    tokens = ("spies", "dogs", "Dogs", "a", "dogs", "ties")
    queries, embeddings = (random.normal(size=(n, WIDTH)).astype("f") for n in (6, FEATURES))

    def answers(kernel):
        lemmas, places, chances = kernel.lemmatise(tokens, queries, 1)
        return [lemmas[place] for place in places], chances.tolist()

    used = kernel_of(pairs, embeddings=embeddings)
    for earlier in ("ties", "bats", "dogs"), ("s" * 4_000_000,), ("dogs",):  # one fills the cache
        used.lemmatise(earlier, queries[: len(earlier)], 1)
        assert answers(used) == answers(kernel_of(pairs, embeddings=embeddings))


def test_one_sentence_given_many_times_teaches_its_lemmas_and_their_rule():
    layers = {"upos": ("PROPN", "VERB", "ADV"), "lemma": ("Ada", "walk", "home")}
    corpus = [chaintag.Sentence(("Ada", "walked", "home"), layers["upos"], layers=layers)] * 40
    tagger = chaintag.train(corpus, epochs=10, threads=1, quiet=True)
    assert tagger.tag("Ada talked").layers["lemma"].tags == ("Ada", "talk")
