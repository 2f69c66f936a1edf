import json
import warnings

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import chaintag
from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read
from chaintag.data.read.registry import writable_formats
from chaintag.data.write.converting import write
from chaintag.errors import ChaintagError, ChaintagWarning
from chaintag.training.supervision.corpora import read_labelled

pytestmark = pytest.mark.filterwarnings("error::chaintag.errors.ChaintagWarning")

TEXT = "😀 Ada saw New York. It rained."
SPANS = [(2, 5, "PER"), (np.int64(10), 18, np.str_("LOC"))]


def test_ill_formed_gold_is_read_by_conllevals_rule_with_one_warning(save):
    with pytest.warns(ChaintagWarning) as caught:
        sentences = read(save("a B-X\nb O\nc I-X\nd I-X\n\n" * 3))
    (warning,) = caught
    assert 'corpus.txt:3: "I-X I-X" is ill-formed in BIO' in str(warning.message)
    assert "2 more" in str(warning.message)
    assert [(e.start, e.end) for e in sentences[0].entities] == [(0, 1), (2, 4)]


def test_a_tag_that_is_no_span_tag_is_refused_unless_it_is_mapped(labels):
    with pytest.raises(ChaintagError, match=':3: "0" is not O'):
        labels("a B-X\nb O\nc 0\n")
    assert labels("a B-X\nb O\nc 0\n", map_types={"0": "O"}) == ["a/B-X b/O c/O"]


def test_types_are_renamed_and_dropped(labels):
    mapping = {"PERSON": "PER", "MISC": None}
    assert labels("a B-PERSON\nb B-MISC\nc I-MISC\n", map_types=mapping) == ["a/B-PER b/O c/O"]
    assert labels("a PROPN\nb VERB\n", map_types={"PROPN": "NOUN"}) == ["a/NOUN b/VERB"]
    with pytest.warns(ChaintagWarning, match="names PERSON, which is not a type"):
        labels("a B-X\n", map_types=mapping)


def test_spans_that_touch_stay_two_when_their_types_are_merged(labels):
    assert labels("a I-CITY\nb I-LAND\n", map_types={"CITY": "L", "LAND": "L"}) == ["a/I-L b/B-L"]


def test_types_without_prefixes_are_plain_until_mapped(labels):
    content = "Ada PERSON\nwrote O\nnotes O\n"
    with pytest.warns(ChaintagWarning, match="--map-types PERSON=I-PERSON"):
        labels(content)
    assert labels(content, map_types={"PERSON": "I-PERSON"}) == ["Ada/I-PERSON wrote/O notes/O"]


def test_types_that_differ_only_in_case_are_warned_of(labels):
    with pytest.warns(ChaintagWarning, match=':1: "Loc" and "LOC" differ only in case'):
        labels("a B-Loc\nb B-LOC\nc B-LOC\n")


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    """A small file of each format, by name."""
    folder = tmp_path_factory.mktemp("intact")
    text, value = "Ada saw Rome. Go", {"start": 0, "end": 3, "text": "Ada", "labels": ["PER"]}
    task = {"data": {"text": text}, "annotations": [{"result": [{"value": value}]}]}
    (folder / "a.json").write_text(json.dumps([task, task], indent=1))
    (folder / "a.ann").write_text("T1\tPER 0 3\tAda\nT2\tLOC 8 12\tRome\n")
    (folder / "a.txt").write_text(text)
    for format in writable_formats():
        write(read(folder / "a.json"), folder / f"a.{format}", format)
    write(read(folder / "a.json"), folder / "a.gz", "conll")
    return {path: path.read_bytes() for path in folder.iterdir()}


PIECES = [
    b"",
    b"\n",
    b"\t",
    b" ",
    b'"',
    b",",
    b"#",
    b"null",
    b"[]",
    b"{}",
    b"-1",
    b"9" * 30,
    b"\xff",
]
EDITS = st.tuples(st.integers(0, 9999), st.integers(0, 12), st.sampled_from(PIECES))


@pytest.mark.parametrize("suffix", [*writable_formats(), "json", "ann", "gz", "txt"])
@settings(max_examples=30, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
@given(edits=st.lists(EDITS, min_size=1, max_size=4))
def test_damaged_input_is_read_or_refused_with_the_products_own_error(intact, suffix, edits):
    path = next(path for path in intact if path.suffix == f".{suffix}")
    content = intact[path]
    for place, length, piece in edits:
        at = place % (len(content) + 1)
        content = content[:at] + piece + content[at + length :]
    path.write_bytes(content)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ChaintagWarning)
        try:
            assert all(given.line >= 1 for given in read_inputs(path))
            assert all(len(s.tokens) == len(s.tags) > 0 for s in read(path))
        except ChaintagError as error:
            assert path.stem + "." in str(error)
        finally:
            path.write_bytes(intact[path])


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
