"""What the training loop needs of a family of models."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

from numpy.typing import NDArray

from chaintag.training.loop.progress import Progress

Arrays = dict[str, NDArray[Any]]


class Trainer(ABC):
    """Holds a model while it trains. `vocabularies` and `files` are stored with its weights."""

    vocabularies: Mapping[str, Sequence[str]] = {}
    files: Mapping[str, bytes] = {}

    def running(self) -> AbstractContextManager[None]:
        """A context that sets up whatever of the process's state the epochs need."""
        return nullcontext()

    @abstractmethod
    def run_epoch(self, number: int, progress: Progress) -> float:
        """Returns the loss for a token. An epoch depends on the state and its number alone."""

    @abstractmethod
    def dev_score(self) -> float:
        """The dev score of the model that `weights` gives."""

    def is_warming_up(self, number: int) -> bool:
        """Whether any later epoch is to be preferred to this one, whatever its score."""
        return False

    @abstractmethod
    def weights(self) -> Arrays:
        """A copy of the model as it would be kept now."""

    @abstractmethod
    def state(self) -> Arrays:
        """All that a checkpoint must hold for the next epoch."""

    @abstractmethod
    def restore(self, state: Arrays) -> None:
        """Takes up what `state` gave."""
