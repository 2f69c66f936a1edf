"""Documents in, entities out: folders, `--to csv`, `--to redacted`, `--types` and `--patterns`."""

import csv
import gzip
import io
import json
from contextlib import redirect_stdout

import pytest

from chaintag.cli.main import main
from tests.commands import output
from tests.documents import MAKERS
from tests.paths import DEV, RELEASE_MODELS, STORED

LETTER = "\ufeffMarie Curie's trip ended.\r\n\r\n  \r\nIt rained\r\nin Lisbon .\t"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {
        "in/a.txt": LETTER.encode(),
        "in/sub/b.md": b"write to =cmd@example.org now.\n",
        "in/backup.tar.gz": gzip.compress(b"Lisbon" + bytes(500)),
        "in/.git/config": b"Lisbon",
        "patterns.jsonl": b'{"label": "EMAIL", "regex": "=?[a-z]+@[a-z.]+"}',
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    return tmp_path


def tag(capsys, *arguments):
    return output(
        capsys, "tag", STORED, "--threads", "1", "--patterns", "patterns.jsonl", *arguments
    )


def test_each_record_of_a_folder_has_its_file_and_line_and_a_binary_one_is_named(folder, capsys):
    (folder / "in" / "c.jsonl").write_text('{"text": "Hello", "line": "mine"}\n')
    (folder / "in" / "d.conll").write_text("Ada B-PER\nwrote O\n\nit O\n")
    for status in 0, 1:  # the second time, the output is one of the inputs
        assert main(["tag", str(STORED), "in", "-o", "in/out.jsonl"]) == status
    records = map(json.loads, (folder / "in" / "out.jsonl").read_text().splitlines())
    assert [(record["file"], record["line"]) for record in records] == [
        *(("in/a.txt", line) for line in range(1, 6)),
        *[("in/c.jsonl", "mine"), ("in/d.conll", 1), ("in/d.conll", 4), ("in/sub/b.md", 1)],
    ]
    assert "in/backup.tar.gz: left out" in capsys.readouterr().err


def test_output_that_a_shell_sends_into_the_folder_is_not_read(folder):
    (folder / "in" / "out.txt").write_text("An earlier answer.\n")
    with (folder / "in" / "out.txt").open("a") as out, redirect_stdout(out):
        assert main(["tag", str(STORED), "in"]) == 0
    written = (folder / "in" / "out.txt").read_text()
    assert "in/a.txt" in written and "in/out.txt" not in written


def test_one_brat_file_hides_no_document(folder, capsys):
    (folder / "in" / "a.ann").write_text("T1\tPER 0 11\tMarie Curie\n")
    rows = tag(capsys, "in", "--to", "csv")
    assert "in/a.txt,5,LOC,Lisbon" in rows and "in/sub/b.md,1,EMAIL" in rows
    records = map(json.loads, tag(capsys, "in", "--unit", "file").splitlines())
    assert [record["file"] for record in records] == ["in/a.txt", "in/sub/b.md"]


@pytest.mark.parametrize("names", [["a.html", "a.txt"], ["a.md"]])
def test_nor_does_it_hide_one_of_its_own_name(folder, capsys, names):
    (folder / "own").mkdir()
    for name in "a.ann", *names:
        (folder / "own" / name).write_text("They left Lisbon.\n")
    records = map(json.loads, tag(capsys, "own").splitlines())
    assert [record["file"] for record in records] == [f"own/{name}" for name in names]


@pytest.mark.parametrize(("unit", "start"), [("line", 3), ("paragraph", 14), ("file", 47)])
def test_csv_has_a_row_for_each_entity_and_no_formula(folder, capsys, unit, start):
    text = tag(capsys, "in", "--to", "csv", "--unit", unit, "--types", "LOC,EMAIL")
    header, *rows = csv.reader(io.StringIO(text))
    assert header == ["file", "line", "type", "text", "start_char", "end_char", "confidence"]
    assert rows[0][:6] == ["in/a.txt", "5", "LOC", "Lisbon", str(start), str(start + 6)]
    assert rows[1:] == [["in/sub/b.md", "1", "EMAIL", "'=cmd@example.org", "9", "25", "1.0000"]]


def test_the_name_csv_gives_entities_unless_the_input_is_a_table_of_tokens(folder, capsys):
    (folder / "tokens.csv").write_text("word,tag\nin,O\nLisbon,B-LOC\n")
    for source, header in ("in/a.txt", "file,line,"), ("tokens.csv", "word,tag,predicted"):
        tag(capsys, source, "-o", "out.csv")
        assert (folder / "out.csv").read_text().startswith(header)


@pytest.mark.parametrize("unit", ["line", "paragraph", "file"])
def test_redaction_changes_nothing_but_the_entities(folder, capsys, unit):
    (folder / "in" / "backup.tar.gz").unlink()
    tag(capsys, "in", "--to", "redacted", "--unit", unit, "--types", "PER,LOC,EMAIL", "-o", "out")
    expected = LETTER.replace("Marie Curie", "[PER]").replace("Lisbon", "[LOC]")
    written = {p.as_posix(): p.read_bytes().decode() for p in (folder / "out").rglob("*.*")}
    assert written == {
        f"{folder}/out/a.txt": expected,
        f"{folder}/out/sub/b.md": "write to [EMAIL] now.\n",
    }


def test_a_redacted_page_keeps_every_tag(folder, capsys):
    (folder / "a.html").write_text('<p><a href="/">zorblat</a> &amp; <b>moe</b> left.</p>')
    (folder / "x.txt").write_text("zorblat & moe")
    options = ["--patterns", "x.txt", "--types", "X", "--to", "redacted"]
    tag(capsys, "a.html", *options, "-o", "b.html")
    assert (folder / "b.html").read_text() == '<p><a href="/">[X]</a><b></b> left.</p>'


def test_a_file_that_cannot_be_read_does_not_stop_a_folder(folder, capsys):
    (folder / "in" / "b.pdf").write_bytes(b"%PDF-1.7 cut short")
    assert main(["tag", str(STORED), "in", "-o", "out.jsonl"]) == 1
    assert "in/b.pdf: this PDF file cannot be read" in capsys.readouterr().err
    assert "in/sub/b.md" in (folder / "out.jsonl").read_text()


@pytest.mark.parametrize("name", MAKERS)
def test_the_entities_of_every_kind_of_document_are_listed(folder, capsys, name):
    (folder / name).write_bytes(MAKERS[name]("Ida Roth", "Write to ir@example.org now."))
    rows = output(capsys, "tag", STORED, name, "--to", "csv", "--types", "EMAIL")
    assert "ir@example.org" in {row["text"] for row in csv.DictReader(io.StringIO(rows))}


def test_a_log_that_starts_with_json_is_plain_text(folder, capsys):
    (folder / "a.log").write_text('{"user": "ida"}\nuser=ida\n')
    assert json.loads(tag(capsys, "a.log").splitlines()[1])["text"] == "user=ida"


def test_entities_keep_their_rows_id_and_a_columns_name_is_context(folder, capsys):
    (folder / "a.csv").write_text("customer,ticket_id,text\nZorblat Quux,7,It rained in Lisbon .\n")
    _, *rows = csv.reader(io.StringIO(tag(capsys, "a.csv", "--to", "csv")))
    assert [row[1:4] + row[7:] for row in rows] == [
        ["2", "PER", "Zorblat Quux", "customer", "7"],
        ["2", "LOC", "Lisbon", "text", "7"],
    ]
    # Records follow the table's rows, unless fields are named.
    assert json.loads(tag(capsys, "a.csv"))["customer"] == "Zorblat Quux"
    assert json.loads(tag(capsys, "a.csv", "--fields", "customer"))["text"] == "Zorblat Quux"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["in/a.txt", "--to", "csv", "-o", "in/a.txt"], "holds the input"),
        (["in/a.txt", "--to", "redacted", "-o", "in/a.txt"], "holds the input"),
        (["in", "--to", "redacted", "-o", "in/sub"], "not an empty folder"),
        (["in", "--types", "PERSON"], "LOC, ORG, PER"),
        (["in/.git", "--patterns", "absent.txt"], "absent.txt"),
    ],
)
def test_what_would_lose_or_leak_text_is_refused(folder, capsys, arguments, message):
    assert main(["tag", str(STORED), *arguments]) == 1
    assert message in capsys.readouterr().err
    assert (folder / "in" / "a.txt").read_bytes() == LETTER.encode()


def test_plain_tags_have_no_entities_to_list(capsys):
    assert main(["tag", str(RELEASE_MODELS / "plain-tags"), "--text", "A b", "--to", "csv"]) == 1
    assert "mark none" in capsys.readouterr().err


def test_evaluate_keeps_the_types_on_both_sides(capsys):
    whole = json.loads(output(capsys, "evaluate", STORED, DEV, "--json"))
    kept = json.loads(output(capsys, "evaluate", STORED, DEV, "--json", "--types", "PER,LOC"))
    assert kept["types"] == {name: whole["types"][name] for name in ("LOC", "PER")}
    assert main(["evaluate", str(STORED), DEV, "--types", "PER,PERSON"]) == 1
