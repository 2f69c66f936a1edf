"""Turns the teacher's labels into the sentences that a student learns from."""

import json
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from chaintag.data.read.formats.spans import sentence_bounds
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import Span, TagSet
from chaintag.data.text.tokenizer import Tokenizer
from models.en.rebuild.sources import Passage

BIO = TagSet(("O",), "BIO")
_DEV_EVERY = 12  # of the first round's passages, which no student chose


class Corpus(NamedTuple):
    """Labelled sentences. A passage is a document, and `Sentence.id` is the passage's."""

    train: list[Sentence]
    dev: list[Sentence]


def read_labels(shards: Iterable[Path], tokenizer: Tokenizer) -> Corpus:
    """The shards' sentences. None for training is from an article that gave the dev set one."""
    train, dev = [], []
    lines = ((shard, line) for shard in shards for line in shard.read_bytes().splitlines())
    for number, (shard, line) in enumerate(lines):
        record = json.loads(line)
        passage = Passage(record["id"], record["text"])
        is_dev = shard.name.startswith("00-") and zlib.crc32(passage.id.encode()) % _DEV_EVERY == 0
        (dev if is_dev else train).extend(sentences_of(passage, record["label"], tokenizer, number))
    held = {_article(sentence) for sentence in dev}
    return Corpus([sentence for sentence in train if _article(sentence) not in held], dev)


def sentences_of(
    passage: Passage, entities: Iterable[Span], tokenizer: Tokenizer, document: int
) -> Iterator[Sentence]:
    """A passage as the student cuts it. An entity in part of a token, as in "#Syria", gets it."""
    offsets, bounds = tokenizer.split(passage.text)
    starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
    spans, free = [], 0
    for start_char, end_char, kind in entities:
        first = max(free, bisect_right(ends, start_char))
        if first < (end := bisect_left(starts, end_char)):
            spans.append((first, end, kind))
            free = end
    tokens, tags = [passage.text[a:b] for a, b in offsets], BIO.encode(spans, len(offsets))
    for first, end in sentence_bounds((first for first, _ in bounds), tags):
        words, labels = tuple(tokens[first:end]), tuple(tags[first:end])
        yield Sentence(words, labels, document=document, scheme="BIO", id=passage.id)


def _article(sentence: Sentence) -> str:
    name = str(sentence.id)
    return name.rpartition(":")[0] if name.startswith("wikipedia:") else name
