"""Trains the families that are networks, in PyTorch."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from chaintag.bundle import Settings
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.runtime.batch import Ragged
from chaintag.training.examples import gold_path
from chaintag.training.learner import Learner
from chaintag.training.objective import Objective
from chaintag.training.progress import Progress
from chaintag.training.recurrent import RecurrentFamily
from chaintag.training.run import Arrays, Run
from chaintag.training.transformer import TransformerFamily

# A batch that is counted in tokens is weighed as if its sentences were this long.
_SENTENCE_TOKENS = 15


class Batches(Protocol):
    """Some sentences as a model's input. Rows number them."""

    def batch(self, rows: Ints) -> Any: ...
    def shuffled(self, settings: Settings, random: np.random.Generator) -> list[Ints]: ...
    def in_order(self) -> list[Ints]: ...


class Family(Protocol):
    @property
    def vocabularies(self) -> Mapping[str, Sequence[str]]: ...
    @property
    def files(self) -> Mapping[str, bytes]: ...
    @property
    def train(self) -> Batches: ...
    @property
    def dev(self) -> Batches: ...
    def new_model(self) -> nn.Module: ...


class NetworkTrainer:
    def __init__(self, run: Run, objective: Objective) -> None:
        self.run, self.objective, settings = run, objective, run.settings
        device = _device(settings.device)
        with self.running():
            torch.manual_seed(run.seed)
            kind = TransformerFamily if settings.family == "transformer" else RecurrentFamily
            family: Family = kind(run)
            self.vocabularies, self.files = family.vocabularies, family.files
            self.batches = family.train
            self.learner = Learner(family.new_model().to(device), settings, len(self._steps(0)))
        training = run.tagset.for_training()
        tags = [tag for sentence in run.train for tag in gold_path(sentence, training)]
        self.gold = Ragged(np.array(tags), np.array([len(s.tokens) for s in run.train]))
        self._dev = [(rows.tolist(), family.dev.batch(rows)) for rows in family.dev.in_order()]

    @contextmanager
    def running(self) -> Iterator[None]:
        """Leaves the caller's random state, gradient mode and thread count as they were."""
        before = torch.get_num_threads()
        torch.set_num_threads(self.run.threads)
        try:
            with (
                torch.random.fork_rng(devices=range(torch.cuda.device_count())),
                torch.enable_grad(),
            ):
                yield
        finally:
            torch.set_num_threads(before)

    def run_epoch(self, number: int, progress: Progress) -> float:
        settings, learner = self.run.settings, self.learner
        torch.manual_seed(int(np.random.default_rng([self.run.seed, number, 1]).integers(2**63)))
        model, device = learner.model.train(), learner.parameters[0].device
        steps = self._steps(number)
        # A constant, so that a token counts the same in a small batch as in a full one.
        sentences = settings.batch_sentences or settings.batch_tokens / _SENTENCE_TOKENS
        total = torch.zeros((), device=device)
        for place, batches in enumerate(steps):
            done = (number + (place + 0.5) / len(steps)) / settings.epochs
            for rows in batches:
                gold = torch.from_numpy(self.gold.padded(rows)).to(device)
                loss = self.objective(model(self.batches.batch(rows)), gold, done).sum()
                (loss / (sentences * settings.accumulate)).backward()
                total += loss.detach()
            learner.step(done)
            progress.advance(done)
        return float(total) / len(self.gold.values)

    @torch.no_grad()
    def dev_score(self) -> float:
        model = self.learner.averaged.eval()
        paths: dict[int, list[int]] = {}
        for rows, batch in self._dev:
            paths.update(zip(rows, model(batch).best()[0].tolist(), strict=True))
        return self.run.score(paths)

    def is_warming_up(self, number: int) -> bool:
        return self.objective.is_warming_up((number + 1) / self.run.settings.epochs - 1e-9)

    def weights(self) -> Arrays:
        return _arrays(self.learner.averaged.state_dict())

    def state(self) -> Arrays:
        return _arrays(self.learner.state())

    def restore(self, state: Arrays) -> None:
        self.learner.restore({name: torch.tensor(array) for name, array in state.items()})

    def _steps(self, epoch: int) -> list[list[Ints]]:
        """The batches whose gradients each step adds up."""
        settings = self.run.settings
        batches = self.batches.shuffled(settings, np.random.default_rng([self.run.seed, epoch]))
        size = settings.accumulate
        return [batches[first : first + size] for first in range(0, len(batches), size)]


def _arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}


def _device(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise ChaintagError(f"the device {name!r} is not available. Try auto or cpu.") from None
