"""Which tokeniser goes with each format of a model, and which one cuts the texts in files."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from chaintag.data.text.format_1 import Format1Tokenizer
from chaintag.data.text.tokenizer import Tokenizer

TOKENIZERS: dict[int, type[Tokenizer]] = {1: Format1Tokenizer, 2: Tokenizer}

_DEFAULT = Tokenizer()
_FOR_FILES = ContextVar("tokenizer", default=_DEFAULT)


def stored_tokenizer(data: Mapping[str, Any]) -> Tokenizer:
    """A model's tokeniser, from its JSON. Format 1 stored no openers."""
    return TOKENIZERS[2 if "openers" in data else 1].from_json(data)


def tokenizer_for_files() -> Tokenizer:
    """The tokeniser for labelled files that have texts and spans, but no tokens."""
    return _FOR_FILES.get()


@contextmanager
def cutting_files_with(tokenizer: Tokenizer) -> Iterator[None]:
    """Makes a training of an older format read the very tokens that it would have read then."""
    before = _FOR_FILES.set(tokenizer)
    try:
        yield
    finally:
        _FOR_FILES.reset(before)
