import gzip
import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read
from chaintag.errors import ChaintagError, ChaintagWarning

NAMES = ["O", "B-PER", "I-PER"]
NUMBERED = {"id": "0", "tokens": ["Ada", "wrote"], "pos_tags": [5, 7], "ner_tags": [1, 0]}
INFO = {"features": {"ner_tags": {"feature": {"names": NAMES, "_type": "ClassLabel"}}}}
RECORD = {"Words": ["Ada", 1843], "labels": ["B-PER", "O"]}


@pytest.mark.parametrize(
    "content",
    [
        f"{json.dumps(RECORD)}\r\n\r\n{json.dumps(RECORD)}",
        json.dumps([RECORD, RECORD]),
        json.dumps([RECORD, RECORD], indent=2),
        json.dumps(RECORD, indent=2) * 2,
    ],
)
def test_records_may_be_lines_or_a_list(labels, content):
    assert labels(content) == ["Ada/B-PER 1843/O"] * 2


def test_integer_tags_take_their_names_from_the_option_or_the_data_set(labels, save):
    content = json.dumps(NUMBERED)
    with pytest.raises(ChaintagError, match="--tag-names"):
        labels(content)
    assert labels(content, tag_names=NAMES) == ["Ada/B-PER wrote/O"]
    with pytest.raises(ChaintagError, match='the tag "5" is not among 0 to 2'):
        labels(content, tag_names=NAMES, column="pos_tags")
    save(json.dumps(INFO), "dataset_info.json")
    assert labels(content) == ["Ada/B-PER wrote/O"]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet_carries_the_names_of_its_tags(labels, pack):
    table = pa.Table.from_pylist([NUMBERED], metadata={"huggingface": json.dumps({"info": INFO})})
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink)
    content = sink.getvalue().to_pybytes()
    assert labels(pack(content), "shard") == ["Ada/B-PER wrote/O"]
    with pytest.raises(ChaintagError, match="damaged"):
        labels(pack(content[:-20]), "shard")


def test_parquet_without_its_extra_says_what_to_install(labels, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ChaintagError, match=r"chaintag\[parquet\]"):
        labels(b"PAR1", "a.parquet")


def test_a_tagged_text_reads_back_as_its_sentences(save):
    record = {"text": "Go. Ada", "tokens": ["Go", ".", "Ada"], "tags": ["O", "O", "B-PER"]}
    first, second = read(save(json.dumps(record | {"sentences": [[0, 2], [2, 3]]})))
    assert (first.tokens, second.entities[0].start_char) == (("Go", "."), 4)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ('{"tokens": ["a", "b"], "tags": ["O"]}', "2 tokens but 1 tags"),
        ('{"tokens": ["a"], "pos": ["X"]}', 'no list of tags in "tags"'),
        ('{"tokens": [null], "tags": ["O"]}', "token 1 is null"),
        ('{"tags": ["O"]}', "no text and no list of tokens"),
        ('{"tokens": ["a"', "not valid JSON"),
        ("3", "expected an object"),
        ("[" * 100_000, "too deep"),
    ],
    ids=range(7),
)
def test_a_faulty_record_is_refused_at_its_line(labels, second, message):
    with pytest.raises(ChaintagError, match=f":2: .*{message}"):
        labels('{"tokens": ["a"], "tags": ["O"]}\n' + second + "\n")


def test_texts_with_no_labels_at_all_are_refused(labels):
    with pytest.raises(ChaintagError, match="no record has tags or spans"):
        labels('{"text": "Ada wrote"}')


@pytest.mark.parametrize(
    "bad",
    [
        '{"tokens": ["a"',
        "3",
        '{"tokens": ["a"], "tags": []}',
        '{"text": "a", "label": [[0, 9, "X"]]}',
    ],
)
def test_a_bad_record_is_left_out_on_request(labels, bad):
    content = "\n".join([json.dumps(RECORD), bad, json.dumps(RECORD)])
    with pytest.raises(ChaintagError, match=r"(?s):2: .*--skip-bad"):
        labels(content)
    with pytest.warns(ChaintagWarning) as caught:
        assert labels(content, skip_bad=True) == ["Ada/B-PER 1843/O"] * 2
    assert "skipped 1 of 3 records" in str(caught[0].message)


def test_records_with_tags_and_with_spans_keep_their_order(labels):
    records = [RECORD, {"text": "Bo", "spans": [[0, 2, "PER"]]}, RECORD]
    assert labels(json.dumps(records)) == ["Ada/B-PER 1843/O", "Bo/B-PER", "Ada/B-PER 1843/O"]


PAIRS = {"classes": ["PER"], "annotations": [["Ada wrote", {"entities": [[0, 3, "PER"]]}], None]}


@pytest.mark.parametrize(
    "content",
    [json.dumps(PAIRS), json.dumps(PAIRS, indent=1), json.dumps(PAIRS).replace("], ", "],\n", 1)],
)
def test_ner_annotators_pairs_are_read_but_not_its_nulls(save, labels, content):
    with pytest.warns(ChaintagWarning, match="an entry is null"):
        assert labels(content) == ["Ada/B-PER wrote/O"]
        assert [given.content for given in read_inputs(save(content))] == ["Ada wrote"]
