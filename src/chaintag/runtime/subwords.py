"""Words as the subwords of a pretrained encoder."""

import json
from collections.abc import Callable, Sequence
from functools import partial
from itertools import chain
from typing import Any

import numpy as np

from chaintag.errors import ChaintagError, require
from chaintag.kernels.chain import Ints

_UNKNOWN_NAMES = ("[UNK]", "<unk>")
# A byte-level tokenizer writes the bytes that do not print as the characters from 256 on.
_BYTES = dict(enumerate([*range(33), *range(127, 161), 173], 256))


class Subwords:
    """The subword tokenizer of a pretrained encoder. `definition` is its `tokenizer.json`.

    Each word is split by itself, after a space, so its subwords never depend on its neighbours.
    """

    def __init__(self, definition: bytes) -> None:
        self._encode, token_to_id, added = _open(definition)
        bare, framed = self._encode("a", add_special_tokens=False).ids, self._encode("a").ids
        starts = [at for at in range(len(framed)) if bare and framed[at : at + len(bare)] == bare]
        if not starts:
            raise ChaintagError("the tokenizer cannot say which word a subword comes from")
        # The special tokens around every window.
        self.opening: list[int] = framed[: starts[0]]
        self.closing: list[int] = framed[starts[0] + len(bare) :]
        named = map(token_to_id, _UNKNOWN_NAMES)
        self._unknown = [next((number for number in named if number is not None), 0)]
        self._special = np.array([n for n, token in added.items() if token.special], np.int64)

    def split(self, words: Sequence[str]) -> tuple[Ints, Ints]:
        """All the words' subwords end to end, and how many each has: always one or more."""
        # A lone surrogate is no UTF-8, which the tokenizer needs.
        texts = [" " + word.encode(errors="replace").decode() for word in words]
        # One at a time, since the batch call starts threads that do not survive `fork`.
        encode = self._encode
        rows = [encode(text, add_special_tokens=False).ids or self._unknown for text in texts]
        pieces = np.fromiter(chain.from_iterable(rows), np.int64)
        # A Unigram model has the special tokens among its pieces, and so finds them all the same.
        pieces[np.isin(pieces, self._special)] = self._unknown
        return pieces, np.fromiter(map(len, rows), np.int64, len(rows))


def subword_texts(definition: bytes) -> dict[str, int]:
    """The subwords of a `tokenizer.json` as plain text, with their numbers, in rising order.

    One that starts a word has a space before it. Special tokens are left out, and so are subwords
    that hold only part of a character.
    """
    parts = json.loads(definition)
    known, mark = parts["model"]["vocab"], parts["model"].get("continuing_subword_prefix")
    if isinstance(known, list):
        known = {token: number for number, (token, _) in enumerate(known)}
    added = {token["id"] for token in parts["added_tokens"] if token["special"]}
    is_bytes, texts = "ByteLevel" in json.dumps(parts["pre_tokenizer"]), {}
    for token in sorted(known, key=known.get):
        if is_bytes:
            text = token.translate(_BYTES).encode("latin-1", "replace").decode(errors="replace")
        elif mark:
            text = token.removeprefix(mark) if token.startswith(mark) else " " + token
        else:
            text = token.replace("\N{LOWER ONE EIGHTH BLOCK}", " ")
        if known[token] not in added and "\N{REPLACEMENT CHARACTER}" not in text:
            texts[text] = known[token]
    return texts


def _open(definition: bytes) -> tuple[Callable[..., Any], Callable[[str], Any], dict[int, Any]]:
    """A tokenizer's `encode`, its `token_to_id`, and its added tokens by their ids.

    `encode` neither pads nor truncates, and takes a "[SEP]" in the text as text.
    Tokenizers 1.0 changed the interface, and Transformers holds the package at an older version.
    """
    require("tokenizers", extra="subwords")
    from tokenizers import Tokenizer

    tokenizer: Any = Tokenizer.from_str(definition.decode())
    if hasattr(tokenizer, "compile"):
        tokenizer.padding = tokenizer.truncation = None
        compiled = tokenizer.compile()
        encode = partial(compiled.encode, encode_special_tokens=True)
        return encode, compiled.token_to_id, compiled.added_tokens
    tokenizer.no_padding()
    tokenizer.no_truncation()
    tokenizer.encode_special_tokens = True
    return tokenizer.encode, tokenizer.token_to_id, tokenizer.get_added_tokens_decoder()
