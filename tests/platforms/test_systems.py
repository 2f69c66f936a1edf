"""Where operating systems differ: locks, renames, pipes, encodings and line ends.

These need only the base install. `make cross` runs them under Wine too.
"""

import json
import os
import shutil
import subprocess
import sys
import threading

import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.data.write.output import open_output
from chaintag.limits import memory_limit
from chaintag.model import read_model_folder, write_model
from chaintag.model.writing import is_empty, locked
from tests.paths import DEV, RELEASE_MODELS, STORED

PROGRAM = [sys.executable, "-m", "chaintag"]
TAG = [*PROGRAM, "tag", STORED]
HOLDING = """
import pathlib, sys
from chaintag.model.writing import locked
with locked(pathlib.Path(sys.argv[1])):
    print(flush=True)
    sys.stdin.read()
"""


def read_for_a_moment(path):
    """Holds a file open, as another reader or a virus scanner would."""
    threading.Timer(0.3, path.open("rb").close).start()


def test_a_lock_keeps_others_out_until_its_process_is_killed(tmp_path):
    command, pipe = [sys.executable, "-c", HOLDING, tmp_path], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe) as holder:
        holder.stdout.readline()
        for _ in range(2):  # A refusal must not take the lock away.
            with pytest.raises(ChaintagError, match="another training"), locked(tmp_path):
                pass
        holder.kill()
        holder.wait()
    with locked(tmp_path):
        assert is_empty(tmp_path)
    assert list(tmp_path.iterdir()) == []


def test_a_lock_that_a_power_cut_left_is_no_lock(tmp_path):
    (tmp_path / "chaintag-saving.lock").touch()
    chaintag.load(STORED).save(tmp_path)
    assert chaintag.load(tmp_path).tags == chaintag.load(STORED).tags


def test_a_locked_folder_that_stays_empty_is_removed(tmp_path):
    with locked(tmp_path / "new" / "model"):
        assert (tmp_path / "new" / "model").is_dir()
    assert list(tmp_path.iterdir()) == []


def test_a_folder_that_the_finder_has_shown_is_still_empty(tmp_path):
    (tmp_path / ".DS_Store").touch()
    assert is_empty(tmp_path)


@pytest.mark.parametrize("name", ["model.json", "weights.safetensors"])
def test_a_model_is_replaced_although_one_of_its_files_is_being_read(tmp_path, name):
    folder, new = (
        shutil.copytree(STORED, tmp_path / "model"),
        read_model_folder(RELEASE_MODELS / "crf"),
    )
    read_for_a_moment(folder / name)
    write_model(new, folder)
    assert read_model_folder(folder).vocabularies == new.vocabularies


def test_an_output_replaces_a_file_that_is_being_read_and_keeps_its_line_ends(tmp_path):
    (path := tmp_path / "out.txt").write_bytes(b"old")
    read_for_a_moment(path)
    with open_output(path) as out:
        out.write("Łódź\n\r\n")
    assert path.read_bytes() == "Łódź\n\r\n".encode()


def test_the_standard_streams_are_utf8_whatever_the_code_page():
    # Ctrl-Z ends a file that Windows reads as text.
    texts = ["Zoë left Łódź for 東京.", "one\x1atwo"]
    options = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}, "capture_output": True}
    given = "\r\n".join(texts).encode()
    done = subprocess.run([*TAG, "--unit", "line"], input=given, check=True, **options)
    assert [json.loads(line)["text"] for line in done.stdout.decode().splitlines()] == texts
    assert b"\r" not in done.stdout


def test_a_report_is_utf8_whatever_the_code_page(tmp_path):
    (path := tmp_path / "gold.conll").write_text("Zoë B-Людина\nleft O\n", encoding="utf-8")
    options = {"env": os.environ | {"PYTHONIOENCODING": "cp1252"}}
    for arguments in (["score", path, path], ["inspect", path]):
        assert "Людина" in subprocess.check_output([*PROGRAM, *arguments], **options).decode()


def test_a_reader_that_leaves_early_is_no_error():
    pipe = subprocess.PIPE
    with subprocess.Popen([*TAG, DEV], stdout=pipe, stderr=pipe) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_a_training_resumes_in_a_folder_of_any_name(tmp_path, monkeypatch):
    folder = tmp_path / "Łódź 東京"
    options = {"recipe": "features", "epochs": 2, "threads": 2, "quiet": True}
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr("chaintag.training.steps.write_model", lambda *_: 1 / 0)
        chaintag.train(DEV, out=folder, **options)
    resumed = chaintag.train(DEV, out=folder, resume=True, **options)
    assert not (folder / "checkpoint.safetensors").exists()
    assert chaintag.load(folder).tag("Zoë left Lisbon.") == resumed.tag("Zoë left Lisbon.")


def test_a_model_is_not_overwritten_under_a_name_in_another_case(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "Model")
    if not (tmp_path / "model").exists():
        pytest.skip("this file system minds case")
    with pytest.raises(ChaintagError, match="stays as it is"):
        chaintag.train(DEV, from_model=folder, out=tmp_path / "model", overwrite=True)


def test_the_machines_memory_is_known():
    assert 2**27 < memory_limit() < 2**47
