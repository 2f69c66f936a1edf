"""Cuts raw text into tokens and sentences, the way that a given corpus was cut."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from itertools import filterfalse
from typing import Any, Self

from chaintag.caching import cached_property
from chaintag.data.sentence import Sentence
from chaintag.data.text import abbreviations as known
from chaintag.data.text import simple_rules
from chaintag.data.text.chunks import ChunkCutter
from chaintag.data.text.conventions import Usage
from chaintag.data.text.layout import unbroken, with_cells_ended, with_whole_links
from chaintag.data.text.multiword_rules import learn_rules
from chaintag.data.text.multiwords import MultiwordSplitter, Words
from chaintag.data.text.normalisation import PlainText, may_change, normalised, plain_tokens
from chaintag.data.text.private import is_private
from chaintag.data.text.seams import SeamCutter
from chaintag.data.text.sentences import SentenceSplitter
from chaintag.errors import ChaintagError
from chaintag.kernels.strings import substrings

Pairs = list[tuple[int, int]]

_JOINS = "a-a a-9 9-a 9-9 a.a 9.9 a.9 9,9 9:9 9/9 9'9 a'a a'9 a&a a_a a_9 9_a 9_9 a·a ^#a ^@a"
_CLITICS = "'s 'm 'd 're 've 'll n't"
_CHUNK_RULES = tuple(field.name for field in fields(ChunkCutter))
_SENTENCE_RULES = tuple(field.name for field in fields(SentenceSplitter))
_MULTIWORD_RULES = tuple(field.name for field in fields(MultiwordSplitter))


@dataclass(frozen=True)
class Tokenizer:
    """A rule-based tokeniser and sentence splitter, whose rules can be learnt from a corpus.

    Text is cut at spaces and around every mark. These fields say what is joined again, or cut
    further:

    joins: where a mark stays in its word. "9,9" is a comma between digits, "a-a" a hyphen
        between letters, "^#a" a hash before a word, and "a$^" a dollar sign after one.
    clitics: what is cut from the end of a word ("n't") or from its start ("l'").
    compounds: words that are cut with no mark to show it, such as "can not".
    words: tokens that stay whole although the rules would cut them, such as "Dr." and ":)".
    ordinals: whether "3." is one token.
    characters: whether every character is a token. Scripts without spaces always start so.
    reads_layout: whether a tab ends a sentence, a word that is hyphenated over a line is one
        token, and so is a link without "https://".

    These say where sentences end:

    abbreviations: words whose stop ends a sentence only before an opener, be it a token or not.
    titles: abbreviations that never end one.
    also_words: abbreviations that are words too, and so lose their stop at a sentence's end.
    openers: words that start a sentence and no name, such as "The".
    split_sentences: whether a text is cut into sentences at all. It is not stored.

    These split multiword tokens, in lower case:

    multiwords: a token and then its words, as in "del de el", where the next two would be wrong.
    endings: an ending and what it becomes, as in "ydi  ydi". The first part joins the stem, and
        may be empty. The longest ending decides, and one with a single part leaves a token whole.
    beginnings: the same for a token's start.
    attached: words that are one multiword token with the word that they touch, such as "n't", or
        only after a certain character, as in "s '".

    simple: whether it normalises nothing, reads no markup, cuts no seams, and ends sentences by
        one fixed rule, as the earliest models were trained to.
    """

    joins: frozenset[str] = frozenset(_JOINS.split())
    clitics: frozenset[str] = frozenset(_CLITICS.split())
    compounds: frozenset[str] = frozenset()
    words: frozenset[str] = known.DEFAULTS
    ordinals: bool = False
    characters: bool = False
    abbreviations: frozenset[str] = known.DEFAULTS
    titles: frozenset[str] = known.TITLES
    also_words: frozenset[str] = frozenset()
    openers: frozenset[str] = known.OPENERS
    split_sentences: bool = True
    multiwords: frozenset[str] = frozenset()
    endings: frozenset[str] = frozenset()
    beginnings: frozenset[str] = frozenset()
    attached: frozenset[str] = frozenset()
    reads_layout: bool = False
    simple: bool = False

    @classmethod
    def fit(cls, sentences: Iterable[Sentence], *, simple: bool = False) -> Self:
        """Learns a corpus's conventions. Where it shows none, the defaults stay.

        Multiword tokens are learnt from the files that mark any.
        """
        if simple:
            rules = replace(cls._following(usage := Usage(sentences)), simple=True)
            words = usage.words(simple_rules.ABBREVIATIONS, rules._cutter.pieces)
            return replace(rules, words=words)
        corpus = [_with_tokens(sentence, plain_tokens(sentence.tokens)) for sentence in sentences]
        usage = Usage(corpus)
        rules, stops = cls._following(usage), known.Stops(corpus, usage.tokens)
        words = usage.words(frozenset(), rules._cutter.pieces)
        abbreviations = stops.abbreviations(words)
        rules = replace(
            rules,
            words=words | {word for word in abbreviations if not stops.is_cut(word)},
            abbreviations=abbreviations,
            also_words=frozenset(filter(stops.is_also_word, abbreviations)),
            openers=stops.openers(),
        )
        # A corpus that marks no multiword tokens is no evidence against them.
        treebanks = {sentence.file for sentence in corpus if sentence.multiwords}
        if treebanks:
            learnt = learn_rules([s for s in corpus if s.file in treebanks], rules._cutter.pieces)
            rules = replace(rules, **{name: getattr(learnt, name) for name in _MULTIWORD_RULES})
        return rules._without_private_strings()

    @classmethod
    def simple_default(cls) -> Self:
        """The `simple` tokeniser that has learnt from no corpus."""
        return cls(words=simple_rules.ABBREVIATIONS, simple=True)

    @classmethod
    def adopting(cls, other: "Tokenizer") -> "Tokenizer":
        """Another tokeniser's conventions, under the full rules even if its own are `simple`."""
        if not other.simple:
            return other
        rules = cls(**{name: getattr(other, name) for name in _CHUNK_RULES})
        return replace(rules, words=rules.words | cls.words)

    def with_multiwords_of(self, other: "Tokenizer") -> "Tokenizer":
        """This tokeniser with another's rules for multiword tokens, unless it has its own."""
        if self.simple or any(getattr(self, name) for name in _MULTIWORD_RULES):
            return self
        return replace(self, **{name: getattr(other, name) for name in _MULTIWORD_RULES})

    def adjusted(
        self, *, abbreviations: Iterable[str] | None = None, split_sentences: bool = True
    ) -> "Tokenizer":
        """This tokeniser with a user's options. No sentence ends at one of their abbreviations."""
        if not isinstance(split_sentences, bool):
            raise ChaintagError(f"split_sentences is True or False, not {split_sentences!r:.80}")
        if abbreviations is None and split_sentences:
            return self
        added = known.from_user(() if abbreviations is None else abbreviations)
        return _adjusted(self, added, split_sentences)

    def split(self, text: str) -> tuple[Pairs, Pairs]:
        """Each token's (start, end) in the text, and each sentence's in the tokens."""
        offsets, sentences = self._split(text)
        return offsets, sentences if self.split_sentences or not offsets else [(0, len(offsets))]

    def split_words(self, text: str) -> Words:
        """The text's tokens and sentences, with each multiword token as its words."""
        return self.words_of(text, *self.split(text))

    def words_of(self, text: str, offsets: Pairs, sentences: Pairs) -> Words:
        """`split_words`, for a text that is already cut into these tokens and sentences."""
        tokens = substrings(text, offsets)
        if not self.has_multiwords:
            return Words(tokens, offsets, sentences)
        return self._multiword_splitter.split(text, tokens, offsets, sentences)

    @cached_property
    def has_multiwords(self) -> bool:
        return any(getattr(self, name) for name in _MULTIWORD_RULES)

    def normalise(self, tokens: Sequence[str]) -> Sequence[str]:
        """The words that the model sees, one for each token."""
        if self.simple:
            return tokens
        return normalised(unbroken(tokens) if self.reads_layout else tokens)

    def normalise_each(self, sentences: Iterable[Sequence[str]]) -> list[Sequence[str]]:
        """The same for many lists or tuples of tokens, and sooner."""
        words = list(sentences)
        for number in () if self.simple else may_change(words):
            words[number] = self.normalise(words[number])
        return words

    def normalise_sentences(self, sentences: Iterable[Sentence]) -> list[Sentence]:
        """The sentences with the words that the model sees in place of their tokens."""
        return [_with_tokens(sentence, self.normalise(sentence.tokens)) for sentence in sentences]

    def as_json(self) -> dict[str, Any]:
        values = {name: v for name, v in self.__getstate__().items() if name != "split_sentences"}
        return {name: v if isinstance(v, bool) else sorted(v) for name, v in values.items()}

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """A stored tokeniser. One that was stored before a setting existed gets its default."""
        default = cls().as_json()
        if not isinstance(data, Mapping) or not {*_CHUNK_RULES} <= data.keys() <= default.keys():
            raise ChaintagError(f"a tokenizer's settings must be {', '.join(default)}")
        values: dict[str, Any] = {}
        for name, value in data.items():
            listed = isinstance(value, list)
            if type(value) is not type(default[name]) or (
                listed and not all(item and isinstance(item, str) for item in value)
            ):
                raise ChaintagError(f"the tokenizer's setting {name!r} is damaged")
            values[name] = frozenset(value) if listed else value
        return cls(**values)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def _following(cls, usage: Usage) -> Self:
        """A corpus's conventions, but for its whole words."""
        return cls(
            joins=usage.joins(cls.joins),
            clitics=usage.clitics(cls.clitics),
            compounds=usage.compounds(),
            words=frozenset(),
            ordinals=usage.has_ordinals(),
            characters=usage.is_by_character(),
        )

    def _without_private_strings(self) -> Self:
        public: dict[str, Any] = {
            name: frozenset(filterfalse(is_private, value))
            for name, value in self.__getstate__().items()
            if isinstance(value, frozenset)
        }
        return replace(self, **public)

    def _split(self, text: str) -> tuple[Pairs, Pairs]:
        if self.simple:
            return simple_rules.split(text, self._cutter)
        plain = PlainText(text, reads_layout=self.reads_layout)
        text = plain.text
        spaced = text.replace("\n", " ").replace("\t", " ").replace("\u2029", " ")
        offsets = self._cutter.offsets(spaced)
        if self.reads_layout:
            text, offsets = with_cells_ended(text), with_whole_links(text, offsets)
        offsets, sentences = self._splitter.split(text, offsets)
        return plain.in_source(offsets), sentences

    @cached_property
    def _cutter(self) -> ChunkCutter:
        cutter = ChunkCutter if self.simple else SeamCutter
        return cutter(*(getattr(self, name) for name in _CHUNK_RULES))

    @cached_property
    def _multiword_splitter(self) -> MultiwordSplitter:
        return MultiwordSplitter(*(getattr(self, name) for name in _MULTIWORD_RULES))

    @cached_property
    def _splitter(self) -> SentenceSplitter:
        return SentenceSplitter(*(getattr(self, name) for name in _SENTENCE_RULES))


_DEFAULT = Tokenizer()
_FOR_FILES = ContextVar("tokenizer", default=_DEFAULT)


def tokenizer_for_files() -> Tokenizer:
    """The tokeniser for labelled files that have texts and spans, but no tokens."""
    return _FOR_FILES.get()


@contextmanager
def cutting_files_with(tokenizer: Tokenizer) -> Iterator[None]:
    """A block in which this tokeniser cuts such files, as a resumed training may need."""
    before = _FOR_FILES.set(tokenizer)
    try:
        yield
    finally:
        _FOR_FILES.reset(before)


@lru_cache(maxsize=8)
def _adjusted(tokenizer: Tokenizer, added: frozenset[str], split_sentences: bool) -> Tokenizer:
    """It is kept between calls, with the chunks that it has cut."""
    added |= frozenset(plain_tokens(list(added)))
    return replace(
        tokenizer,
        words=tokenizer.words | added,
        abbreviations=tokenizer.abbreviations | added,
        titles=tokenizer.titles | added,
        also_words=tokenizer.also_words - added,
        split_sentences=split_sentences,
    )


def _with_tokens(sentence: Sentence, tokens: Sequence[str]) -> Sentence:
    return sentence if tokens is sentence.tokens else replace(sentence, tokens=tuple(tokens))
