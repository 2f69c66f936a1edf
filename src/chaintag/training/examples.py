"""Labelled sentences as batches."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from chaintag.bundle import Settings
from chaintag.data import Sentence, TagSet
from chaintag.errors import ChaintagError
from chaintag.runtime.batch import Corpus, Ragged, group_by_size
from chaintag.runtime.lexicon import Ids, Lexicon

MAX_TAGS = 4096


class Examples:
    """`tagset` is the user's; `gold` numbers its training tags."""

    def __init__(self, sentences: Sequence[Sentence], lexicon: Lexicon, tagset: TagSet) -> None:
        self.corpus = Corpus([sentence.tokens for sentence in sentences], lexicon)
        self.lengths = self.corpus.tokens.lengths
        training = tagset.for_training()
        tags = [tag for sentence in sentences for tag in gold_path(sentence, training)]
        self.gold = Ragged(np.array(tags), self.lengths)

    def shuffled(self, settings: Settings, seed: int, epoch: int) -> list[Ids]:
        """An epoch's batches: sentences of like length, in a new company and order each time."""
        random = np.random.default_rng([seed, epoch])
        order = np.argsort(self.lengths * random.uniform(0.95, 1.05, len(self.lengths)))
        if size := settings.batch_sentences:
            batches = [order[first : first + size] for first in range(0, len(order), size)]
        else:
            batches = group_by_size(order, self.lengths, settings.batch_tokens)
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
