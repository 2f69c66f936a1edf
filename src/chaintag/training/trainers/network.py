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
from chaintag.training.fine_tuning import carry_over
from chaintag.training.loop.distributed import Replica
from chaintag.training.loop.process_group import ProcessGroup
from chaintag.training.loop.progress import Progress
from chaintag.training.objective import Objective
from chaintag.training.output_folder import comparable
from chaintag.training.plan import Arrays, Run
from chaintag.training.supervision.targets import Targets
from chaintag.training.trainers.optimiser import Optimiser
from chaintag.training.trainers.recurrent import RecurrentFamily
from chaintag.training.trainers.transformer import TransformerFamily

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
        device = _device(settings.device, run.team)
        self.targets = Targets(run, objective, device)
        with self.running():
            torch.manual_seed(run.seed)
            kind = TransformerFamily if settings.family == "transformer" else RecurrentFamily
            family: Family = kind(run)
            self.vocabularies, self.files = family.vocabularies, family.files
            self.batches = family.train
            model = family.new_model()
            if run.origin:
                own = {name: x.numpy() for name, x in model.state_dict().items()}
                carry_over(run.origin, run.tagset, own)
            self.learner = Optimiser(model.to(device), settings, len(self._steps(0)))
        self.replica = Replica(model, run.team, device, comparable(settings) | run.identity)
        groups = family.dev.in_order()[run.team.rank :: run.team.size] if run.dev else []
        self._dev = [(rows.tolist(), family.dev.batch(rows)) for rows in groups]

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
        settings, team, targets = self.run.settings, self.run.team, self.targets
        if len(set(self.replica.gather(number))) > 1:
            raise ChaintagError("to resume, every process must see the checkpoint in --out")
        noise = np.random.default_rng([self.run.seed, number, 1 + team.rank])
        torch.manual_seed(int(noise.integers(2**63)))
        model, steps = self.replica.model.train(), self._steps(number)
        # A constant, so that a token counts the same in a small batch as in a full one.
        sentences = settings.batch_sentences or settings.batch_tokens / _SENTENCE_TOKENS
        for place, batches in enumerate(steps):
            done = (number + (place + 0.5) / len(steps)) / settings.epochs
            own = batches[team.rank :: team.size]
            # A process with no batch of its own must still take part, and adds nothing.
            for count, rows in enumerate(own or batches[:1], 1):
                with self.replica.accumulating(is_last=count >= len(own)):
                    loss = targets.loss(model(self.batches.batch(rows)), rows, done, bool(own))
                    (loss / (sentences * settings.accumulate)).backward()
            self.learner.step(done)
            progress.advance(done)
        return targets.end_epoch(self.replica.gather)

    @torch.no_grad()
    def dev_score(self) -> float:
        model = self.learner.averaged.eval()
        paths: dict[int, list[int]] = {}
        for rows, batch in self._dev:
            paths.update(zip(rows, model(batch).best()[0].tolist(), strict=True))
        parts = self.replica.gather(paths)
        return self.run.score({row: path for part in parts for row, path in part.items()})

    def is_warming_up(self, number: int) -> bool:
        return self.objective.is_warming_up((number + 1) / self.run.settings.epochs - 1e-9)

    def weights(self) -> Arrays:
        return _arrays(self.learner.averaged.state_dict())

    def state(self) -> Arrays:
        return _arrays(self.learner.state()) | self.targets.state()

    def restore(self, state: Arrays) -> None:
        self.learner.restore({name: torch.tensor(array) for name, array in state.items()})
        self.targets.restore(state)

    def _steps(self, epoch: int) -> list[list[Ints]]:
        """The batches whose gradients each step adds up."""
        settings = self.run.settings
        batches = self.batches.shuffled(settings, np.random.default_rng([self.run.seed, epoch]))
        size = settings.accumulate * self.run.team.size
        return [batches[first : first + size] for first in range(0, len(batches), size)]


def _arrays(tensors: Mapping[str, Tensor]) -> Arrays:
    return {name: tensor.numpy(force=True).copy() for name, tensor in tensors.items()}


def _device(name: str, team: ProcessGroup) -> torch.device:
    if team.size > 1 and name in ("auto", "cuda"):
        has_cuda = name == "cuda" or torch.cuda.device_count() >= team.local_size
        name = f"cuda:{team.local_rank}" if has_cuda else "cpu"
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.zeros(1, device=name).device
    except (RuntimeError, AssertionError, ImportError):
        raise ChaintagError(f"the device {name!r} is not available. Try auto or cpu.") from None
