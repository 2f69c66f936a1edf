"""The English text that the model learns from. Of the corpora, only the text is read here."""

import gzip
import json
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import chaintag
from chaintag.data.sentence import Sentence
from models.en.rebuild.detokenising import FILINGS, TWEETS, detokenise
from models.en.rebuild.held_out import HeldOut, tweets_for_training

Span = tuple[int, int, str]  # in characters
BREAK = "\n\n"  # between paragraphs, and between sentences whose ends the corpus gives


class Document(NamedTuple):
    """A text and its entities, or None if the teacher has yet to label it."""

    text: str
    spans: list[Span] | None = None


# From the folder of corpora to a source's documents, less any text of a dev or test set.
Reader = Callable[[Path, HeldOut], Iterator[Document]]


def _json_lines(file: str) -> Reader:
    """A reader of records with a `text`, and perhaps with `spans` and a `title`."""

    def read(corpora: Path, held_out: HeldOut) -> Iterator[Document]:
        with gzip.open(corpora / file, "rt", encoding="utf-8") as lines:
            for record in map(json.loads, lines):
                if "title" in record and held_out.has_article(record["title"]):
                    continue
                if not held_out.overlaps(record["text"]):
                    yield Document(record["text"], record.get("spans"))

    return read


def _sentences(file: str, text_of: Callable[[Sentence], str]) -> Reader:
    """A reader of a corpus whose sentences follow one another."""

    def read(corpora: Path, held_out: HeldOut) -> Iterator[Document]:
        for _, document in groupby(chaintag.read(corpora / file), lambda s: s.document):
            kept = [text for text in map(text_of, document) if not held_out.overlaps(text)]
            if kept:
                yield Document(BREAK.join(kept))

    return read


def _tweets(corpora: Path, held_out: HeldOut) -> Iterator[Document]:
    texts = (detokenise(tweet.tokens, TWEETS) for tweet in tweets_for_training(corpora))
    return (Document(text) for text in dict.fromkeys(texts) if not held_out.overlaps(text))


_ENGLISH_TEXT = "current-events wikinews groningen congress pm-releases pm-speech ubuntu-chat"
SOURCES: dict[str, Reader] = {
    "ewt": _sentences("ud-english-ewt/train.conllu", lambda s: s.text or ""),
    "tweets": _tweets,
    "gum": _sentences("gum-open/train.conllu.gz", lambda s: s.text or ""),
    "sec": _sentences("sec-filings/train.txt", lambda s: detokenise(s.tokens, FILINGS)),
    **{name: _json_lines(f"english-text/{name}.jsonl.gz") for name in _ENGLISH_TEXT.split()},
    "wikipedia": _json_lines("wikipedia/articles.jsonl.gz"),
}
