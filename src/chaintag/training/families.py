"""How each family of models is trained. `chaintag.families` says how each is run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

# Weight decay would wear away what the new data does not show.
_NETWORK_FINE_TUNING = {"optimizer": "adamw", "schedule": "linear", "weight_decay": 0.0}


def _epochs_from_scratch(tokens: int) -> float:
    """32 epochs for 200,000 tokens, and more for fewer."""
    epochs: float = 32 * (200_000 / tokens) ** 0.15
    return min(max(epochs, 10), 80)


@dataclass(frozen=True, kw_only=True)
class FamilyTraining:
    """A family's trainers and defaults.

    A trainer is named as "module:class", so that it is imported only when it is used. The native
    one is used for every job that it can do, and the one in PyTorch for the rest.
    """

    native_trainer: str | None = None
    pytorch_trainer: str | None = None
    extra: str = "train"  # installs what the PyTorch trainer needs
    recipe: str | None = None  # the built-in recipe that is used when none is named
    default_epochs: Callable[[int], float] = _epochs_from_scratch  # for this many tokens
    # The settings that `train --from` changes, or None if the family cannot be fine-tuned.
    fine_tuning: Mapping[str, object] | None = None
    fine_tuning_steps: int = 0  # a small corpus gets more epochs, to reach this many steps
    takes_vectors: bool = False
    takes_partial_labels: bool = False
    is_network: bool = False  # whether it learns every kind of layer, and from a teacher


FAMILY_TRAINING = {
    "recurrent": FamilyTraining(
        native_trainer="chaintag.training.native.trainer:NativeTrainer",
        pytorch_trainer="chaintag.training.pytorch.recurrent:RecurrentTrainer",
        recipe="fast",
        fine_tuning=_NETWORK_FINE_TUNING
        | {"learning_rate": 0.002, "warmup": 0.1, "average": 0.2, "epochs": 20},
        fine_tuning_steps=1400,  # as in 20 epochs of a thousand sentences
        takes_vectors=True,
        takes_partial_labels=True,
        is_network=True,
    ),
    "features": FamilyTraining(
        native_trainer="chaintag.training.loop.linear:LinearTrainer",
        recipe="features",
        fine_tuning={"epochs": 3},
        takes_vectors=True,
        takes_partial_labels=True,
    ),
    "transformer": FamilyTraining(
        pytorch_trainer="chaintag.training.pytorch.transformer:TransformerTrainer",
        extra="transformers",
        recipe="transformer",
        default_epochs=lambda tokens: min(max(4 * (200_000 / tokens) ** 0.4, 2), 20),
        fine_tuning=_NETWORK_FINE_TUNING | {"encoder_learning_rate": 2e-5},
        takes_partial_labels=True,
        is_network=True,
    ),
}
