import json

import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read, read_corpus
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError, ChaintagWarning

WORDS = ["Bank", "of", "New York", "fell"]

pytestmark = pytest.mark.filterwarnings("error")

ADA, SAW, OSLO = (
    {"start": start, "end": end, "label": label}
    for start, end, label in [(0, 3, "PER"), (4, 7, "ORG"), (8, 12, "LOC")]
)


def gliner(*spans, **fields):
    return json.dumps({"tokenized_text": WORDS, "ner": spans, **fields}) + "\n"


def test_gliners_spans_count_tokens_and_include_their_last(save, labels):
    content = gliner() + gliner([0, 2, "central bank"], ["3", "3", "move"], label=["a"] * 4)
    assert [(e.text, e.type) for s in read(save(content)) for e in s.entities] == [
        ("Bank of New York", "central bank"),
        ("fell", "move"),
    ]
    assert [given.content for given in read_inputs(save(content))] == [tuple(WORDS)] * 2
    with Source(save(content)) as source:
        assert not read_corpus(source).marks_characters


def test_gliners_record_keeps_its_id(save):
    assert read(save(gliner([0, 0, "X"], id=12)))[0].id == "12"


def test_of_gliners_nested_spans_the_outermost_is_read(labels):
    with pytest.warns(ChaintagWarning, match='L "New York" overlaps B "Bank of New York"'):
        assert labels(gliner([2, 2, "L"], [0, 2, "B"])) == ["Bank/B-B of/I-B New York/I-B fell/O"]


@pytest.mark.parametrize("edges", [(2, 4), (2, 1), (-1, 0)])
def test_a_span_outside_the_tokens_is_refused(labels, edges):
    with pytest.raises(ChaintagError, match=r":2: .*not within tokens 0 to 3"):
        labels(gliner() + gliner([*edges, "X"]))


@pytest.mark.parametrize(
    "passed_on",
    [
        {"tokenized_text": ["Ada"], "ner": [[0, 0, "GOLD"]]},
        {"spans": [{"start": 0, "end": 3, "label": "GOLD"}], "_view_id": "ner"},
        {"id": 1, "annotator": 1, "annotation_id": 1},
    ],
)
def test_a_tagged_export_reads_back_as_what_was_tagged(labels, passed_on):
    record = passed_on | {"text": "Ada", "tokens": ["Ada"], "tags": ["B-PER"]}
    assert labels(json.dumps([record] * 2)) == ["Ada/B-PER"] * 2


def line(*spans, answer="accept", **fields):
    return json.dumps({"text": "Ada saw Oslo", "spans": spans, "answer": answer, **fields}) + "\n"


@pytest.mark.parametrize("answer", ["reject", "ignore"])
def test_a_span_that_was_turned_down_is_no_entity(labels, answer):
    content = line(ADA | {"answer": "accept"}, SAW | {"answer": answer}, _view_id="ner_manual")
    assert labels(content) == ["Ada/B-PER saw/O Oslo/O"]


def test_binary_records_of_a_text_are_one_and_its_other_tokens_unknown(labels):
    answers = [(ADA, "accept"), (SAW, "reject"), (OSLO, "accept"), (ADA, "accept")]
    content = "".join(line(span, answer=answer, _view_id="ner") for span, answer in answers)
    with pytest.warns(ChaintagWarning, match=':2: skipped: its answer is "reject"'):
        assert labels(content) == ["Ada/B-PER saw/? Oslo/B-LOC"]


def test_an_early_binary_record_is_known_by_its_score(labels):
    assert labels(line(ADA | {"score": 0.5}, _task_hash=7)) == ["Ada/B-PER saw/? Oslo/?"]
    assert labels(line(ADA | {"score": 0.5})) == ["Ada/B-PER saw/O Oslo/O"]


TEXT = {"text": "Ada wrote"}
SPAN = {"start": 0, "end": 3, "label": "PER"}
ARGILLA = {"tokens": ["Ada", "wrote"], "prediction": [], "status": "Validated"}


@pytest.mark.parametrize(
    ("labelled", "unlabelled"),
    [
        (
            {
                "annotator": 1,
                "annotation_id": 4,
                "label": [{"start": 0, "end": 3, "labels": ["PER"]}],
            },
            {"id": 2},
        ),
        ({"annotation": [SPAN]}, {"annotation": None}),
        ({"annotation": [SPAN], **ARGILLA}, {"annotation": None, **ARGILLA, "status": "Default"}),
        ({"annotation": [SPAN], **ARGILLA}, {"annotation": [], **ARGILLA, "status": "Discarded"}),
        ({"spans": [SPAN], "answer": "accept"}, {}),
        ({"label": [[0, 3, "PER"]]}, {"label": None}),
        ({"label": [[0, 3, "PER"]]}, {"label": float("nan")}),
    ],
)
@pytest.mark.parametrize("order", [1, -1])
def test_a_record_that_nobody_labelled_is_no_gold(labels, labelled, unlabelled, order):
    lines = [json.dumps(TEXT | fields) for fields in (labelled, unlabelled)[::order]]
    with pytest.warns(ChaintagWarning, match="skipped: the task has no annotation"):
        assert labels("\n".join(lines), "a.jsonl") == ["Ada/B-PER wrote/O"]


def test_a_missing_field_means_no_entities_unless_the_file_writes_an_empty_list_for_that(labels):
    lines = [json.dumps(TEXT | fields) for fields in ({"spans": [SPAN]}, {}, {"spans": []})]
    assert labels("\n".join(lines[:2]), "a.jsonl") == ["Ada/B-PER wrote/O", "Ada/O wrote/O"]
    with pytest.warns(ChaintagWarning, match=":2: skipped"):
        assert labels("\n".join(lines), "a.jsonl") == ["Ada/B-PER wrote/O", "Ada/O wrote/O"]
