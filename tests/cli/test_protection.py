"""No command replaces what it reads, or shows it to more people."""

import os
import shutil
import stat
import sys
from pathlib import Path

import pytest

from chaintag.cli.main import main
from tests.paths import TRAIN

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs links and modes")


@pytest.fixture(autouse=True)
def files(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    usual = os.umask(0o022)
    shutil.copytree(model, "model")
    shutil.copyfile(TRAIN, "gold.conll")
    Path("letters/old").mkdir(parents=True)
    for name in ("letters/a.txt", "letters/old/b.txt", "names.txt", "vectors.tsv", "far.txt"):
        Path(name).write_text("Ada Lovelace\n")
    yield
    os.umask(usual)


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize(
    "command",
    [
        "tag model letters -o letters/old/b.txt",
        "tag model letters --to redacted -o letters/a.txt",
        "tag model far.txt --patterns names.txt -o names.txt",
        "tag model gold.conll -o gold.conll",
        "select model far.txt -n 1 --exclude names.txt --to doccano -o names.txt",
        "audit gold.conll --vectors vectors.tsv -o vectors.tsv",
        "audit gold.conll --set gazetteers=['vectors.tsv'] -o vectors.tsv",
        "convert gold.conll letters/../gold.conll",
        "train gold.conll --vectors model --out model --overwrite",
        "compact model model/small",
    ],
)
def test_no_input_is_replaced(command, capsys):
    before = contents()
    assert main(command.split()) == 1
    assert "Give the output " in capsys.readouterr().err and contents() == before


@posix_only
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_nor_is_one_that_a_folder_links_to(link):
    link(Path("far.txt").absolute(), "letters/link.txt")
    assert main(["tag", "model", "letters", "-o", "far.txt"]) == 1
    assert Path("far.txt").read_text() == "Ada Lovelace\n"


def test_a_new_file_may_go_among_the_inputs():
    assert main(["tag", "model", "letters", "-o", "letters/tagged.jsonl"]) == 0
    assert Path("letters/tagged.jsonl").read_text().count("\n") == 2


@posix_only
@pytest.mark.parametrize(
    ("private", "command", "output"),
    [
        ("far.txt", "tag model far.txt -o out.jsonl", "out.jsonl"),
        ("far.txt", "tag model far.txt -o names.txt", "names.txt"),
        ("letters/old", "tag model letters -o out.jsonl", "out.jsonl"),
        ("letters", "tag model letters/old/b.txt -o out.jsonl", "out.jsonl"),
        ("gold.conll", "convert gold.conll out.jsonl", "out.jsonl"),
        ("gold.conll", "split gold.conll --out parts", "parts/dev.conll"),
        ("gold.conll", "train gold.conll --epochs 1 --threads 1 --out new", "new/model.json"),
        ("model/model.json", "compact model new", "new/model.json"),
    ],
)
def test_an_output_is_as_private_as_its_input(private, command, output):
    Path(private).chmod(0o700)
    assert main(command.split()) == 0
    assert mode(output) == 0o600 and os.umask(0o022) == 0o022


@posix_only
@pytest.mark.parametrize("shared", [0o640, 0o644])
def test_an_output_keeps_its_inputs_readers(shared):
    os.chown("far.txt", -1, os.getegid())
    Path("far.txt").chmod(shared)
    assert main(["tag", "model", "far.txt", "-o", "out.jsonl"]) == 0
    assert mode("out.jsonl") == shared


@posix_only
@pytest.mark.parametrize(("folder", "output"), [(0o700, "letters/out.jsonl"), (0o711, "out.jsonl")])
def test_a_folder_that_hides_the_output_too_or_hides_no_file_narrows_nothing(folder, output):
    Path("letters").chmod(folder)
    assert main(["tag", "model", "letters/a.txt", "-o", output]) == 0
    assert mode(output) == 0o644


RESPLIT = ["split", "gold.conll", "--out", "parts", "--shares", "90,10,0", "--overwrite"]


def test_a_new_split_leaves_no_part_of_the_old_one():
    assert main(RESPLIT[:4]) == main(RESPLIT) == 0
    assert sorted(path.name for path in Path("parts").iterdir()) == ["dev.conll", "train.conll"]


@pytest.mark.parametrize(("kept", "status"), [(0, 0), (10_000, 1)])
def test_a_split_removes_no_test_file_that_has_sentences_of_its_own(kept, status):
    assert main(RESPLIT[:4]) == 0
    test = Path("parts/test.conll")
    test.write_text(own := test.read_text()[:kept] + "\nZorblat B-PER\nleft O\n")
    assert main(RESPLIT) == status and test.read_text() == own
