"""`distill` streams its text, and keeps one part of it in memory at a time."""

import gc
import io
from pathlib import Path

import numpy as np
import pytest

import chaintag
from chaintag import Sentence
from chaintag.cli.main import main
from chaintag.data.read.inputs import Input
from chaintag.model import read_model_folder
from chaintag.training.loop.progress import Progress
from chaintag.training.supervision import teachers
from chaintag.training.supervision.teaching import Teaching, TextParts
from chaintag.training.workflows import distillation
from tests.paths import EXAMPLES

DEV = str(EXAMPLES / "dev.conll")


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr("chaintag.training.supervision.training_data._RUN_TOKENS", 100)
    monkeypatch.setattr(distillation, "PART_TOKENS", 1000)


@pytest.fixture
def distill(model, train_set, tmp_path):
    def distill(out, *options, sentences=train_set):
        (tmp_path / "text").write_text("".join(" ".join(s.tokens) + "\n" for s in sentences))
        small = ["--threads", "1", "--set", "hidden_size=24", "--set", "batch_tokens=150"]
        paths = [str(model), str(tmp_path / "text"), "--out", str(tmp_path / out)]
        return main(["distill", *paths, *small, *options])

    return distill


def test_the_parts_share_out_all_the_documents_whole():
    sentences = [Sentence((f"w{n}", "\ud800") * 5, document=n // 7) for n in range(700)]
    text = TextParts(iter(sentences), io.BytesIO(), 1000)
    parts = [text.read(number) for number in range(text.count)]
    assert text.count == 7 and all(800 < 10 * len(part) < 1200 for part in parts)
    assert sorted(s.tokens for part in parts for s in part) == sorted(s.tokens for s in sentences)
    assert sum(len({s.document for s in part}) for part in parts) == 100


def test_a_student_of_many_parts_imitates_its_teacher(distill, tagger, train_set, tmp_path, capsys):
    assert distill("m", "--dev", DEV, "--epochs", "25", "--set", "learning_rate=0.015") == 0
    assert "parts, each of about" in capsys.readouterr().err
    student = chaintag.load(tmp_path / "m")
    assert chaintag.score(tagger.tag(train_set), student.tag(train_set)).f1 > 0.8
    assert not list(Path(tmp_path / "m").glob("teacher*"))


def test_the_sentences_in_memory_do_not_grow_with_the_text(distill, train_set, monkeypatch):
    peaks, advance = [], Progress.advance

    def count_once(self, done):
        if done > 0.9 and len(peaks) == len(sizes) - 1:
            gc.collect()
            peaks.append(sum(type(thing) is Sentence for thing in gc.get_objects()))
        advance(self, done)

    monkeypatch.setattr(Progress, "advance", count_once)
    sizes = []
    for copies in 1, 4:
        sizes.append(copies * len(train_set))
        assert (
            distill(f"m{copies}", "--dev", DEV, "--epochs", "1", sentences=train_set * copies) == 0
        )
    assert peaks[1] - peaks[0] < (sizes[1] - sizes[0]) / 10


def test_two_parts_and_no_input_are_in_memory_in_training(distill, train_set, monkeypatch):
    seen, advance = [], Progress.advance

    def look_once(self, done):
        if done > 0.5 and not seen:
            gc.collect()
            seen.extend(map(type, gc.get_objects()))
        advance(self, done)

    monkeypatch.setattr(Progress, "advance", look_once)
    gc.collect()
    before = list(map(type, gc.get_objects()))
    assert distill("m", "--dev", DEV, "--epochs", "1", sentences=train_set * 2) == 0
    assert seen.count(Teaching) - before.count(Teaching) <= 2
    assert seen.count(Input) == before.count(Input)


def test_a_text_of_invisible_characters_is_refused(distill, capsys):
    assert distill("m", sentences=[Sentence(("\u200b",))]) == 1
    assert "the unlabelled text is empty" in capsys.readouterr().err


def test_resuming_scores_only_the_missing_parts_and_refuses_other_text(
    distill, train_set, tmp_path, monkeypatch, capsys
):
    asked, score = [], teachers.ModelTeacher.score

    def score_or_stop(self, sentences, threads):
        if stopping and (tmp_path / "m/teacher-1.safetensors").exists():
            raise KeyboardInterrupt
        asked.extend(sentences)
        return score(self, sentences, threads)

    monkeypatch.setattr(teachers.ModelTeacher, "score", score_or_stop)
    options, stopping = ["--dev", DEV, "--train", DEV, "--epochs", "2", "--resume"], True
    assert distill("m", *options) == 130
    stopping, changed = False, list(train_set)
    changed[15] = Sentence(tuple(reversed(changed[15].tokens[:-1])) + changed[15].tokens[-1:])
    assert distill("m", *options, sentences=changed) == 1
    assert "other data" in capsys.readouterr().err
    assert distill("m", *options) == 0
    in_two_runs = len(asked)
    assert distill("whole", *options) == 0 and len(asked) == 2 * in_two_runs
    resumed, whole = (read_model_folder(tmp_path / name).weights for name in ("m", "whole"))
    assert all(np.array_equal(resumed[name], whole[name]) for name in whole)
