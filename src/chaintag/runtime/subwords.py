"""Words as the subwords of a pretrained encoder."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from chaintag.errors import ChaintagError, require
from chaintag.kernels.chain import Ints

_UNKNOWN_NAMES = ("[UNK]", "<unk>")


class Subwords:
    """`definition` is a `tokenizer.json`.

    Each word is split by itself, after a space, so its subwords never depend on its neighbours.
    """

    def __init__(self, definition: bytes) -> None:
        require("tokenizers", extra="subwords")
        from tokenizers import Tokenizer

        self._tokenizer = tokenizer = Tokenizer.from_buffer(definition)
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # so a "[SEP]" in the text stays text
        probe = tokenizer.encode("a")
        own = [place for place, word in enumerate(probe.word_ids) if word is not None]
        if not own:
            raise ChaintagError("the tokenizer cannot say which word a subword comes from")
        # The special tokens around every window.
        self.opening: list[int] = probe.ids[: own[0]]
        self.closing: list[int] = probe.ids[own[-1] + 1 :]
        named = (tokenizer.token_to_id(name) for name in _UNKNOWN_NAMES)
        self._unknown = [next((number for number in named if number is not None), 0)]
        added = tokenizer.get_added_tokens_decoder()
        self._special = np.array([number for number, own in added.items() if own.special], np.int64)

    def split(self, words: Sequence[str]) -> tuple[Ints, Ints]:
        """All the words' subwords end to end, and how many each has: always one or more."""
        # A lone surrogate is no UTF-8, which the tokenizer needs.
        texts = [" " + word.encode(errors="replace").decode() for word in words]
        # One at a time, since the batch call starts threads that do not survive `fork`.
        encode = self._tokenizer.encode
        rows = [encode(text, add_special_tokens=False).ids or self._unknown for text in texts]
        pieces = np.fromiter(chain.from_iterable(rows), np.int64)
        # A Unigram model has the special tokens among its pieces, and so finds them all the same.
        pieces[np.isin(pieces, self._special)] = self._unknown
        return pieces, np.fromiter(map(len, rows), np.int64, len(rows))
