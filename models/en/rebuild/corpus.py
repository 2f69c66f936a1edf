"""Turns labelled and generated documents into passages of tokens, for the model to learn from."""

import re
import sys
from bisect import bisect_left, bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from random import Random

from chaintag.data.read.formats.spans import sentence_bounds
from chaintag.data.tagset import TagSet
from chaintag.data.text.tokenizer import Tokenizer
from models.en.rebuild.generating.grammar import Grammar
from models.en.rebuild.generating.marked import marked, unmarked
from models.en.rebuild.generating.swapping import as_headline, with_other_values
from models.en.rebuild.labelling import passages_of, read_labelled
from models.en.rebuild.repairs import repaired
from models.en.rebuild.sources import BREAK, Span

Strings = tuple[str, ...]
# A sentence's tokens, and the tags of each layer that it has.
Row = tuple[Strings, dict[str, Strings]]
# Sentences that are read together.
Passage = list[Row]

EVERYDAY = ("ewt", "tweets", "gum")
_BIO = TagSet(("O",), "BIO")
# A batch should have several documents, so a longer one is cut.
_PASSAGE_TOKENS = 400
# Real text has no labels for addresses. Where it has none of these, it is taken to have no address.
_MAY_BE_ADDRESS = re.compile(
    r"\d\w*,? (?:[A-Z\d][\w.']* ){1,4}(?i:st|street|rd|road|ave|avenue|lane|dr|drive|blvd|boulevard"
    r"|way|court|place|square|plaza|parkway|highway|circle|terrace|building|house|floor|[ns][ew])\b"
    r"|\b(?:Box|Suite|Room|Apt|[Rr]ue)\.? \d|[A-Za-z],? +\d{5}\b|\d[A-Z]? \d[A-Z]{2}\b"
    r"|\baddress(?::| is)"
)
_ADDRESS_SHARE = 0.3  # of the real documents, which teach what is no address
_HEADLINE_CHARACTERS, _REMARK_CHARACTERS = range(25, 100), range(3, 80)


class Corpus:
    """Makes passages from the labelled sources in a work folder. `names` are `collect_names`'s."""

    def __init__(self, work: Path, tokenizer: Tokenizer, names: Mapping[str, list[str]]) -> None:
        self._work, self._tokenizer, self._names = work, tokenizer, names
        self._possessive_names = frozenset(names["possessive"])

    def real(self, source: str) -> list[list[Passage]]:
        """The passages of each of a source's documents."""
        random = Random(source)
        return [
            self._passages(text, spans, has_addresses=_lacks_addresses(text, random))
            for text, spans in self._documents(source)
        ]

    def grammar(self, words: Mapping[str, Sequence[str]], seed: int) -> Grammar:
        """A grammar with the corpus's names and sentences, and with these lists of plain words."""
        sentences = [s for source in (*EVERYDAY, "wikinews") for s in self._paragraphs(source, 160)]
        chat = self._paragraphs("ubuntu-chat", _REMARK_CHARACTERS.stop)
        lists = {
            "real_sentence": [text for text in sentences if text[-1] in ".!?"],
            "real_remark": [
                text for text in (*sentences, *chat) if len(text) in _REMARK_CHARACTERS
            ],
        }
        return Grammar({**self._names, **words, **lists}, Random(seed))

    def generated(self, grammar: Grammar, documents: int) -> list[Passage]:
        texts = (grammar.write("document") for _ in range(documents))
        return [p for text in texts for p in self._passages(*unmarked(text), has_addresses=True)]

    def swapped(self, source: str, grammar: Grammar, share: float) -> list[Passage]:
        """A share of a source's parts that name a person or an amount, with other such values."""
        passages = []
        for text, spans in self._documents(source, grammar.random, share):
            for part in _parts(text, spans, self._tokenizer):
                if "«PERSON " in part or "«MONEY " in part:
                    new, found = unmarked(with_other_values(part, grammar))
                    lacks = _lacks_addresses(new, grammar.random)
                    passages += self._passages(new, found, has_addresses=lacks)
        return passages

    def headlines(self, source: str, random: Random, count: int) -> list[Passage]:
        """Some of a source's short paragraphs as headlines."""
        texts = self._paragraphs(source, _HEADLINE_CHARACTERS.stop)
        fitting = [text for text in texts if len(text) >= _HEADLINE_CHARACTERS.start]
        chosen = random.sample(fitting, min(count, len(fitting)))
        return [p for text in chosen for p in self._passages(*unmarked(as_headline(text)))]

    def _documents(
        self, source: str, random: Random | None = None, share: float = 1
    ) -> Iterator[tuple[str, list[Span]]]:
        for text, spans in read_labelled(self._work, source):
            if not random or random.random() < share:
                yield text, repaired(text, spans, self._possessive_names)

    def _paragraphs(self, source: str, longest: int) -> list[str]:
        """A source's short paragraphs that have no address, with their entities marked."""
        texts = (
            text
            for document in self._documents(source)
            for text in marked(*document).split(BREAK)
            if 0 < len(text) < 2 * longest
        )
        plain = ((text, unmarked(text)[0]) for text in texts)
        return [m for m, text in plain if len(text) < longest and not _MAY_BE_ADDRESS.search(text)]

    def _passages(
        self, text: str, spans: Collection[Span], *, has_addresses: bool = False
    ) -> list[Passage]:
        offsets, bounds = self._tokenizer.split(text)
        tokens = tuple([sys.intern(text[start:end]) for start, end in offsets])
        entities = _tags(offsets, (span for span in spans if span[2] != "ADDRESS"))
        addresses = _tags(offsets, (span for span in spans if span[2] == "ADDRESS"))
        passages: list[Passage] = []
        began = 0
        for first, end in sentence_bounds((first for first, _ in bounds), entities):
            layers = {"entities": entities[first:end]}
            if has_addresses:  # Each line of an address is a span, if it is a sentence.
                opening = addresses[first].replace("I-", "B-")
                layers["addresses"] = (opening, *addresses[first + 1 : end])
            if not passages or end - began > _PASSAGE_TOKENS:
                passages.append([])
                began = first
            passages[-1].append((tokens[first:end], layers))
        return passages


def _lacks_addresses(text: str, random: Random) -> bool:
    return random.random() < _ADDRESS_SHARE and not _MAY_BE_ADDRESS.search(text)


def _tags(offsets: Sequence[tuple[int, int]], spans: Iterable[Span]) -> Strings:
    """The tokens' tags. An entity in part of a token, as in "#Syria", gets all of it."""
    if not (spans := list(spans)):
        return ("O",) * len(offsets)
    starts, ends = [start for start, _ in offsets], [end for _, end in offsets]
    found, free = [], 0
    for start_char, end_char, kind in spans:
        first = max(free, bisect_right(ends, start_char))
        if first < (end := bisect_left(starts, end_char)):
            found.append((first, end, kind))
            free = end
    return tuple(map(sys.intern, _BIO.encode(found, len(offsets))))


def _parts(text: str, spans: Sequence[Span], tokenizer: Tokenizer) -> Iterator[str]:
    """A document in parts of a few sentences, with their entities marked."""
    start = 0
    for part in passages_of(text, tokenizer):
        end, first = start + len(part), bisect_left(spans, (start,))
        own = islice(spans, first, bisect_left(spans, (end,)))
        yield marked(part, ((a - start, b - start, kind) for a, b, kind in own if b <= end))
        start = end
