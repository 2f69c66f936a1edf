"""Labelled sentences as batches."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from chaintag.bundle import Settings
from chaintag.data import Sentence, TagSet
from chaintag.kernels.chain import Ints
from chaintag.runtime.batch import group_by_size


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
