import pytest

from chaintag.cli.main import main
from chaintag.data.read.reading import read
from chaintag.data.write.converting import in_scheme, write
from tests.data.layered import LEVELS, SPANS, TREEBANK

COLUMNS = "upos,lemma,misc:NER,feats"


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
