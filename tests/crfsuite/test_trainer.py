import os
import tempfile

import pycrfsuite
import pytest

from chaintag import ChaintagError, crfsuite
from tests.feature_dicts import assert_tag_alike, filled, opened

ALGORITHMS = ["lbfgs", "l2sgd", "ap", "pa", "arow"]


def small(kind=crfsuite.Trainer, **options):
    return filled(kind(**{"verbose": False} | options), [[["a"], ["b"]]], [["A", "B"]])


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_parameters_and_their_defaults_are_python_crfsuites(algorithm):
    ours, theirs = crfsuite.Trainer(params={"c1": 3}), pycrfsuite.Trainer(algorithm)
    ours.select(algorithm.upper())
    assert ours.get_params() == theirs.get_params()
    assert sorted(ours.params()) == sorted(theirs.params())
    assert all(map(ours.help, ours.params()))
    changes = {"max_iterations": "7", "feature.minfreq": 2, "feature.possible_states": "1"}
    for trainer in ours, theirs:
        trainer.set_params(changes)
    assert [repr(ours.get(name)) for name in changes] == [repr(theirs.get(x)) for x in changes]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_our_model_opens_in_python_crfsuite_and_tags_alike(isa, algorithm, data, tmp_path):
    trainer = crfsuite.Trainer(algorithm, {"max_iterations": 15}, verbose=False)
    filled(trainer, *data[:2]).train(tmp_path / "m")
    ours, theirs = (opened(library, tmp_path / "m") for library in (crfsuite, pycrfsuite))
    assert_tag_alike(ours, theirs, data[2])
    assert sum(theirs.tag(x) == y for x, y in zip(*data[2:], strict=True)) > len(data[2]) / 3


def test_a_holdout_is_left_out_and_scored_as_python_crfsuite_does_it(data):
    logs = []
    for library in crfsuite, pycrfsuite:
        trainer = library.Trainer(params={"delta": 1e-7}, verbose=False)
        for number, (xseq, yseq) in enumerate(zip(*data[:2], strict=True)):
            trainer.append(library.ItemSequence(xseq), yseq, number % 3)
        trainer.append([["only held out"]], ["NEW"], 1)
        trainer.train("", holdout=1)
        logs.append(trainer.logparser)
    assert logs[0].featgen_num_features == logs[1].featgen_num_features
    ours, theirs = (log.last_iteration for log in logs)
    assert ours.keys() == theirs.keys()
    for name in "loss", "feature_norm", "avg_f1", "avg_recall", "avg_precision":
        assert ours[name] == pytest.approx(theirs[name], rel=1e-3)
    for name in "item_accuracy", "instance_accuracy", "active_features":
        assert ours[name] == theirs[name]
    for label, score in theirs["scores"].items():
        assert ours["scores"][label] == pytest.approx(score, abs=1e-4)


def test_any_number_of_threads_writes_the_same_file(data, tmp_path):
    for threads in 1, 3:
        trainer = crfsuite.Trainer(params={"max_iterations": 5}, verbose=False, threads=threads)
        filled(trainer, data[0] * 6, data[1] * 6).train(tmp_path / str(threads))
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_a_trainer_trains_again_with_more_sequences_or_after_clear(tmp_path):
    (trainer := small()).train(path := tmp_path / "m")
    trainer.append([["c"], ["d\0e"], ["\ud83d"], [b"\xff"]], "CDEF")
    trainer.append([["g"]], [b"G"])
    trainer.train(path)
    assert opened(pycrfsuite, path).tag([["c"], ["d"], {}, [b"\xff"]]) == [*"CDEF"]
    assert opened(crfsuite, path).tag([["\ud83d"]]) == ["E"]
    assert opened(crfsuite, path).labels() == [*"ABCDEFG"]
    trainer.clear()
    filled(trainer, [[{}]], [["Z"]]).train(path)
    assert opened(pycrfsuite, path).tag([["a"]]) == opened(crfsuite, path).tag([["a"]]) == ["Z"]


def test_the_log_is_printed_or_handed_to_a_subclass(capsys, tmp_path):
    seen = []

    class Hooked(crfsuite.Trainer):
        def on_iteration(self, log, info):
            seen.append(info["num"])

    class Quiet(crfsuite.Trainer):
        def message(self, message):
            seen.append(message)

    small().train(tmp_path / "m")
    assert capsys.readouterr().out == ""
    for kind in crfsuite.Trainer, crfsuite.BaseTrainer:
        (trainer := small(kind, verbose=True)).train(tmp_path / "m")
        assert capsys.readouterr().out == (text := "".join(trainer.logparser.log))
        assert "***** Iteration #1 *****\nLoss: " in text
    small(Hooked, verbose=True, params={"max_iterations": 2}).train("")
    assert seen == [1, 2] and "Iteration" not in capsys.readouterr().out
    (trainer := small(Quiet)).train("")
    assert seen[2:] == trainer.logparser.log


def test_a_temporary_file_that_is_held_open_gets_the_model(tmp_path):
    handle, name = tempfile.mkstemp(dir=tmp_path)
    with os.fdopen(handle, "rb") as file:
        small().train(name)
        assert file.read(4) == b"lCRF"


def test_a_write_that_fails_keeps_the_old_model(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    small().train(path := tmp_path / "m")
    before = path.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space") as caught:
        small(params={"c2": 3}).train(path)
    assert caught.value.filename == str(path)
    assert path.read_bytes() == before and list(tmp_path.iterdir()) == [path]


def test_a_failed_training_raises_python_crfsuites_error():
    trainer = crfsuite.Trainer(verbose=False)
    trainer.append([{"t": 1.7e9 + i} for i in range(9)], "AABAAABAA")
    with pytest.raises(crfsuite.CRFSuiteError, match="Scale numeric"):
        trainer.train("")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.append([["x"]], []), "sequence 1: 1 tokens but 0 labels"),
        (lambda t: t.append([["x"]], [1]), "sequence 1: a label must be a string"),
        (lambda t: t.append([["x"]], None), "list of strings"),
        (lambda t: t.append([["x"]], ["a\0"]), "NUL"),
        (lambda t: t.append([["x"]], ["X"], "dev"), "group must be"),
        (lambda t: t.append([["x"], {"f": None}], "XY"), "sequence 1, token 1, feature 'f'"),
        (lambda t: t.set("c3", 1), "lbfgs has no parameter 'c3'. It has .*c2"),
        (lambda t: t.set("c1", "much"), "c1 must be a number"),
        (lambda t: t.set("feature.possible_states", "yes"), "feature.possible_states must be"),
        (lambda t: t.get("gamma"), "no parameter"),
        (lambda t: t.help("gamma"), "no parameter"),
        (lambda t: t.select("adam"), "unknown algorithm"),
        (lambda t: t.select("ap", "crf2d"), "crf1d"),
        (lambda t: t.train("", holdout=0), "all are in group 0"),
        (lambda t: t.train("absent/m"), "there is no folder"),
        (lambda t: t.train("."), "is a folder"),
        (lambda t: crfsuite.Trainer().train("m"), "append some first"),
        (lambda t: crfsuite.Trainer(threads=0), "threads must be"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(tmp_path, monkeypatch, call, message):
    monkeypatch.chdir(tmp_path)
    small().train("before")
    with pytest.raises(ChaintagError, match=message):
        call(trainer := small())
    trainer.train("after")
    assert (tmp_path / "after").read_bytes() == (tmp_path / "before").read_bytes()


@pytest.mark.parametrize(
    ("model", "holdout", "message"),
    [("", "1", "holdout must be"), ("", [1, 2], "holdout must be"), (None, -1, "file name")],
)
def test_train_refuses_arguments_that_it_would_have_to_ignore(model, holdout, message):
    with pytest.raises(ChaintagError, match=message):
        small().train(model, holdout)


@pytest.mark.parametrize("kind", [crfsuite.Trainer, crfsuite.BaseTrainer])
def test_a_subclass_that_skips_init_trains_and_gets_the_log_line_by_line(kind, tmp_path):
    class Listener(kind):
        def __init__(self, lines):
            self.message = lines.append

    Listener([]).append([["another trainer's"]], ["C"])
    filled(Listener(lines := []), [[["a"], ["b"]]], [["A", "B"]]).train(tmp_path / "m")
    assert opened(crfsuite, tmp_path / "m").labels() == ["A", "B"]
    assert {"Feature generation\n", "type: CRF1d\n", "***** Iteration #1 *****\n"} <= set(lines)
