import csv

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from chaintag.cli.main import main
from chaintag.data.read.reading import read
from chaintag.data.read.registry import writable_formats
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import SCHEMES, TagSet
from chaintag.data.write.converting import in_scheme, write
from chaintag.errors import ChaintagError
from tests.data.layered import LEVELS, SPANS, TREEBANK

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

COLUMNS = "upos,lemma,misc:NER,feats"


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


@pytest.fixture
def treebank(save):
    return read(save(TREEBANK, "in.conllu"), column=COLUMNS, nested=True)


@pytest.mark.parametrize("to", ["conll", "conllu", "csv", "tsv", "jsonl", "spans", "parquet"])
def test_nested_entities_survive_conversion(save, tmp_path, to):
    if to == "parquet":
        pytest.importorskip("pyarrow")
    assert write(read(save(LEVELS), nested=True), tmp_path / "out", to) == []
    assert [sentence.spans for sentence in read(tmp_path / "out", nested=True)] == SPANS


@pytest.mark.parametrize("to", ["conll", "conllu", "csv", "tsv", "jsonl", "parquet"])
def test_layers_survive_conversion(treebank, tmp_path, to):
    if to == "parquet":
        pytest.importorskip("pyarrow")
    notices = write(treebank, tmp_path / "out", to)
    back = read(tmp_path / "out", column="2,3,4,6" if to == "conll" else COLUMNS, nested=True)
    for old, new in zip(treebank, back, strict=True):
        assert ([*new.layers.values()], new.spans) == ([*old.layers.values()], old.spans)
    lost = "1 multiword tokens" in "".join(notices)
    assert lost == (to in ("conll", "csv", "tsv")) == (not back[0].multiwords)


def test_a_format_with_one_column_keeps_the_entities_and_says_what_it_lost(treebank, tmp_path):
    _, layers, levels = write(treebank, tmp_path / "out.iob2", None)
    assert "every layer but misc:NER" in layers and "1 entities inside others" in levels
    assert read(tmp_path / "out.iob2")[1].tags == ("B-ORG", "I-ORG", "I-ORG", "O")


def test_a_scheme_applies_to_every_level_and_to_no_plain_layer(treebank, tmp_path):
    write(in_scheme(treebank, "BIOES"), tmp_path / "out.conll", None)
    assert "Oslo\tPROPN\tOslo\tE-ORG\tS-LOC\t_\n" in (tmp_path / "out.conll").read_text()


def test_conllu_is_copied_with_every_level_mapped(save, tmp_path):
    options = ["--column", COLUMNS, "--nested", "--map-types", "LOC=GPE"]
    main(["convert", str(save(TREEBANK, "in.conllu")), str(tmp_path / "out.conllu"), *options])
    assert (tmp_path / "out.conllu").read_text() == TREEBANK.replace("LOC", "GPE")


def test_a_layer_with_bars_in_its_tags_fits_in_misc(save, tmp_path):
    sentences = read(
        save('{"tokens": ["ran", "|"], "a": ["V", "P"], "b": ["x|y", "|"]}', "in.jsonl"),
        column="a,b",
    )
    write(sentences, tmp_path / "out.conllu", None)
    assert read(tmp_path / "out.conllu", column="misc:b")[0].tags == ("x|y", "|")


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("in.conllu", TREEBANK, ["--column", "upos,xpos,feats,lemma"]),
        ("in.conll", LEVELS, ["--nested"]),
    ],
)
def test_a_split_copies_the_lines_of_layers_and_levels(save, tmp_path, name, content, options):
    out = tmp_path / "parts"
    main(["split", str(save(content, name)), "--out", str(out), "--shares", "1,1,0", *options])
    parts = sorted(path.read_text() for path in out.iterdir())
    assert "".join(parts) == content
