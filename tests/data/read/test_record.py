import json

import pytest

from chaintag.errors import ChaintagError, ChaintagWarning

pytestmark = pytest.mark.filterwarnings("error")

TEXT = "Ada wrote"
VALUE = {"start": 0, "end": 3, "text": "Ada", "labels": ["PER"]}
DONE = {"result": [{"type": "labels", "value": VALUE}, {"type": "relation"}]}
EXPORTS = {
    "doccano": {"id": 1, "text": TEXT, "label": [[0, 3, "PER"]], "Comments": []},
    "doccano, older": {"data": TEXT, "labels": [[0, 3, "PER"]]},
    "doccano, relations": {
        "text": TEXT,
        "entities": [{"id": 4, "label": "PER", "start_offset": 0, "end_offset": 3}],
        "relations": [],
    },
    "prodigy": {
        "text": TEXT,
        "spans": [{"start": 0, "end": 3, "label": "PER"}],
        "answer": "accept",
    },
    "label studio": [{"data": {"body": TEXT}, "annotations": [DONE], "predictions": []}],
    "label studio, min": [{"text": TEXT, "names": [VALUE], "annotator": 1}],
    "spacy": [[TEXT, {"entities": [[0, 3, "PER"]]}]],
    "pairs": [[TEXT, [[0, 3, "PER"]]]],
}


@pytest.mark.parametrize("tool", EXPORTS)
def test_each_tool_gives_the_same_sentence(labels, tool):
    assert labels(json.dumps(EXPORTS[tool])) == ["Ada/B-PER wrote/O"]


def test_prodigys_own_tokens_are_kept(labels):
    tokens = [{"start": 0, "end": 4}, {"start": 4, "end": 5}, {"start": 5, "end": 8}]
    record = {
        "text": "Hi!!\nAda",
        "tokens": tokens,
        "spans": [{"start": 5, "end": 8, "label": "P"}],
    }
    assert labels(json.dumps(record)) == ["Hi!!/O Ada/B-P"]


def test_a_rejected_answer_is_skipped_but_a_text_with_no_spans_is_kept(labels):
    rain = {"text": "Rain", "answer": "accept"}
    records = [EXPORTS["prodigy"] | {"answer": "reject"}, rain, EXPORTS["prodigy"]]
    with pytest.warns(ChaintagWarning, match=':1: skipped: its answer is "reject"'):
        assert labels("\n".join(map(json.dumps, records))) == ["Rain/O", "Ada/B-PER wrote/O"]


def test_label_studios_ground_truth_wins_and_then_its_last_annotation(labels):
    def task(*annotations):
        return {"data": {"text": TEXT}, "annotations": annotations}

    nothing = {"result": []}
    assert labels(json.dumps([task(DONE | {"ground_truth": True}, nothing)])) == [
        "Ada/B-PER wrote/O"
    ]
    with pytest.warns(ChaintagWarning, match="2 annotations that differ"):
        assert labels(json.dumps([task(DONE, nothing)])) == ["Ada/O wrote/O"]
    with pytest.warns(ChaintagWarning, match="has no annotation"):
        assert len(labels(json.dumps([task(nothing | {"was_cancelled": True}), task(DONE)]))) == 1


@pytest.mark.parametrize("label", [[[0, 3]], [[0.5, 3, "X"]], [{"start": 0, "end": 3}], ["spam"]])
def test_what_is_not_a_span_is_refused(labels, label):
    with pytest.raises(ChaintagError, match=":1: a span needs a start, an end and a label"):
        labels(json.dumps({"text": TEXT, "label": label}))
