"""No failure, kill or second writer loses a model, and a loaded model needs no folder."""

import errno
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.model import read_model_folder, write_model
from chaintag.model.manifest import StoredFolder
from tests.commands import base_install
from tests.paths import DEV, RELEASE_MODELS

TEXT = "Marie Curie opened an office in Lisbon."
OLD, NEW = RELEASE_MODELS / "crf", RELEASE_MODELS / "ma-hovy"
TRAINING = ["train", DEV, "--recipe", "features", "--epochs", "1", "--threads", "1"]
posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and signals")


def answer(folder):
    return chaintag.load(folder, threads=1).tag(TEXT)


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def names_saved_for(model, folder):
    chaintag.load(model).save(folder)
    return names_in(folder)


def states_during(save, folder, monkeypatch):
    """Copies of the folder as a kill would leave it, before each step that changes it."""
    states = []

    def after_copying(function):
        def step(*arguments, **options):
            states.append(shutil.copytree(folder, folder.with_name(f"{folder.name}-{len(states)}")))
            return function(*arguments, **options)

        return step

    with monkeypatch.context() as patch:
        for name in "fsync", "replace", "unlink":
            patch.setattr(os, name, after_copying(getattr(os, name)))
        save()
    return [*states, folder]


def test_a_folder_holds_the_old_model_or_the_new_one_at_every_moment(tmp_path, monkeypatch):
    folder, answers = shutil.copytree(OLD, tmp_path / "model"), [answer(OLD), answer(NEW)]
    states = states_during(lambda: write_model(read_model_folder(NEW), folder), folder, monkeypatch)
    which = [answers.index(answer(state)) for state in states]
    assert which == sorted(which) and {*which} == {0, 1}

    # The same holds for a save over one that was killed just after it replaced the manifest.
    killed, third = states[which.index(1)], RELEASE_MODELS / "independent"
    again = states_during(
        lambda: write_model(read_model_folder(third), killed), killed, monkeypatch
    )
    assert {answer(state) for state in again} == {answer(NEW), answer(third)}
    assert names_in(killed) == names_saved_for(third, tmp_path / "third")


def test_a_killed_save_does_not_block_the_next(tmp_path, monkeypatch):
    tagger, folder = chaintag.load(OLD), tmp_path / "model"
    states = states_during(lambda: tagger.save(folder), folder, monkeypatch)
    unfinished = [state for state in states if not (state / "model.json").exists()]
    assert any(names_in(state) for state in unfinished)
    names = names_saved_for(NEW, tmp_path / "new")
    for state in unfinished:
        chaintag.load(NEW).save(state)
        assert answer(state) == answer(NEW)
        assert names_in(state) == names


def test_a_failed_save_names_its_file_and_leaves_nothing(tmp_path, monkeypatch):
    tagger, outcomes = chaintag.load(OLD), iter([None, OSError(errno.ENOSPC, "No space left")])

    def fsync(_):
        if error := next(outcomes):
            raise error

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"weights\.safetensors"):
        patch.setattr(os, "fsync", fsync)
        tagger.save(tmp_path / "new" / "model")
    assert names_in(tmp_path) == []


@posix
def test_an_overwrite_that_runs_out_of_room_keeps_the_old_model_and_resumes(tmp_path):
    import resource

    folder, vectors = shutil.copytree(OLD, tmp_path / "model"), tmp_path / "vectors.txt"
    words = ["in", "the", *(f"word{number}" for number in range(100_000))]
    vectors.write_text("".join(f"{word} 1 {len(word)}\n" for word in words))
    command = [*TRAINING, "--out", folder, "--vectors", vectors]
    failed = base_install(
        *command,
        "--overwrite",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2**20, 2**20)),
    )
    assert failed.returncode == 1 and f"{folder / 'vectors.json'}: " in failed.stderr
    assert answer(folder) == answer(OLD)
    assert base_install(*command, "--resume").returncode == 0
    assert read_model_folder(folder).training.recipe == "features"


@posix
def test_a_second_training_is_refused_at_once_and_a_killed_one_leaves_no_lock(tmp_path):
    folder, pipe = tmp_path / "model", tmp_path / "pipe"
    os.mkfifo(pipe)
    command = [sys.executable, "-m", "chaintag", "train", pipe, "--recipe", "features"]
    # Opening the pipe returns once the first training reads its data, which it then waits for.
    with subprocess.Popen([*command, "--out", folder]) as first, pipe.open("w"):
        for flags in [], ["--overwrite"], ["--resume"]:
            second = base_install(*TRAINING, "--out", folder, *flags)
            assert second.returncode == 1 and "another training" in second.stderr
        with pytest.raises(ChaintagError, match="another training"):
            chaintag.load(OLD).save(folder)
        first.kill()
    assert names_in(folder) == []
    assert base_install(*TRAINING, "--out", folder).returncode == 0


@pytest.mark.parametrize("name", ["crf", "features", "subword-vectors", "transformer-crf", "onnx"])
def test_a_loaded_model_does_not_depend_on_its_folder(tmp_path, name):
    folder = shutil.copytree(RELEASE_MODELS / name, tmp_path / "model")
    tagger = chaintag.load(folder, threads=1)
    for path in folder.iterdir():
        with path.open("rb+") as file:  # in place, as `cp` writes
            file.write(bytes(path.stat().st_size))
    assert tagger.tag(TEXT) == answer(RELEASE_MODELS / name)


def test_a_model_that_is_replaced_while_it_loads_is_loaded_whole(tmp_path, monkeypatch):
    folder, new, read = (
        shutil.copytree(OLD, tmp_path / "model"),
        read_model_folder(NEW),
        StoredFolder.read,
    )

    def replace_and_read(stored, name):
        if name == "weights.safetensors":
            monkeypatch.undo()
            write_model(new, Path(folder))
        return read(stored, name)

    monkeypatch.setattr(StoredFolder, "read", replace_and_read)
    assert answer(folder) == answer(NEW)
