import csv

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chaintag.data.read.reading import read
from chaintag.data.read.registry import writable_formats
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import SCHEMES, TagSet
from chaintag.data.write.converting import in_scheme, write
from chaintag.errors import ChaintagError

WORDS = [
    "Ada",
    "#",
    "#x",
    '"',
    ",",
    ";",
    "'",
    "_",
    "NA",
    "007",
    "=1",
    "'=1",
    "-",
    "La Paz",
    "東",
    "O",
]
HOSTILE = st.text(" \t\n\r\"'#,=-a\u2028", min_size=1, max_size=3) | st.just("-DOCSTART-")
TAGS = st.sampled_from(["O", "O", "B-PER", "I-PER", "B-PART-OF"])
QUICK = settings(
    max_examples=20, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck)
)


def corpora(tokens):
    pairs = st.lists(st.tuples(tokens, TAGS), min_size=1, max_size=5)
    sentences = pairs.map(lambda row: Sentence(*zip(*row, strict=True), file="in", line=1))
    return st.lists(sentences, min_size=1, max_size=3)


def meaning(sentences):
    return [(s.tokens, TagSet((), "BIO").spans(s.tags)) for s in sentences]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", writable_formats())
@QUICK
@given(corpora(st.sampled_from(WORDS)), st.sampled_from(sorted({*SCHEMES} - {"IO", "plain"})))
def test_tokens_and_spans_survive_every_format_and_scheme(tmp_path, format, sentences, scheme):
    sentences = [Sentence(("It", "was", "so"), ("O", "O", "O")), *sentences]
    write(in_scheme(sentences, scheme), tmp_path / "out", format)
    assert meaning(read(tmp_path / "out")) == meaning(sentences)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("format", writable_formats())
@QUICK
@given(corpora(HOSTILE))
def test_any_token_survives_or_nothing_is_written(tmp_path, format, sentences):
    path = tmp_path / "out"
    path.write_text("before")
    try:
        write(sentences, path, format)
    except ChaintagError:
        assert path.read_text() == "before" and format not in ("jsonl", "parquet")
    else:
        assert meaning(read(path)) == meaning(sentences)


@pytest.mark.parametrize("format", sorted({*writable_formats()} - {"spans"}))
def test_documents_and_plain_tags_survive(save, tmp_path, format):
    write(read(save("a DET\n\nb X\n-DOCSTART-\n( -LRB-\n")), tmp_path / "out", format)
    assert [(s.document, *s.tags) for s in read(tmp_path / "out")] == (
        [(0, "DET"), (0, "X"), (1, "-LRB-")]
    )


def test_io_refuses_to_merge_spans(save):
    with pytest.raises(ChaintagError, match=":3: nothing was written: IO"):
        in_scheme(read(save("a O\n\nb B-X\nc B-X\n")), "IO")


def test_a_spreadsheet_gets_no_formulas(tmp_path):
    tokens = ("=1+1", "+A1", "-1+1", "@a")
    write([Sentence(tokens, ("O",) * 4)], tmp_path / "out.csv", None)
    rows = csv.DictReader((tmp_path / "out.csv").read_text().splitlines())
    assert [row["token"] for row in rows] == ["'" + token for token in tokens]
