"""Finds text that also occurs in a dev or test set, so that the model never learns from it."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

import chaintag
from chaintag.data.sentence import Sentence

# uner-english has the text of EWT's dev set.
FILES = (
    "ud-english-ewt/dev.conllu",
    "ud-english-ewt/test.conllu",
    "wnut17/dev.txt",
    "wnut17/test.txt",
)
WIKIGOLD = "wikigold/test.txt"
_RUN = 8  # so many words in a row are an overlap
_SHORTEST = 4  # a sentence of fewer words, such as "Thank you", is anybody's
_WORD = re.compile(r"[^\W_]+")


def words_of(text: str) -> tuple[str, ...]:
    """A text's words without case or marks, which hardly depend on how it was tokenised."""
    return tuple(_WORD.findall(text.lower().replace(" n't", "n't")))


def tweets_for_training(corpora: Path) -> list[Sentence]:
    """WNUT-17's training set, and the Broad Twitter Corpus without its dev and test sets."""
    return [*_broad_twitter_corpus(corpora)[0], *chaintag.read(corpora / "wnut17/train.txt")]


def _broad_twitter_corpus(corpora: Path) -> tuple[list[Sentence], list[Sentence]]:
    """Its training set, and the rest: section F is its test set, and half of H its dev set."""
    a, b, e, f, g, h = (
        chaintag.read(corpora / f"btc/{section}.conll", skip_bad=True) for section in "abefgh"
    )
    lines = (corpora / "btc/h.conll").read_text("utf-8").split("\n")
    # Counted in the file, since reading skips the tweets that have an empty token.
    firsts = [n for n, line in enumerate(lines, 1) if line and (n == 1 or not lines[n - 2])]
    half = sum((tweet.line or 0) < firsts[len(firsts) // 2] for tweet in h)
    return [*a, *b, *e, *g, *h[:half]], [*f, *h[half:]]


class HeldOut:
    """The text of the dev and test sets."""

    def __init__(self, corpora: Path) -> None:
        wikigold = chaintag.read(corpora / WIKIGOLD)
        others = [sentence for name in FILES for sentence in chaintag.read(corpora / name)]
        others += _broad_twitter_corpus(corpora)[1]
        texts = {words_of(" ".join(sentence.tokens)) for sentence in wikigold + others}
        self._sentences = {words for words in texts if len(words) >= _SHORTEST}
        self._runs = {run for words in texts for run in _runs(words)}
        self._subjects: set[tuple[str, ...]] = set()
        for _, article in groupby(wikigold, lambda sentence: sentence.document):
            opening = _without_the(words_of(" ".join(next(article).tokens)))
            self._subjects.update(opening[:end] for end in range(1, len(opening) + 1))

    def overlaps(self, text: str) -> bool:
        """Whether the text is a held-out sentence, or shares a run of words with one."""
        words = words_of(text)
        return words in self._sentences or not self._runs.isdisjoint(_runs(words))

    def has_article(self, title: str) -> bool:
        """Whether an article of WikiGold opens with this title. Its text may since have changed."""
        return _without_the(words_of(re.split(r" \(|, ", title)[0])) in self._subjects


def _runs(words: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(*(words[start:] for start in range(_RUN)), strict=False)


def _without_the(words: tuple[str, ...]) -> tuple[str, ...]:
    return words[1:] if words[:1] == ("the",) else words
