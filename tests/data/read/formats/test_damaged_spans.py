"""However a file with spans is damaged, it is refused at a line or else read soundly."""

import copy
import json
import random
import re

import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read
from chaintag.errors import ChaintagError

pytestmark = pytest.mark.filterwarnings("ignore::chaintag.errors.ChaintagWarning")

TEXT = "😀 Ada saw\r\nOslo"
SPAN = {"start": 2, "end": 5, "text": "Ada"}
REGION = SPAN | {"labels": ["PER"]}
NODE = {"start": "/p", "startOffset": 2, "globalOffsets": SPAN, "hypertextlabels": ["PER"]}
RECORDS = {
    "tags": {"text": "Ada saw", "tokens": ["Ada", "saw"], "tags": ["B-PER", "O"]},
    "doccano": {"text": TEXT, "label": [[3, 6, "PER"]], "Comments": [], "offset_unit": None},
    "prodigy": {
        "text": TEXT,
        "tokens": [{"start": 0, "end": 1}, SPAN, {"start": 6, "end": 15}],
        "spans": [SPAN | {"label": "PER", "answer": "accept"}],
        "_view_id": "ner",
        "answer": "accept",
    },
    "label studio": {"data": {"text": TEXT}, "annotations": [{"result": [{"value": REGION}]}]},
    "json_min": {"id": 1, "text": TEXT, "label": [REGION], "annotator": 1, "annotation_id": 1},
    "html": {"text": f"<p>{TEXT}</p>", "ner": [SPAN | NODE], "annotator": 1, "annotation_id": 1},
    "gliner": {"tokenized_text": ["Ada", "saw"], "ner": [[0, 0, "PER"]]},
    "classes": {"classes": ["PER"], "annotations": [[TEXT, {"entities": [[2, 5, "PER"]]}]]},
}
FILES = {f"{name}.jsonl": f"{json.dumps(record)}\n" * 3 for name, record in RECORDS.items()} | {
    "a.pubtator": "1|t|😀 Ada\n1|a|saw\n1\t2\t5\tAda\tPER\tQ1\n1\tCID\tQ1\tQ2\n\n" * 2,
    "a.ann": "T1\tPER 2 5\tAda\nT2\tX 6 9;11 15\tsaw Oslo\nR1\tSaw Arg1:T1 Arg2:T2\n",
}
VALUES = [
    None,
    True,
    -1,
    0,
    3,
    10**30,
    1.5,
    "",
    " ",
    "?",
    "<![x",
    [],
    [[]],
    [None],
    {},
    [{}],
    ["a"],
]
PIECES = [*'\t\n\r |;,:"[]{}<-09a😀', "", "null", "\\ud83d"]


def check(path):
    """Returns whether the file was read."""
    try:
        sentences = read(path)
        list(read_inputs(path))
    except ChaintagError as error:
        whole_file = "no record has|no task has|the file is empty"
        assert re.match(rf"{re.escape(str(path))}(:\d+: |: ({whole_file}))", str(error))
        if "--skip-bad" in str(error):
            assert read(path, skip_bad=True)
        return False
    for s in sentences:
        assert s.tokens and all(s.tokens)
        assert not s.offsets or s.tokens == tuple(s.text[a:b] for a, b in s.offsets)
    return True


def places(value):
    """Every (container, key) in a JSON value."""
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("name", FILES)
def test_damaged_characters_give_an_error_or_sound_sentences(save, name):
    chance = random.Random(name)
    save(TEXT, "a.txt")
    assert check(save(FILES[name], name))
    for _ in range(150):
        content = FILES[name]
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(content))
            content = content[:at] + chance.choice(PIECES) + content[at + chance.randrange(4) :]
        check(save(content, name))


@pytest.mark.parametrize("name", RECORDS)
def test_wrong_values_give_an_error_or_sound_sentences(save, name):
    chance = random.Random(name)
    for _ in range(150):
        records = json.loads(json.dumps([RECORDS[name]] * 3))
        for _ in range(chance.randint(1, 2)):
            container, key = chance.choice(list(places(records)))
            container[key] = copy.deepcopy(chance.choice(VALUES))
            if chance.random() < 0.2:
                del container[key]
        check(save("\n".join(map(json.dumps, records)), "a.jsonl"))
