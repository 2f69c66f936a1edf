import numpy as np
import pytest

import chaintag
from chaintag.errors import ChaintagError, ChaintagWarning
from chaintag.training.corpora import read_labelled

TEXT = "😀 Ada saw New York. It rained."
SPANS = [(2, 5, "PER"), (np.int64(10), 18, np.str_("LOC"))]


@pytest.mark.parametrize("spans", [SPANS, tuple(SPANS), {"entities": SPANS}])
def test_a_text_with_spans_is_cut_into_tagged_sentences(spans):
    first, second, third = read_labelled([(TEXT, spans), ("Snow", [])], "the set", {})
    assert [(e.text, e.type) for e in first.entities] == [("Ada", "PER"), ("New York", "LOC")]
    assert (second.tags, third.tags) == (("O", "O", "O"), ("O",))
    assert [s.document for s in (first, second, third)] == [0, 0, 1]


@pytest.mark.parametrize(
    ("spans", "message"),
    [
        ([(0, 9, "X")], "not within the text's 3 characters"),
        ([(0, 3)], "a span needs a start, an end and a label"),
        (["B-PER"], "a span needs"),
        ({"cats": {}}, "after a text comes a list"),
        ("PER", "after a text comes a list"),
    ],
)
def test_a_bad_pair_is_refused_by_its_number(spans, message):
    with pytest.raises(ChaintagError, match=f"^item 1 of the set: .*{message}"):
        read_labelled([(TEXT, SPANS), ("Ada", spans)], "the set", {})


def test_each_kind_of_problem_is_warned_of_once():
    with pytest.warns(ChaintagWarning, match="item 0 of the set: .* cuts a word") as caught:
        read_labelled([("Oslobased", [(0, 4, "LOC")])] * 3, "the set", {})
    assert len(caught) == 1


def test_train_learns_from_pairs():
    pairs = [(TEXT, {"entities": SPANS})] * 20
    tagger = chaintag.train(pairs, dev=pairs[:2], recipe="features", threads=1, quiet=True)
    assert [entity.text for entity in tagger.tag(TEXT).entities] == ["Ada", "New York"]
