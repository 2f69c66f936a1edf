"""Tags go in the column that was learnt, and no format goes under another's suffix."""

import gzip
import io
import json
import sys

import pytest

import chaintag
from chaintag.cli.main import main
from tests.commands import output

TREEBANK = (
    "# sent_id = 1\n# text = Ada saw Oslo.\n"
    "1\tAda\tAda\tPROPN\tNNP\tNumber=Sing\t2\tnsubj\t_\tname=B-PER\n"
    "2\tsaw\tsee\tVERB\tVBD\tMood=Ind|Tense=Past\t0\troot\t_\tname=O\n"
    "3\tOslo\tOslo\tPROPN\tNNP\tNumber=Sing\t2\tobj\t_\tSpaceAfter=No|name=B-LOC\n"
    "4\t.\t.\tPUNCT\t.\t_\t2\tpunct\t_\tname=O\n\n"
)
ENTITIES = "Ada\tB-PER\nsaw\tO\nOslo\tB-LOC\n.\tO\n\n"
COLUMNS = {"upos": 3, "xpos": 4, "feats": 5, "misc:name": 9}


def rows(text):
    return [line.split("\t") for line in text.splitlines() if "\t" in line]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds a model for each column, learnt from a file whose name does not say CoNLL-U."""
    folder = tmp_path_factory.mktemp("outputs")
    (folder / "bank.txt").write_text(TREEBANK * 20)
    (folder / "entities.conll").write_text(ENTITIES * 20)
    corpora = {c.partition(":")[0]: (folder / "bank.txt", c) for c in COLUMNS}
    for name, (path, column) in (corpora | {"ner": (folder / "entities.conll", None)}).items():
        options = {"recipe": "features", "threads": 1, "quiet": True}
        chaintag.train(path, dev=path, column=column, out=folder / name, **options)
    return folder


@pytest.mark.parametrize("column", COLUMNS)
def test_raw_text_gets_its_tags_in_the_column_that_was_learnt(folder, capsys, column):
    model = folder / column.partition(":")[0]
    written = output(capsys, "tag", model, "--text", "Ada saw Oslo.", "--to", "conllu")
    expected = [[*row[:2], *"____", str(at), *"___"] for at, row in enumerate(rows(TREEBANK))]
    expected[2][9] = "SpaceAfter=No"
    for new, old in zip(expected, rows(TREEBANK), strict=True):
        new[COLUMNS[column]] = old[COLUMNS[column]]
    assert rows(written) == expected


@pytest.mark.parametrize("model", ["upos", "xpos", "feats", "misc", "ner"])
def test_a_treebank_on_standard_input_keeps_every_column(folder, capsys, monkeypatch, model):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(TREEBANK.encode())))
    assert output(capsys, "tag", folder / model) == TREEBANK


@pytest.mark.parametrize("options", [(), ("--column", "misc"), ("--column", "misc:NER")])
def test_entities_join_what_misc_holds(folder, tmp_path, capsys, options):
    bare = TREEBANK.replace("|name=B-LOC", "").replace("name=B-PER", "_").replace("name=O", "_")
    (tmp_path / "a.conllu").write_text(bare)
    written = output(capsys, "tag", folder / "ner", tmp_path / "a.conllu", *options)
    assert written == TREEBANK.replace("name=", "NER=")


def test_entities_that_are_in_upos_already_stay_there(folder, tmp_path, capsys):
    pairs = enumerate(rows(ENTITIES), 1)
    text = "".join(f"{at}\t{word}\t_\t{tag}" + "\t_" * 6 + "\n" for at, (word, tag) in pairs)
    (tmp_path / "a.conllu").write_text(text.replace("B-LOC", "O"))
    assert output(capsys, "tag", folder / "ner", tmp_path / "a.conllu") == text


def test_convert_puts_entities_in_misc_where_they_read_back(folder, tmp_path, capsys):
    output(capsys, "convert", folder / "entities.conll", tmp_path / "a.conllu")
    assert rows((tmp_path / "a.conllu").read_text())[0] == ["1", "Ada", *"____0__", "NER=B-PER"]
    assert chaintag.read(tmp_path / "a.conllu")[0].tags == ("B-PER", "O", "B-LOC", "O")


def test_convert_changes_only_the_tags_of_conllu(folder, capsys):
    options = "--to", "conllu", "--column", "misc:name", "--scheme", "BIOES"
    written = output(capsys, "convert", folder / "bank.txt", "-", *options)
    assert written == TREEBANK.replace("=B-", "=S-") * 20


@pytest.mark.parametrize(
    ("model", "read"),
    [("xpos", "xpos"), ("feats", "feats"), ("misc", "misc:name"), ("ner", "misc:name")],
)
def test_evaluate_reads_and_names_the_column_that_was_learnt(folder, capsys, model, read):
    assert main(["evaluate", str(folder / model), str(folder / "bank.txt"), "--json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out)["accuracy"] == 1 and f'"{read}"' in err


def test_conllu_has_no_empty_sentence_unless_each_line_awaits_an_answer(folder, capsys):
    command = "tag", folder / "ner", "--text", "", "--to", "conllu"
    assert output(capsys, *command) == ""
    assert output(capsys, *command, "--line-buffered") == "# text =\n\n"


def test_training_says_which_column_it_read(folder, tmp_path, capsys):
    options = "--column", "5", "--recipe", "features", "--threads", "1"
    assert main(["train", str(folder / "bank.txt"), "--out", str(tmp_path / "m"), *options]) == 0
    assert 'bank.txt: read as conllu, tags from column 5 "xpos"' in capsys.readouterr().err


def commands(folder):
    corpus = folder / "entities.conll"
    return {
        "tag": ["tag", folder / "ner", corpus, "-o"],
        "select": ["select", folder / "ner", corpus, "-n", "1", "-o"],
        "audit": ["audit", corpus, "--recipe", "features", "-o"],
        "convert": ["convert", corpus],
    }


@pytest.mark.parametrize(
    "case",
    [
        *("tag a.parquet", "tag a.jsonl.GZ", "tag a.conllu.gz --to jsonl"),
        *("tag a.jsonl --to color", "convert a.csv --to jsonl", "convert a.xlsx", "convert a.ann"),
        *("select a.csv", "select a.json --to doccano", "select a.jsonl.gz --to label-studio"),
        *("audit a.conll", "audit a.csv --json"),
    ],
)
def test_a_format_is_refused_under_anothers_suffix(folder, tmp_path, capsys, case):
    command, name, *options = case.split()
    assert main(list(map(str, [*commands(folder)[command], tmp_path / name, *options]))) == 1
    assert "name in ." in capsys.readouterr().err and not list(tmp_path.iterdir())


@pytest.mark.parametrize("command", ["tag", "convert"])
@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("a.conllu.gz", "# "),
        ("a.iob2", "# "),
        ("a.ndjson.gz", "{"),
        ("a.json", "["),
        ("a.BIO", "A"),
    ],
)
def test_the_suffix_picks_the_format(folder, tmp_path, capsys, command, name, start):
    output(capsys, *commands(folder)[command], tmp_path / name)
    content = (tmp_path / name).read_bytes()
    text = (gzip.decompress(content) if name.endswith(".gz") else content).decode()
    assert text.startswith(start) and (start != "[" or len(json.loads(text)) == 20)
    assert [s.tags for s in chaintag.read(tmp_path / name)] == [("B-PER", "O", "B-LOC", "O")] * 20
