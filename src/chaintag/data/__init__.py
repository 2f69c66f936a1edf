"""Sentences, tag schemes, and the files that they are read from and written to."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from chaintag.data.inputs import Input, read_inputs
    from chaintag.data.output import open_output
    from chaintag.data.reading import read
    from chaintag.data.sentence import Entity, Sentence, Tagged
    from chaintag.data.tagset import TagSet
    from chaintag.data.text.tokenizer import Tokenizer
    from chaintag.data.writing import write_tagged

__all__ = [
    "Entity",
    "Input",
    "Sentence",
    "TagSet",
    "Tagged",
    "Tokenizer",
    "open_output",
    "read",
    "read_inputs",
    "write_tagged",
]

# Imported at first use, so that `chaintag --help` can list the formats without loading NumPy.
_HOMES = {
    "inputs": ("Input", "read_inputs"),
    "output": ("open_output",),
    "reading": ("read",),
    "sentence": ("Entity", "Sentence", "Tagged"),
    "tagset": ("TagSet",),
    "text.tokenizer": ("Tokenizer",),
    "writing": ("write_tagged",),
}


def __dir__() -> list[str]:
    return list(__all__)


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                module = import_module(f"{__name__}.{home}")
                return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
