"""Fast, exact sequence labelling with conditional random fields."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from chaintag.errors import ChaintagError, ChaintagWarning

if TYPE_CHECKING:
    from chaintag.api import audit, train
    from chaintag.data.annotation import Entity
    from chaintag.data.read.reading import read
    from chaintag.data.sentence import Sentence
    from chaintag.data.tagged import Tagged
    from chaintag.evaluation import evaluate
    from chaintag.families.loading import load
    from chaintag.runtime.redaction.placeholders import restore
    from chaintag.runtime.tagger import Tagger
    from chaintag.scoring import Scores, compare, confidence_interval, score

    __version__: str

__all__ = [
    "ChaintagError",
    "ChaintagWarning",
    "Entity",
    "Scores",
    "Sentence",
    "Tagged",
    "Tagger",
    "audit",
    "compare",
    "confidence_interval",
    "evaluate",
    "load",
    "read",
    "restore",
    "score",
    "train",
]

# Imported at first use, so that `chaintag --help` answers at once.
_HOMES = {
    "api": ("audit", "train"),
    "families.loading": ("load",),
    "data.read.reading": ("read",),
    "data.annotation": ("Entity",),
    "data.sentence": ("Sentence",),
    "data.tagged": ("Tagged",),
    "evaluation": ("evaluate",),
    "runtime.redaction.placeholders": ("restore",),
    "runtime.tagger": ("Tagger",),
    "scoring": ("Scores", "compare", "confidence_interval", "score"),
}


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name == "__version__":
            return import_module("importlib.metadata").version("chaintag")
        for home, names in _HOMES.items():
            if name in names:
                return globals().setdefault(name, getattr(import_module(f"chaintag.{home}"), name))
        raise AttributeError(f"module 'chaintag' has no attribute {name!r}")
