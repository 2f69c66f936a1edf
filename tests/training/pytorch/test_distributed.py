"""Two processes on gloo, started by torchrun, on the loopback interface."""

import os
import socket
import subprocess
import sys

import pytest

import chaintag
from chaintag.model import read_model_folder
from tests.paths import EXAMPLES

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="names Linux's loopback interface")

NOISE = ("dropout", "output_dropout", "character_dropout", "word_dropout", "rare_dropout")
SETTINGS = dict.fromkeys((*NOISE, "affix_dropout", "lower_case", "upper_case"), 0)
SETTINGS |= {"hidden_size": 16, "batch_tokens": 260}
SETTINGS |= {"optimizer": "sgd", "learning_rate": 0.05, "precision": "float32", "epochs": 4}
# The second worker dies in its third epoch, the first time that it gets there.
WORKER = """
import os, sys
from chaintag.cli.main import main
from chaintag.training.pytorch.trainer import NetworkTrainer as Trainer

def run_epoch(self, number, progress, run=Trainer.run_epoch):
    if number == 2 and os.environ["RANK"] == "1" and not os.path.exists("died"):
        os.mkdir("died")
        os._exit(9)
    return run(self, number, progress)

Trainer.run_epoch = run_epoch
sys.exit(main())
"""


def torchrun(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    launch = ["--nproc-per-node", "2", "--master-addr", "127.0.0.1", "--master-port", port]
    train = ["train", EXAMPLES / "train.conll", "--dev", EXAMPLES / "dev.conll", "--out", "model"]
    train += ["--resume", *(f"--set={key}={value}" for key, value in SETTINGS.items())]
    command = [sys.executable, "-m", "torch.distributed.run", *launch, "worker.py", *train]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    options = {"capture_output": True, "text": True, "timeout": 300}
    return subprocess.run(command, cwd=folder, env=environment, **options)


def test_two_processes_resume_after_one_dies_and_end_as_one_would(train_set, dev_set, tmp_path):
    (tmp_path / "worker.py").write_text(WORKER)
    assert torchrun(tmp_path).returncode != 0 and (tmp_path / "died").exists()
    second = torchrun(tmp_path)
    assert second.returncode == 0, second.stderr
    assert second.stderr.count("resuming after epoch") == second.stderr.count("saved the") == 1
    settings = SETTINGS | {"accumulate": 2}
    alone = chaintag.train(train_set, dev=dev_set, settings=settings, threads=1, quiet=True).model
    shared = read_model_folder(tmp_path / "model")
    assert shared.training.best == alone.training.best
    for name, expected in alone.weights.items():
        assert shared.weights[name] == pytest.approx(expected, abs=1e-4), name
