"""The benchmarks still run against today's code. Their figures are not checked here."""

import gc
import importlib
import sys

import pytest

import chaintag
from benchmarks.experiments import decode_freely
from chaintag.kernels import machine
from tests.paths import EXAMPLES, RELEASE_MODELS, ROOT, STORED, TRAIN

DEV = EXAMPLES / "dev.conll"
TREEBANK = "treebank.conllu"
SENTENCE = (
    "# text = Go home\n1\tGo\t_\tVERB\t_\t_\t0\troot\t_\t_\n2\thome\t_\tADV\t_\t_\t1\tobl\t_\t_\n\n"
)
BRIEFLY = [TRAIN, DEV, DEV, "--epochs", "1"]
SCRIPTS = sorted(
    f"{path.parent.name}.{path.stem}"
    for path in (ROOT / "benchmarks").glob("*/*.py")
    if "argparse.ArgumentParser(" in path.read_text() and "def main(" in path.read_text()
)
# The peers that only the extra `benchmarks` installs.
PEERS = ("cleanlab", "ufal")


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a benchmark in an empty folder, and returns what it prints."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / TREEBANK).write_text(SENTENCE)
    monkeypatch.setattr(machine, "native", machine.native)  # One benchmark tries every build.

    def run(name, *arguments):
        try:
            module = importlib.import_module(f"benchmarks.{name}")
        except ModuleNotFoundError as error:
            if error.name not in PEERS:
                raise
            pytest.skip(f"{error.name} is not installed")
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        module.main()
        return capsys.readouterr().out

    yield run
    gc.unfreeze()


@pytest.mark.parametrize("name", SCRIPTS)
def test_a_benchmark_describes_itself(run, capsys, name):
    with pytest.raises(SystemExit, match="0"):
        run(name, "--help")
    assert capsys.readouterr().out.startswith("usage: ")


CHEAP = {
    "accuracy.corpus": ([TRAIN, DEV, "--recipe", "features", "--crfsuite"], "python-crfsuite F1"),
    "accuracy.documents": ([DEV, STORED], "documents in capitals: F1"),
    "accuracy.fidelity": ([DEV, DEV, STORED], "calibration error on test"),
    "accuracy.multiwords": ([TREEBANK, TREEBANK], "with multiword tokens"),
    "accuracy.nested": ([*BRIEFLY, "--work", "models"], "of the flat model's"),
    "accuracy.text": ([TREEBANK, TREEBANK, "--language", "en"], "chaintag, fitted"),
    "labels.continuation": ([*BRIEFLY, "--type", "LOC", "--sentences", "50"], "continued, test"),
    "labels.partial": (BRIEFLY, "every entity: dev F1"),
    "labels.selection": ([*BRIEFLY, "--budgets", "300", "600", "--seeds", "0"], "select: mean"),
    "speed.reading": ([DEV, "--repeats", "1"], "read ten times"),
    "speed.scoring": ([DEV, "--repeats", "1"], "times as long"),
}


@pytest.mark.parametrize("name", CHEAP)
def test_a_cheap_benchmark_runs_on_the_examples(run, name):
    arguments, last_result = CHEAP[name]
    assert last_result in run(name, *arguments)


def test_decoding_freely_scores_a_stored_model():
    gold = chaintag.read(RELEASE_MODELS.parent / "inputs/train.conll")
    assert decode_freely(RELEASE_MODELS / "independent", gold)["test"]["accuracy"] > 0.5
