"""Labelled sentences as batches."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from chaintag.bundle import Settings
from chaintag.data import Sentence, TagSet
from chaintag.errors import ChaintagError
from chaintag.kernels.chain import Ints
from chaintag.runtime.batch import group_by_size

MAX_TAGS = 4096


def shuffled(
    lengths: Ints, settings: Settings, random: np.random.Generator, counts: Ints | None = None
) -> list[Ints]:
    """An epoch's batches: items of like length, in a new company and order each time.

    `counts` has each item's sentences, where that is not one.
    """
    order = np.argsort(lengths * random.uniform(0.95, 1.05, len(lengths)))
    if size := settings.batch_sentences:
        before = np.arange(len(order)) if counts is None else counts[order].cumsum() - counts[order]
        batches = np.split(order, np.flatnonzero(np.diff(before // size)) + 1)
    else:
        batches = group_by_size(order, lengths, settings.batch_tokens)
    return [batches[i] for i in random.permutation(len(batches))]


def gold_path(sentence: Sentence, training: TagSet) -> list[int]:
    """As training tags, with -1 for one that the model does not have."""
    tags = list(sentence.tags or ())
    if training.marks_spans:
        tags = training.encode(training.spans(tags), len(tags))
    return [training.index.get(tag, -1) for tag in tags]


def count_words(sentences: Sequence[Sentence]) -> Counter[str]:
    return Counter(token for sentence in sentences for token in sentence.tokens)


def tagset_of(sentences: Sequence[Sentence], name: str) -> TagSet:
    tagset = TagSet.detect([sentence.tags or () for sentence in sentences])
    count = len(tagset.for_training().tags)
    advice = "If the tags are in another column, pass --column."
    if count < 2:
        raise ChaintagError(
            f"{name}: every token is tagged {tagset.tags[0]!r}: nothing to learn. {advice}"
        )
    if count > MAX_TAGS:
        raise ChaintagError(f"{name}: {count:,} tags is over the limit of {MAX_TAGS:,}. {advice}")
    return tagset


def hold_out(sentences: Sequence[Sentence], seed: int) -> tuple[list[Sentence], list[Sentence]]:
    """Splits off a tenth for a dev set, but no more than 500 sentences.

    Training keeps a sentence of each tag. The dev set is empty if that leaves none to spare.
    """
    wanted = min(max(len(sentences) // 10, 1), 500)
    left = Counter(tag for sentence in sentences for tag in set(sentence.tags or ()))
    held: set[int] = set()
    for place in np.random.default_rng(seed).permutation(len(sentences)).tolist():
        tags = set(sentences[place].tags or ())
        if len(held) < wanted and all(left[tag] > 1 for tag in tags):
            held.add(place)
            left.subtract(tags)
    train = [sentence for place, sentence in enumerate(sentences) if place not in held]
    return train, [sentences[place] for place in sorted(held)]
