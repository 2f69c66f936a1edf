"""Checks that spaCy or Spark can use a model and its options, before any text arrives."""

from collections.abc import Mapping
from typing import Any

from chaintag.errors import ChaintagError
from chaintag.runtime.tagger import Options, Tagger

# Neither has anywhere to put n-best paths, and each has its own ways to match and filter.
_OPTIONS = [name for name in Options.__annotations__ if name not in ("nbest", "patterns", "types")]


def check_usable(tagger: Tagger, options: Mapping[str, Any]) -> None:
    if tagger.columns:
        raise ChaintagError(
            f"the model needs the further columns {list(tagger.columns)} of its training file, "
            "and gets only tokens here. Train it without `columns`."
        )
    for name in options:
        if name not in _OPTIONS:
            raise ChaintagError(f"unknown option {name!r}: use {', '.join(_OPTIONS)}")
    tagger.tag([], **options)
