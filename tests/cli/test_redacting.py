"""`tag --to redacted` and `restore`."""

import io
import json
import re
import stat
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import chaintag
from chaintag.cli.main import main
from chaintag.data.documents.document import ReadingOptions
from chaintag.data.documents.kinds import load_document
from chaintag.runtime.redaction.placeholders import Placeholders
from tests.commands import output
from tests.documents import MAKERS, decoded, pdf
from tests.paths import STORED

NAMES = st.tuples(
    st.sampled_from(["Priya", "José", "Hope", "Will", "Wei", "Zoë", "Oluwaseun", "Grace"]),
    st.sampled_from(["Raman", "Núñez", "Banks", "O'Keeffe", "Adeyemi", "Berg-Holm", "Price"]),
).map(" ".join)
IDENTIFIERS = st.one_of(
    st.from_regex(r"[qxz]{5}\.[qxz]{4}@[qxz]{5}\.org", fullmatch=True),
    st.from_regex(r"\([2-9][0-9]{2}\) [2-9][0-9]{2}-[0-9]{4}", fullmatch=True),
    st.from_regex(r"4[1-9]{3}( [1-9]{4}){3}", fullmatch=True),
    st.from_regex(r"DE[1-9]{20}", fullmatch=True),
    st.from_regex(r"[1-9]{3}-[1-9]{2}-[1-9]{4}", fullmatch=True),
    st.from_regex(r"[QXZ]{2}-[1-9]{6}", fullmatch=True),
    st.from_regex(r"198\.151\.100\.1[0-9]{2}", fullmatch=True),
    st.from_regex(r"[1-9]{3} Quince Street, Fairview, OR 97[0-9]{3}", fullmatch=True),
)
FRAMES = st.sampled_from(
    ["We spoke to {0} about {1} again.", 'Is "{1}" right? Ask {0}.', "{0}, see: {1} & reply"]
)


@pytest.fixture(scope="module")
def redactor():
    return chaintag.load("en", threads=1).redactor()


@pytest.mark.parametrize("file", MAKERS)
@given(NAMES, IDENTIFIERS, FRAMES, st.sampled_from([str, str.upper, str.lower]))
def test_nothing_that_was_planted_is_left(redactor, file, name, identifier, frame, case):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, file).write_bytes(MAKERS[file](name, frame.format(case(name), identifier)))
        document = load_document(str(Path(folder, file)), ReadingOptions())
    written = Placeholders(None).write(document, redactor.find([document])[0].removals)
    left = set(re.findall(r"\w+", decoded(file, written.replace("[ORG]", "").encode()).lower()))
    assert not left & set(re.findall(r"\w{3,}", f"{name} {identifier}".lower()))
    assert left & {"spoke", "right", "reply"}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write("in/Zorblat_Quux/a.txt", "\ufeffCustomer: Zorblat Quux\r\nmail z@example.org\t")
    write("in/quux.csv", 'id,note\n1,"mail z@example.org, y@example.org"\n')
    write("in/zorblat.csv", "id,note\n")
    write("in/b.pdf", pdf("mail y@example.org"))
    return tmp_path


def write(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def files(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def redact(*arguments):
    options = ["--threads", "1", "--to", "redacted", "--types", "PER,EMAIL"]
    return main(["tag", str(STORED), *options, *arguments])


REDACTED = {
    "b.pdf.txt": b"mail [EMAIL]\n",
    "[PER].csv": b'id,note\n1,"mail [EMAIL], [EMAIL]"\n',
    "[PER] (2).csv": b"id,note\n",
    "[PER]/a.txt": b"\xef\xbb\xbfCustomer: [PER]\r\nmail [EMAIL]\t",
}


@pytest.mark.parametrize("unit", [[], ["--unit", "line"], ["--unit", "paragraph"]])
def test_a_folder_gives_its_files_in_their_formats_under_redacted_names(folder, unit):
    assert redact("in", "-o", "out", *unit) == 0
    assert files("out") == REDACTED
    assert sorted(path.name for path in folder.iterdir()) == ["in", "out"]


def test_a_bad_file_stops_no_other_and_the_run_can_be_repeated(folder, capsys):
    write("in/c.txt", "Hello\nMalmö".encode("cp1252"))
    write("in/d.rtf", r"{\rtf1 Quux}")
    assert redact("in", "-o", "out") == 1
    assert files("out") == REDACTED
    assert re.search(
        r"(?s)c\.txt:2: the byte.*d\.rtf: this is RTF.*2 files", capsys.readouterr().err
    )
    write("in/c.txt", "hello"), Path("in/d.rtf").unlink(), Path("out/b.pdf.txt").unlink()
    assert redact("in", "-o", "out") == 0
    assert files("out") == REDACTED | {"c.txt": b"hello"}


@pytest.mark.parametrize("other", ["out/b.pdf.txt", "out/mine.txt", "in/out/a.txt"])
def test_no_other_file_is_replaced_or_shared_with_the_output(folder, capsys, other):
    write(other, "mine")
    assert redact("in", "-o", target := str(Path(other).parent)) == 1
    assert "not an empty folder" in capsys.readouterr().err
    assert files(target) == {Path(other).name: b"mine"}


def test_a_key_is_private_serves_later_runs_and_restores_a_folder(folder, capsys):
    write("key.json", "{}")
    assert redact("in", "-o", "out", "--key", "key.json") == 0
    assert sys.platform == "win32" or stat.S_IMODE(Path("key.json").stat().st_mode) == 0o600
    assert json.loads(Path("key.json").read_text())["[EMAIL_2]"] == "z@example.org"
    assert redact("--text", "x@example.org z@example.org", "--key", "key.json") == 0
    assert capsys.readouterr().out == "[EMAIL_3] [EMAIL_2]\n"
    assert main(["restore", "out", "--key", "key.json", "-o", "back"]) == 0
    original = files("in") | {"b.pdf.txt": b"mail y@example.org\n"}
    assert files("back") | {"b.pdf": original["b.pdf"]} == original


def test_restore_keeps_json_whole_and_warns_of_what_the_key_lacks(folder, capsys, monkeypatch):
    write("key.json", json.dumps({"[PER_1]": 'Ida\n"I" Roth'}))
    answer = io.BytesIO(b'{"to": "[PER_1]", "cc": "[PER_2]"}')
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(answer))
    assert main(["restore", "--key", "key.json"]) == 0
    out, err = capsys.readouterr()
    assert json.loads(out) == {"to": 'Ida\n"I" Roth', "cc": "[PER_2]"} and "lacks [PER_2]" in err


def test_a_key_puts_no_file_outside_the_folder(folder):
    write("key.json", json.dumps({"[A_1]": "..", "[A_2]": "../../x"}))
    write("sent/[A_1]/[A_2].txt", "a")
    assert main(["restore", "sent", "--key", "key.json", "-o", "back"]) == 0
    assert files("back") == {"_/.._.._x.txt": b"a"}


def test_typed_lines_lose_the_names_of_earlier_ones(capsys, monkeypatch):
    lines = io.BytesIO(b"Customer: Zorblat Quux\nask quux\n")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(lines))
    assert redact("--line-buffered") == 0
    assert capsys.readouterr().out == "Customer: [PER]\nask [PER]\n"


def test_only_the_chosen_fields_change(folder, capsys):
    write("a.csv", "to,note\ny@example.org,z@example.org\n")
    text = output(capsys, "tag", STORED, "a.csv", "--to", "redacted", "--fields", "note")
    assert text == "to,note\ny@example.org,[EMAIL]\n"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["in/b.pdf", "-o", "b.pdf"], "End the name in .txt"),
        (["in", "-o", "out", "--key", "out/key.json"], "would be shared"),
        (["in/b.pdf", "--key", "in/quux.csv"], "not a key"),
        (["in/b.pdf", "absent.txt", "-o", "out.txt"], "absent.txt"),
    ],
)
def test_what_would_mislead_or_leak_is_refused(folder, capsys, arguments, cause):
    before = files(".")
    assert redact(*arguments) == 1
    assert cause in capsys.readouterr().err and files(".") == before
