"""pandas and Hugging Face datasets need no code of ours: these run the manual's examples."""

import json
import os
import shutil
import subprocess
import sys

import pandas as pd
import pytest
from datasets.fingerprint import Hasher

import chaintag
from chaintag.families.loading import open_tagger
from chaintag.model import Calibration, read_model_folder
from tests.making import with_first_layer
from tests.manual import blocks
from tests.paths import STORED

TEXT = "Bayer opened an office in Lisbon."


@pytest.fixture(scope="module")
def tagger():
    return chaintag.load(STORED, threads=1)


@pytest.fixture
def example(tmp_path, monkeypatch):
    """Finds the first example with these words, and lays out the model for it."""
    shutil.copytree(STORED, tmp_path / "ner")
    monkeypatch.chdir(tmp_path)

    def find(words):
        return next(block for block in blocks("docs/deploy.md", "python") if words in block)

    return find


def entities(tagger, text):
    return None if text is None else [entity.as_json() for entity in tagger.tag(text).entities]


def test_the_pandas_example_puts_each_answer_in_its_row(example, tagger):
    exec(example("pandas"), names := {})
    first, missing, last = names["frame"]["entities"]
    assert first == entities(tagger, TEXT) and pd.isna(missing) and last == []
    assert list(names["entities"]["text"].items()) == [(0, "Bayer"), (0, "Lisbon")]


def test_the_table_of_words_has_a_column_for_each_layer(example, mixed_model):
    exec(example("record.layers"), names := {})
    assert list(names["table"].columns) == ["token", "tag"]
    record = chaintag.load(mixed_model).tag(TEXT)
    assert tuple(names["words"](record)["lemma"]) == record.layers["lemma"].tags


def test_a_column_of_tokens_read_from_parquet_is_tagged(tagger, tmp_path):
    sentences = [["Marie", "Curie", "left"], [], ["in", "Lisbon"]]
    pd.DataFrame({"tokens": sentences}).to_parquet(tmp_path / "tokens.parquet")
    column = pd.read_parquet(tmp_path / "tokens.parquet")["tokens"]
    assert tagger.tag(column) == tagger.tag(sentences)


@pytest.mark.parametrize("dtype", [object, "str", "string"])
def test_a_missing_value_is_refused_and_not_read_as_a_word(tagger, dtype):
    with pytest.raises(chaintag.ChaintagError, match="must be a text"):
        tagger.tag(pd.Series([TEXT, None], dtype=dtype))


def test_the_datasets_example_maps_in_two_processes(example, tagger, tmp_path):
    """As a script, since what `map` pickles of a function depends on where it is defined."""
    script = tmp_path / "example.py"
    script.write_text(example("datasets") + "import json; print(json.dumps(tagged.to_dict()))")
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "cache")}
    tagged = json.loads(subprocess.check_output([sys.executable, script], env=environment))
    assert tagged["entities"] == [entities(tagger, text) for text in tagged["text"]]
    assert tagged["entities"][:2] == [[], None] and len(tagged["entities"][2]) == 2


def test_the_fingerprint_that_datasets_caches_by_follows_the_model():
    one, same = (chaintag.load(STORED, threads=1) for _ in range(2))
    same.tag(TEXT)
    other = open_tagger(
        with_first_layer(read_model_folder(STORED), calibrations=(Calibration(),)), 1
    )
    assert Hasher.hash(one) == Hasher.hash(same) != Hasher.hash(other)
