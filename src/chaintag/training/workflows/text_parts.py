"""Unlabelled text of any size, kept on disk in parts that each fit in memory."""

import math
import pickle
import zlib
from collections.abc import Iterable, Iterator
from typing import IO

from chaintag.data.sentence import Sentence
from chaintag.runtime.backend import document_of

_CHUNK_TOKENS = 16_384


class TextParts:
    """Sentences in a temporary file, dealt into parts of at most about `part_tokens` tokens.

    The parts take chunks in turns, so each is a sample of the whole text. `identity` is a checksum
    of all the tokens.
    """

    def __init__(self, sentences: Iterable[Sentence], file: IO[bytes], part_tokens: float) -> None:
        self._file, self._places = file, []
        self.tokens = self.identity = 0
        for chunk in chunks(sentences):
            self._places.append(file.tell())
            pickle.dump(chunk, file)
            self.tokens += sum(len(sentence.tokens) for sentence in chunk)
            words = ascii([sentence.tokens for sentence in chunk])
            self.identity = zlib.crc32(words.encode(), self.identity)
        self.count = max(min(math.ceil(self.tokens / part_tokens), len(self._places)), 1)

    def read(self, part: int) -> list[Sentence]:
        sentences = []
        for place in self._places[part :: self.count]:
            self._file.seek(place)
            sentences += pickle.load(self._file)
        return sentences


def chunks(sentences: Iterable[Sentence]) -> Iterator[list[Sentence]]:
    """The sentences in chunks that end between documents, unless a document is huge."""
    chunk: list[Sentence] = []
    tokens = 0
    for sentence in sentences:
        document = document_of(sentence)
        goes_on = bool(chunk and document) and document == document_of(chunk[-1])
        if tokens >= _CHUNK_TOKENS * (2 if goes_on else 1):
            yield chunk
            chunk, tokens = [], 0
        chunk.append(sentence)
        tokens += len(sentence.tokens)
    yield chunk
