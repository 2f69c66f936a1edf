import random

import pytest
from seqeval import scheme as their_schemes
from seqeval.metrics import accuracy_score, classification_report

from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet
from chaintag.errors import ChaintagError
from chaintag.scoring import score
from chaintag.scoring.scores import Errors

TYPES = ("PER", "LOC", "PART-OF")


def noisy(chance, prefixes, sentences, rate):
    names = ["O", *(f"{prefix}-{kind}" for prefix in prefixes for kind in TYPES)]
    return [[chance.choice(names) if chance.random() < rate else t for t in s] for s in sentences]


def generated(scheme, prefixes, seed, rate=0.2):
    """Gold with a few faults, and predictions with many."""
    chance = random.Random(seed)
    blank = [["O"] * chance.randrange(12) for _ in range(100)]
    tagset = TagSet((), scheme)
    clean = [tagset.encode(tagset.spans(s), len(s)) for s in noisy(chance, "BII", blank, 0.7)]
    gold = noisy(chance, prefixes, clean, rate / 4)
    return gold, noisy(chance, prefixes, gold, rate)


def assert_same(scores, report):
    ours = {**scores.types, "micro avg": scores, "macro avg": scores.macro}
    assert ours.keys() == report.keys() - {"weighted avg"}
    for name, row in ours.items():
        theirs = [report[name][key] for key in ("precision", "recall", "f1-score")]
        assert [row.precision, row.recall, row.f1] == pytest.approx(theirs, abs=1e-12)
    assert all(row.support == report[name]["support"] for name, row in scores.types.items())


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("scheme", "prefixes"),
    [("BIO", "BI"), ("IOB1", "BI"), ("IO", "I"), ("IOE", "IE"), ("IOE1", "IE"), ("BIOES", "BIES")],
)
def test_conllevals_rule_equals_seqevals_default_mode(scheme, prefixes, seed):
    gold, predicted = generated(scheme, prefixes, seed)
    scores = score(gold, predicted)
    assert_same(scores, classification_report(gold, predicted, output_dict=True))
    assert scores.accuracy == accuracy_score(gold, predicted)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("scheme", "prefixes", "theirs"),
    [
        ("BIO", "BI", "IOB2"),
        ("IOE", "IE", "IOE2"),
        ("BIOES", "BIES", "IOBES"),
        ("BILOU", "BILU", "BILOU"),
    ],
)
def test_the_strict_rule_equals_seqevals_strict_mode(scheme, prefixes, theirs, seed):
    gold, predicted = generated(scheme, prefixes, seed)
    options = {"mode": "strict", "scheme": getattr(their_schemes, theirs), "output_dict": True}
    assert_same(
        score(gold, predicted, rule="strict"), classification_report(gold, predicted, **options)
    )


@pytest.mark.parametrize(
    ("scheme", "tags", "ours", "theirs"),
    [("IOB1", ["I-A", "O", "B-A", "I-A"], 1, 2), ("IOE1", ["E-A", "I-A"], 2, 1)],
)
def test_strict_iob1_and_ioe1_differ_from_seqeval_as_documented(scheme, tags, ours, theirs):
    assert score([tags], [tags], rule="strict", scheme=scheme).types["A"].support == ours
    options = {"mode": "strict", "scheme": getattr(their_schemes, scheme), "output_dict": True}
    assert classification_report([tags], [tags], **options)["A"]["support"] == theirs


@pytest.mark.parametrize("rule", ["conlleval", "strict"])
@pytest.mark.parametrize(("first", "second"), [("IOB1", "BIO"), ("BIO", "BMES"), ("BIOES", "BIO")])
def test_the_same_spans_in_two_schemes_score_perfectly(first, second, rule):
    gold, predicted = (generated(scheme, "", 0, rate=0)[0] for scheme in (first, second))
    scores = score(gold, predicted, rule=rule)
    assert (scores.f1, scores.accuracy) == (1, 1)
    assert (scores.scheme, scores.predicted_scheme) == (first, second)


def test_a_span_that_starts_with_i_counts_only_by_conllevals_rule():
    gold, predicted = [["B-A", "I-A", "O"]], [["I-A", "I-A", "O"]]
    assert (score(gold, predicted).f1, score(gold, predicted, rule="strict").f1) == (1, 0)
    assert score(gold, predicted).accuracy == 2 / 3
    assert score(predicted, predicted, rule="strict", scheme="BIO").types == {}


def test_errors_are_split_by_kind():
    gold = [["B-A", "O", "B-A", "I-A", "I-A"], ["B-A", "O", "B-A"], ["B-A", "B-A"]]
    predicted = [["B-B", "O", "B-A", "O", "B-B"], ["O", "B-A", "B-A"], ["O", "O"]]
    assert score(gold, predicted).errors == Errors(1, 1, 3, 1)


def test_plain_tags_have_an_accuracy_and_a_row_for_each_tag_but_no_f1():
    gold = [Sentence(("a", "b", "c"), ("DET", "NOUN", "NOUN"))]
    result = score(gold, [["DET", "VERB", "NOUN"]]).as_json()
    assert (result["accuracy"], result["f1"], result["types"]) == (2 / 3, None, {})
    assert (result["tags"]["NOUN"]["recall"], result["tags"]["VERB"]["support"]) == (0.5, 0)


def test_no_spans_at_all_score_zero():
    assert score([["O"], []], [["O"], []]).f1 == score([], []).f1 == 0


@pytest.mark.parametrize(
    ("gold", "predicted", "message"),
    [
        ([["O"]], [], "1 gold sentences but 0"),
        ([["O"], ["O"]], [["O"], []], "sentence 2 has 1 gold tags but 0"),
        (["O", "B-A"], ["O", "B-A"], "not a list of tags"),
        ([Sentence(("a",))], [["O"]], "not a list of tags"),
        ([[0]], [[0]], "must be strings"),
        ([["B-A", "O"]], [["B-A", "PAD"]], "predicted sentence 1, token 2: 'PAD'"),
        ([["NOUN"]], [["B-A"]], "one side's tags mark spans"),
    ],
)
def test_what_cannot_be_scored_is_refused(gold, predicted, message):
    with pytest.raises(ChaintagError, match=message):
        score(gold, predicted)
