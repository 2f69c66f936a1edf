"""Going on from a model: what must stay as it was, and where its weights go in the new one."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from chaintag.bundle import Bundle, Settings
from chaintag.bundle.folder import ENCODER_GRAPH
from chaintag.data import TagSet
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.training.recipe import Recipe
from chaintag.training.run import Arrays

# These decide which weights there are, and what each means.
_FIXED = (
    *("family", "head", "encoder", "characters", "model", "tune_vectors", "prefixes", "suffixes"),
    *("hidden_size", "word_size", "shape_size", "affix_size", "history_size"),
    *("character_size", "character_filters", "templates", "extra_templates", "gazetteers"),
    *("columns", "vector_window", "vector_scale"),
)
# These were about the first training's data or machine.
_FORGOTTEN = ("epochs", "patience", "batch_tokens", "device", "partial", "unknown_o")
# Weight decay would wear away what the new data does not rehearse.
_GENTLE = {"optimizer": "adamw", "schedule": "linear", "weight_decay": 0.0}
_CHANGES: dict[str, dict[str, object]] = {
    "recurrent": _GENTLE | {"learning_rate": 0.001, "warmup": 0.1, "average": 0.2},
    "transformer": _GENTLE | {"encoder_learning_rate": 2e-5},
    "features": {},
}


def continued_recipe(
    origin: Bundle, name: str, recipe: object, changes: Mapping[str, object]
) -> Recipe:
    """`recipe` is the one that the user asked for, if any."""
    if recipe not in (None, origin.training.recipe):
        raise ChaintagError(
            f"{name} keeps its recipe, {origin.training.recipe}. Leave --recipe out."
        )
    if ENCODER_GRAPH in origin.files:
        raise ChaintagError(f"{name} is an export, which cannot learn. Go on from its source.")
    old, new = origin.settings.in_force(), Settings.from_json(changes).as_json()
    if fixed := [key for key in changes if key in _FIXED and new[key] != old.get(key, new[key])]:
        raise ChaintagError(f"{name} has {fixed[0]} = {old[fixed[0]]!r}, and --from must keep it")
    kept = {key: value for key, value in old.items() if key not in _FORGOTTEN}
    return Recipe(origin.training.recipe, (kept, _CHANGES[origin.settings.family], changes))


def appended(old: Sequence[str], new: Iterable[str]) -> list[str]:
    """A vocabulary in which the old values keep their numbers."""
    return list(dict.fromkeys([*old, *new]))


def tag_places(old: TagSet, new: TagSet) -> Ints:
    """Where each of the old training tags stands among the new."""
    index = new.for_training().index
    return np.array([index[tag] for tag in old.for_training().tags])


def carry_over(origin: Bundle, tagset: TagSet, weights: Arrays) -> None:
    """Writes a network's old weights into the new. Those of new words and tags are left."""
    places, tags = tag_places(origin.tagset, tagset), len(tagset.for_training().tags)
    # A head's axis that has grown is over the tags, those and the start, or pairs of them.
    grown = {
        tags: places,
        tags + 1: np.append(places, tags),
        tags**2: (places[:, None] * tags + places).ravel(),
    }
    for name, new in weights.items():
        old = origin.weights[name]
        axes = [
            grown[now] if before != now and name.startswith("head.") else np.arange(before)
            for before, now in zip(old.shape, new.shape, strict=True)
        ]
        new[... if old.shape == new.shape else np.ix_(*axes)] = old
