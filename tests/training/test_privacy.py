"""No newly trained model stores an address or a phone number of its corpus."""

import gzip
import json
import re
from pathlib import Path

import pytest

import chaintag
from chaintag.data.sentence import Sentence
from chaintag.model import fingerprint
from tests.paths import RELEASE_MODELS

PRIVATE = ["zorblat@example.org", "713-853-7906", "www.example.org/~zorblat"]
TRACE = re.compile(rb"zorblat|853-7906", re.IGNORECASE)


def corpus(*, layers):
    sentences = []
    for verb in ("Write", "Call", "Ask", "See", "Tell"):
        for private in PRIVATE:
            tokens, tags = (verb, "Ida", "at", private, "."), ("O", "B-PER", "O", "B-ID", "O")
            lemmas = (verb.lower(), "IdaZorblat@EXAMPLE", "at", private, ".")
            both = {"entities": tags, "lemma": lemmas} if layers else None
            text = f"{verb} Ida at {private}."
            sentences.append(Sentence(tokens, tags, text=text, layers=both))
    return sentences


def assert_no_trace(folder):
    checksums = [str(fingerprint([private])).encode() for private in PRIVATE]
    for path in Path(folder).iterdir():
        data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
        assert not TRACE.search(data) and not any(each in data for each in checksums), path.name


@pytest.mark.parametrize(
    ("layers", "options"),
    [
        (True, {"settings": {"hidden_size": 8}}),
        (False, {"recipe": "features", "settings": {"extra_templates": ["exact[0]"], "c1": 0}}),
        (False, {"from_model": RELEASE_MODELS / "crf"}),
    ],
    ids=["recurrent", "features", "fine-tuned"],
)
def test_no_file_of_a_model_has_a_private_string(layers, options, tmp_path):
    vectors = tmp_path / "vectors.txt"
    vectors.write_text("".join(f"{word} 1 {n}\n" for n, word in enumerate(["Ida", *PRIVATE])))
    given = options if "from_model" in options else options | {"vectors": vectors}
    sentences, out = corpus(layers=layers), tmp_path / "model"
    chaintag.train(sentences, dev=sentences, out=out, epochs=1, threads=1, quiet=True, **given)
    assert_no_trace(out)
    assert "ida" in json.dumps(chaintag.load(out).model.vocabularies)


def test_nor_has_one_of_a_transformer(fine_tune, tmp_path):
    fine_tune(corpus(layers=True), dev=corpus(layers=True), out=tmp_path)
    assert_no_trace(tmp_path)
