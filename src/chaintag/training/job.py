"""A training as the user asks for it."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from chaintag.caching import cached_property
from chaintag.data.terminal import notify
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.kernels import default_threads
from chaintag.model import Model, Settings
from chaintag.runtime.device import DeviceRequest
from chaintag.runtime.tagger import check_threads
from chaintag.training.families import FAMILY_TRAINING, FamilyTraining
from chaintag.training.recipe import Recipe

# The cost of predicted tags, given the gold tags first. Both are in the user's scheme.
UserCost = Callable[[Sequence[str], Sequence[str]], float]
# Gets an epoch's scores, and stops the training by returning True.
OnEpoch = Callable[[dict[str, Any]], object]


class ProcessGroup(NamedTuple):
    """This process's rank among those of `torchrun`, and their number: in all, and locally."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0
    local_size: int = 1

    @classmethod
    def of_environment(cls) -> "ProcessGroup":
        names = {"RANK": "", "WORLD_SIZE": "", "LOCAL_RANK": "0", "LOCAL_WORLD_SIZE": "1"}
        values = [os.environ.get(name, default) for name, default in names.items()]
        return cls(*map(int, values)) if all(map(str.isdecimal, values)) else cls()

    @property
    def is_first(self) -> bool:
        """Only the first process writes and reports."""
        return self.rank == 0


@dataclass(frozen=True, kw_only=True)
class Job:
    """The options of a training. `source_model` is the one to fine-tune, if any."""

    recipe: Recipe
    out: Path | None = None
    vectors: str | PathLike[str] | None = None
    source_model: Model | None = None
    replace_types: bool = False
    cost: UserCost | None = None
    on_epoch: OnEpoch | None = None
    seed: int = 0
    threads: int | None = None
    resume: bool = False
    overwrite: bool = False
    quiet: bool = False
    reading: Mapping[str, Any] = field(default_factory=dict)  # keyword arguments for `read`
    processes: ProcessGroup = field(default_factory=ProcessGroup.of_environment)
    # Of the training that is resumed: its settings, and any rules of the release that began it.
    resumed_settings: Settings | None = None
    began_with: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not (isinstance(self.seed, int) and 0 <= self.seed < 2**63):
            raise ChaintagError("the seed must be a whole number from 0 to 2**63 - 1")
        check_threads(self.threads)
        if not (self.on_epoch is None or callable(self.on_epoch)):
            raise ChaintagError(f"on_epoch must be a function, not {self.on_epoch!r:.80}")
        if self.resume and (self.overwrite or self.out is None):
            raise ChaintagError(
                "resume needs the `out` of the first run, and does not go with overwrite"
            )
        if self.source_model and self.vectors is not None:
            raise ChaintagError("a fine-tuned model keeps its vectors. Leave --vectors out.")
        if self.replace_types and not self.source_model:
            raise ChaintagError("--replace-types is for a model that --from names")

    @property
    def extended_model(self) -> Model | None:
        """The source model, if the new one keeps its layers and types."""
        return None if self.replace_types else self.source_model

    @property
    def has_simple_tokenizer(self) -> bool:
        return bool(self.began_with.get("simple_tokenizer"))

    @property
    def default_tokenizer(self) -> Tokenizer:
        """The tokeniser for text that is cut before a corpus has shown its conventions."""
        return Tokenizer.simple_default() if self.has_simple_tokenizer else Tokenizer()

    @cached_property
    def settings(self) -> Settings:
        """The settings as far as they are known before the corpus is read."""
        settings = self.recipe.settings(tokens=1, vectors=True, spans=True, documents=True)
        return settings.changed(self.began_with.get("settings", {}))

    @property
    def family(self) -> FamilyTraining:
        return FAMILY_TRAINING[self.settings.family.name]

    @property
    def process_threads(self) -> int:
        """This process's threads. By default a machine's processes share its cores."""
        return self.threads or max(default_threads() // self.processes.local_size, 1)

    @property
    def device(self) -> DeviceRequest:
        """The device for this process's network, and for its teacher."""
        processes = self.processes
        rank = processes.local_rank if processes.size > 1 else None
        return DeviceRequest(self.settings.optimiser.device, rank, processes.local_size)

    @property
    def is_quiet(self) -> bool:
        return self.quiet or not self.processes.is_first

    def say(self, message: str) -> None:
        """Prints a notice on standard error, unless the job is quiet."""
        if not self.is_quiet:
            notify(message)
