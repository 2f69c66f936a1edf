from collections import Counter

import pytest

from chaintag import score
from chaintag.data.sentence import Sentence
from tests.scoring.treebank import FEATURES, in_layers, treebank


def test_the_conll_2018_measures_are_those_of_universal_dependencies_own_scorer():
    """The values are those of `udtools.udeval` 0.2.9 for the same sentences as CoNLL-U."""
    theirs = {"UPOS": 0.799, "XPOS": 0.77, "UFeats": 0.734, "AllTags": 0.458, "Lemmas": 0.83}
    assert score(*treebank()).conll18 == theirs


def test_a_feature_is_correct_where_the_token_has_it_with_the_same_value():
    def features(sentences):
        tags = (tag for sentence in sentences for tag in sentence.layers["feats"])
        return {(at, *f.split("=")) for at, t in enumerate(tags) if t != "_" for f in t.split("|")}

    gold, predicted = treebank()
    sides = features(gold), features(predicted), features(gold) & features(predicted)
    counts = [Counter(name for _, name, _ in side) for side in sides]
    rows = score(gold, predicted).layers["feats"].features
    found = {name: [row.support, row.predicted, row.correct] for name, row in rows.items()}
    assert found == {name: [count[name] for count in counts] for name in FEATURES}


def test_the_order_of_a_sets_features_does_not_count():
    scores = score([["Case=Nom|Number=Sing", "_"]], [["Number=Sing|Case=Nom", "_"]])
    assert scores.accuracy == 1 and list(scores.tags) == ["Case=Nom|Number=Sing", "_"]


def test_accuracy_counts_the_features_that_ufeats_ignores():
    scores = score([["Case=Nom|Typo=Yes"]], [["Case=Nom"]])
    assert (scores.accuracy, scores.conll18) == (0, {"UFeats": 1})


def test_predictions_with_no_features_miss_them_all():
    row = score([["Case=Nom", "Case=Acc"]], [["_", "_"]]).features["Case"]
    assert (row.support, row.predicted) == (2, 0)


@pytest.mark.parametrize("lemmas", [["B-52", "I"], ["B", "I"], ["B-52", "e-mail"]])
def test_lemmas_that_look_like_span_tags_mark_no_spans(lemmas):
    gold = [in_layers(["x", "y"], upos=["X", "X"], lemma=lemmas)]
    scores = score(gold, gold).layers["lemma"]
    assert (scores.accuracy, scores.f1, scores.tags) == (1, None, {})


def test_a_lone_column_of_lemmas_is_known_by_its_likeness_to_the_words():
    gold = [Sentence(("walked", "houses", "went"), ("walk", "house", "_"), scheme="plain")]
    assert score(gold, [["walk", "hous", "go"]]).conll18 == {"Lemmas": 2 / 3}
