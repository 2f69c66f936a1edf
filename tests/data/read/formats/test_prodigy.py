import json

import pytest

from chaintag.errors import ChaintagWarning

pytestmark = pytest.mark.filterwarnings("error")

ADA, SAW, OSLO = (
    {"start": start, "end": end, "label": label}
    for start, end, label in [(0, 3, "PER"), (4, 7, "ORG"), (8, 12, "LOC")]
)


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
