import random
from collections import Counter
from dataclasses import replace

import pytest

from chaintag import ChaintagError, compare, confidence_interval, score
from chaintag.data.annotation import Annotation, Entity, in_order, levels_of
from chaintag.data.sentence import Sentence
from chaintag.data.tagged import Tagged
from chaintag.data.tagset import TagSet
from chaintag.scoring.layer_matching import match_layer
from chaintag.scoring.mistakes import list_mistakes
from chaintag.scoring.scores import Errors
from tests.making import flat_record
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

BIO = TagSet(("O",), "BIO")
LENGTH = 7
UNIVERSITY = (0, 3, "ORG"), (2, 3, "LOC")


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
    record = Tagged(BANK.tokens, {"upos": upos, "ner": ner})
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


def nested(*spans):
    tags = BIO.encode(levels_of(spans)[0] if spans else (), LENGTH)
    return Sentence(("w",) * LENGTH, tuple(tags), scheme="BIO", spans=tuple(in_order(spans)))


def random_spans(chance):
    """Spans that never cross. Some lie over the same tokens."""
    spans = []
    for _ in range(chance.randrange(7)):
        start = chance.randrange(LENGTH)
        end = min(start + chance.randint(1, 3), LENGTH)
        span = start, end, chance.choice("AB")
        crosses = any(a < start < b < end or start < a < end < b for a, b, _ in spans)
        spans += [] if crosses or span in spans else [span]
    return spans


def generated(seed):
    chance = random.Random(seed)
    return ([nested(*random_spans(chance)) for _ in range(150)] for _ in range(2))


def placed(sentences):
    return {(number, *span) for number, s in enumerate(sentences) for span in s.spans}


@pytest.mark.parametrize("seed", range(3))
def test_every_entity_counts_whatever_its_level(seed):
    gold, predicted = generated(seed)
    sets = placed(gold), placed(predicted), placed(gold) & placed(predicted)
    for kind, row in score(gold, predicted).types.items():
        counts = [sum(span[-1] == kind for span in spans) for spans in sets]
        assert [row.support, row.predicted, row.correct] == counts
    assert score(gold, predicted).f1 == 2 * len(sets[2]) / (len(sets[0]) + len(sets[1]))


@pytest.mark.parametrize("seed", range(3))
def test_each_gold_entity_is_correct_or_one_mistake_with_rivals_that_overlap_it(seed):
    matching = match_layer(None, *generated(seed), "conlleval")
    mistakes, gold, predicted = list_mistakes(matching), matching.gold, matching.predicted
    wrong = Counter(mistake.gold for mistake in mistakes if mistake.gold is not None)
    assert [wrong[at] for at in range(len(gold.starts))] == (~matching.correct).tolist()
    explained = {rival for mistake in mistakes for rival in mistake.predicted}
    assert explained == {at for at, right in enumerate(matching.right) if not right}
    for mistake in (mistake for mistake in mistakes if mistake.gold is not None):
        start, end = gold.starts[mistake.gold], gold.ends[mistake.gold]
        assert bool(mistake.predicted) == (mistake.kind != "missed")
        assert all(
            predicted.starts[p] < end and start < predicted.ends[p] for p in mistake.predicted
        )


def test_the_first_level_is_the_flat_score_of_the_outermost_tags():
    gold, predicted = generated(0)
    flat = score([s.tags for s in gold], [s.tags for s in predicted])
    assert score(gold, predicted).levels[0] == flat


def test_an_entity_found_at_the_wrong_level_counts_overall_and_in_no_level():
    scores = score([nested(*UNIVERSITY)], [nested((2, 3, "LOC"))])
    assert (scores.precision, scores.recall) == (1, 0.5)
    assert [level.f1 for level in scores.levels] == [0, 0]
    assert scores.errors == Errors(wrong_type=0, wrong_boundary=0, missed=1, spurious=0)


def test_two_types_on_one_span_are_two_entities_in_either_order():
    gold = [nested((0, 1, "A"), (0, 1, "B"))]
    assert score(gold, [nested((0, 1, "B"), (0, 1, "A"))]).f1 == 1
    assert score(gold, [nested((0, 1, "B"))]).errors == Errors(0, 0, 1, 0)
    assert score(gold, [nested((0, 1, "C"), (0, 1, "A"))]).errors == Errors(1, 0, 0, 0)


def test_predictions_may_be_records_or_flat_tags():
    gold = nested(*UNIVERSITY)
    entities = tuple(Entity(kind, "", start, end) for start, end, kind in UNIVERSITY)
    assert score([gold], [flat_record(gold.tokens, gold.tags, (1.0,) * LENGTH, entities)]).f1 == 1
    assert [level.recall for level in score([gold], [gold.tags]).levels] == [1, 0]


def test_flat_gold_is_compared_with_the_outermost_predictions():
    sentence = nested(*UNIVERSITY)
    scores = score([sentence.tags], [sentence])
    assert scores.f1 == 1 and "levels" not in scores.as_json()


def test_the_json_lists_the_usual_scores_for_each_level():
    scores = score([nested(*UNIVERSITY)], [nested(*UNIVERSITY)]).as_json()
    assert [list(level["types"]) for level in scores["levels"]] == [["ORG"], ["LOC"]]
    assert scores["levels"][1].keys() == scores.keys() - {"levels"}


def test_intervals_and_the_paired_test_count_inner_entities():
    gold, outer = [nested(*UNIVERSITY)] * 200, [nested(UNIVERSITY[0])] * 200
    interval = confidence_interval(gold, outer, samples=200)
    assert 0.6 < interval.low <= 2 / 3 <= interval.high < 0.7
    test = compare(gold, gold, outer, samples=200)
    assert test.difference == pytest.approx(1 / 3) and test.p_value < 0.01
