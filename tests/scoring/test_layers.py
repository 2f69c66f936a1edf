from dataclasses import replace

import pytest

from chaintag import ChaintagError, compare, confidence_interval, score
from chaintag.data.annotation import Annotation, Entity
from chaintag.data.sentence import Sentence
from chaintag.data.tagged import TaggedInLayers
from tests.scoring.treebank import in_layers, treebank

BANK = Sentence(
    ("Bank", "of", "Ghana"),
    annotations={
        "upos": Annotation(("NOUN", "ADP", "PROPN"), scheme="plain"),
        "ner": Annotation(
            ("B-ORG", "I-ORG", "I-ORG"), scheme="BIO", spans=((0, 3, "ORG"), (2, 3, "LOC"))
        ),
    },
)


def alone(sentences, name):
    return [sentence.layer(name) for sentence in sentences]


def test_each_layer_scores_as_it_does_alone_and_the_first_is_at_the_top():
    gold, predicted = treebank()
    scores = score(gold, predicted)
    assert list(scores.layers) == ["upos", "xpos", "feats", "lemma"]
    for name in ("upos", "xpos", "feats"):
        assert scores.layers[name] == score(alone(gold, name), alone(predicted, name))
    result = scores.as_json()
    assert result["layers"]["upos"].items() <= result.items()


def test_flat_scores_have_no_further_fields():
    fields = score([["B-PER"]], [["B-PER"]]).as_json()
    assert not fields.keys() & {"layers", "levels", "features", "conll18"}


def test_a_record_is_scored_in_its_plain_and_its_nested_layers():
    ones = (1.0,) * 3
    upos = Annotation(("NOUN", "ADP", "NOUN"), ones)
    ner = Annotation(BANK.layers["ner"], ones, (Entity("ORG", "", 0, 3), Entity("PER", "", 2, 3)))
    record = TaggedInLayers(BANK.tokens, upos.tags, ones, (), layers={"ner": ner, "upos": upos})
    scores = score([BANK], [record], scheme="BIO")
    assert (scores.accuracy, scores.levels) == (2 / 3, None)
    assert [level.f1 for level in scores.layers["ner"].levels] == [1, 0]


def test_a_layer_is_scored_on_the_sentences_that_have_it():
    other = replace(BANK, layers={"upos": BANK.tags}, spans=None)
    layers = score([BANK, other], [BANK, BANK]).layers
    assert (layers["upos"].sentences, layers["ner"].sentences) == (2, 1)


def test_a_layer_that_the_predictions_lack_is_an_error():
    with pytest.raises(ChaintagError, match=r"sentence 1 lacks the layer .ner.: it has .upos."):
        score([BANK], [in_layers(BANK.tokens, upos=BANK.tags)])


def test_lists_of_tags_are_scored_against_the_first_layer():
    scores = score([BANK], [BANK.tags])
    assert (scores.accuracy, scores.layers) == (1, None)


def test_an_interval_and_a_paired_test_are_of_the_layer_that_is_named():
    gold, predicted = treebank()
    xpos = alone(gold, "xpos"), alone(predicted, "xpos")
    interval = confidence_interval(gold, predicted, layer="xpos", samples=99)
    assert interval == confidence_interval(*xpos, samples=99)
    assert interval != confidence_interval(gold, predicted, samples=99)
    assert compare(gold, gold, predicted, layer="xpos", samples=99).second == 0.77
    with pytest.raises(ChaintagError, match=r"no layer .ner.: it has .upos., .xpos."):
        confidence_interval(gold, predicted, layer="ner")
