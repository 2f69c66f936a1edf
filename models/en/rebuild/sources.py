"""Cuts the corpora's raw text into passages for the teacher. Their own labels are not used."""

import gzip
import json
import random
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import chaintag
from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from models.en.rebuild.detokenising import FILINGS, TWEETS, detokenise
from models.en.rebuild.held_out import HeldOut, words_of

# About 130 subwords. The teacher was trained on windows of 144.
PASSAGE_CHARACTERS = 560
BREAK = "\n\n"  # between sentences whose ends the corpus gives
_SHORTEST_PROSE = 100
_ENOUGH_NAMES = 4
_CAPITALISED = re.compile(r"(?<=[a-z,;] )\"?[A-Z]\w+")
_PROSE_END = re.compile(r"[.!?][\"')]*$")
_NOT_PROSE = re.compile(r"[^ -~À-ž–—‘’“”]|[\[\]{}<>=|\\_]")
_TWEET_FRAME = re.compile(r"https?://\S+|^RT @\w+")
_LIKE_NEWS = re.compile(
    r"\b(said|says|told|announced|reported|spokes\w+|accused|arrested|resigned|percent|per cent"
    r"|[mb]illion|Mr|Mrs|CEO|(Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day|[ap]\.m|defeated|scored)\b"
    r"|[$£€]\d"
)


class Passage(NamedTuple):
    """Neighbouring sentences that the teacher reads together. The id is `source:place`."""

    id: str
    text: str

    @property
    def source(self) -> str:
        return self.id.partition(":")[0]


# From the folder of corpora, to the place and text of each passage, in the order of labelling.
Reader = Callable[[Path, HeldOut], Iterable[tuple[str, str]]]


class Source(NamedTuple):
    share: float  # of the labelled characters, for as long as it lasts
    read: Reader


def read_passages(corpora: Path) -> list[Passage]:
    """Every source's passages, without repeats or any text of a dev or test set."""
    held_out, passages = HeldOut(corpora), {}
    for name, source in SOURCES.items():
        for place, text in source.read(corpora, held_out):
            if key := " ".join(words_of(_TWEET_FRAME.sub("", text))):
                passages.setdefault(key, Passage(f"{name}:{place}", text))
    return list(passages.values())


def is_like_news(passage: Passage) -> bool:
    """Whether it is from Wikipedia, and has a word of the news. No open corpus has news itself."""
    return passage.source == "wikipedia" and bool(_LIKE_NEWS.search(passage.text))


def packed(lengths: Sequence[int]) -> Iterator[slice]:
    """Groups sentences of these lengths into passages. A long sentence is a passage alone."""
    first = size = 0
    for place, length in enumerate(lengths):
        if size and size + length > PASSAGE_CHARACTERS:
            yield slice(first, place)
            first, size = place, 0
        size += length + len(BREAK)
    if size:
        yield slice(first, len(lengths))


def _documents(file: str, text_of: Callable[[Sentence], str]) -> Reader:
    """A reader of a corpus whose sentences follow one another. A place is a line of the file."""

    def read(corpora: Path, held_out: HeldOut) -> list[tuple[str, str]]:
        passages = []
        for _, document in groupby(chaintag.read(corpora / file), lambda s: s.document):
            texts = [(str(sentence.line), text_of(sentence)) for sentence in document]
            kept = [(line, text) for line, text in texts if not held_out.overlaps(text)]
            for part in packed([len(text) for _, text in kept]):
                lines, sentences = zip(*kept[part], strict=True)
                passages.append((lines[0], BREAK.join(sentences)))
        return _shuffled(passages)

    return read


def _tweets(*files: str) -> Reader:
    """A reader of tweets, each of which is a passage."""

    def read(corpora: Path, held_out: HeldOut) -> list[tuple[str, str]]:
        tweets = [
            (f"{Path(file).stem}:{tweet.line}", detokenise(tweet.tokens, TWEETS))
            for file in files
            for tweet in chaintag.read(corpora / file, skip_bad=True)
        ]
        return _shuffled([(place, text) for place, text in tweets if not held_out.overlaps(text)])

    return read


def _wikipedia(corpora: Path, held_out: HeldOut) -> Iterator[tuple[str, str]]:
    """Every article's first passage with names, then every second one; those without come last."""
    tokenizer, ranked = Tokenizer(), []
    with gzip.open(corpora / "wikipedia/articles.jsonl.gz", "rt", encoding="utf-8") as lines:
        for article in map(json.loads, lines):
            if held_out.has_article(article["title"]) or held_out.overlaps(article["text"]):
                continue
            counts = {False: 0, True: 0}
            for number, text in enumerate(_prose(article["text"], tokenizer)):
                lacks_names = len(set(_CAPITALISED.findall(text))) < _ENOUGH_NAMES
                counts[lacks_names] += 1
                ranked.append(
                    ((lacks_names, counts[lacks_names]), f"{article['id']}:{number}", text)
                )
    return ((place, text) for _, place, text in sorted(ranked, key=lambda row: row[0]))


def _prose(article: str, tokenizer: Tokenizer) -> Iterator[str]:
    """An article's passages, but for headings, formulas and other scripts."""
    for paragraph in article.split("\n\n"):
        texts = [paragraph]
        if len(paragraph) > PASSAGE_CHARACTERS:
            tokens, sentences = tokenizer.split(paragraph)
            spans = [(tokens[first][0], tokens[end - 1][1]) for first, end in sentences]
            parts = (spans[part] for part in packed([end - start for start, end in spans]))
            texts = [paragraph[part[0][0] : part[-1][1]] for part in parts]
        for text in texts:
            is_prose = _PROSE_END.search(text) and len(_NOT_PROSE.findall(text)) <= len(text) / 50
            if is_prose and len(text) >= _SHORTEST_PROSE:
                yield text


def _shuffled(passages: list[tuple[str, str]]) -> list[tuple[str, str]]:
    return random.Random(0).sample(passages, len(passages))


SOURCES = {
    "ewt": Source(0.28, _documents("ud-english-ewt/train.conllu", lambda s: s.text or "")),
    "btc": Source(0.13, _tweets(*(f"btc/{section}.conll" for section in "abefgh"))),
    "wnut17": Source(0.06, _tweets("wnut17/train.txt")),
    "sec": Source(
        0.03, _documents("sec-filings/train.txt", lambda s: detokenise(s.tokens, FILINGS))
    ),
    "wikipedia": Source(0.5, _wikipedia),
}
