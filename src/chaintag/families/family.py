"""What a family of models declares about itself."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from chaintag.data.tagset import TagSet
from chaintag.model import Model, Settings
from chaintag.runtime.backend import Backend

if TYPE_CHECKING:
    from chaintag.training.job import Job
    from chaintag.training.loop.trainer import Trainer
    from chaintag.training.plan import Plan

# The sections of the settings that both families of networks have.
NETWORK_SECTIONS = ("head", "objective", "optimiser")
# Their changes for fine-tuning. Weight decay would wear away what the new data does not show.
NETWORK_FINE_TUNING = {"optimizer": "adamw", "schedule": "linear", "weight_decay": 0.0}


@dataclass(frozen=True, kw_only=True)
class Family:
    """A family's entry in the table of families.

    Tagging imports the entry too, so its module leaves what only training needs to its functions.
    """

    # Its sections of `Settings`, beyond those that every family has.
    sections: tuple[str, ...]
    # The number of epochs for a training set of this many tokens.
    default_epochs: Callable[[int], float]
    new_trainer: Callable[["Plan"], "Trainer"]
    open_backend: Callable[[Model], Backend]
    # Refuses a job that it cannot do, before the slow steps.
    check: Callable[["Job", Settings, TagSet], None] = lambda *_: None
    # The built-in recipe that it trains with when none is named.
    recipe: str | None = None
    # The settings that `train --from` changes, if its trainer starts from `plan.source_model`.
    fine_tuning: Mapping[str, object] | None = None
    fine_tuning_steps: int = 0  # the fewest: a small corpus gets more epochs, to reach them
    takes_partial_labels: bool = False  # whether its trainer sums over the sets of `plan.labels`
    takes_layers: bool = False  # whether its trainer and its backend follow `layers`
    can_be_student: bool = False  # whether its trainer learns from `plan.teacher`
    # The same model in a form that tags without PyTorch, with 8-bit weights or not.
    export: Callable[[Model, bool], Model] | None = None
    # What `inspect` says of its models, beyond what it says of all.
    describe: Callable[[Model], dict[str, Any]] = lambda _: {}


def epochs_of_small_model(tokens: int) -> float:
    """The epochs of a model that starts from scratch: 32 for 200,000 tokens, and more for less."""
    epochs: float = 32 * (200_000 / tokens) ** 0.15
    return min(max(epochs, 10), 80)
