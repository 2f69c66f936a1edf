import json
import re
import shlex

import pytest

from chaintag.cli.main import main
from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read
from chaintag.errors import ChaintagError

CLUENER = {"text": "我在北京", "label": {"address": {"北京": [[2, 3]]}}}
REGION = {"start": 0, "end": 3, "text": "Ada", "labels": ["PER"]}


@pytest.mark.parametrize(
    ("record", "found"),
    [
        ({"rasa_nlu_data": {"common_examples": [{"text": "Ada", "entities": []}]}}, "Rasa's"),
        (CLUENER, "CLUENER's"),
        ({"id": "a", "ner_tags": ["B-PER", "O"]}, "no tokens"),
        ({"ner_tags": [1, 0]}, "no tokens"),
        ({"text": "Ada wrote", "tags": ["B-PER", "O"]}, "no tokens"),
        ({"text": "Ada wrote", "labels": ["B-PER", "O"]}, "no tokens"),
        ({"tokens": ["Ada", "wrote"], "id": "a"}, "no tags"),
        ({"text": "Ada wrote", "stars": [4]}, "no record has tags or spans"),
    ],
)
def test_a_shape_that_is_not_read_is_named_and_no_flag_is_offered(save, record, found):
    with pytest.raises(ChaintagError, match=f"{found}.*A record can be") as caught:
        read(save(f"{json.dumps(record)}\n" * 2, "a.jsonl"))
    assert "--" not in str(caught.value).partition("a.jsonl")[2]


@pytest.mark.parametrize(
    "record",
    [
        {"id": "a", "pieces": ["Ada", "wrote"], "tags": ["B-PER", "O"]},
        {"tokens": ["Ada", "wrote"], "my tags": ["B-PER", "O"]},
        {"pieces": ["Ada", "wrote"], "marks": ["B-PER", "O"]},
        {"title": "Notes", "body": "Ada wrote", "spans": [[0, 3, "PER"]]},
        {"text": "Ada wrote", "people": [[0, 3, "PER"]]},
        {"text": "Ada wrote", "label": ["news"], "people": [[0, 3, "PER"]]},
        {"data": {"a": "x", "b": "Ada wrote"}, "annotations": [{"result": [{"value": REGION}]}]},
        {"a": "x", "b": "Ada wrote", "ner": [REGION], "annotator": 1, "annotation_id": 1},
    ],
)
def test_the_flags_that_an_error_offers_read_the_file(save, capsys, record):
    path = str(save(json.dumps(record), "a.jsonl"))
    with pytest.raises(ChaintagError) as caught:
        read(path)
    (flags,) = re.findall(r"pass (--.*)\.$", str(caught.value))
    assert main(["inspect", path, "--json", *shlex.split(flags)]) == 0
    assert json.loads(capsys.readouterr().out)["entities"] == {"PER": 1}


def test_texts_can_be_tagged_whatever_shape_their_labels_have(save):
    assert [given.content for given in read_inputs(save(json.dumps(CLUENER)))] == ["我在北京"]
