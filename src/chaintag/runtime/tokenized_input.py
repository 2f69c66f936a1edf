"""One input to a tagger, cut into sentences."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Mapping, Sequence, Set
from itertools import groupby, pairwise
from numbers import Integral
from typing import NamedTuple, Protocol, cast

from chaintag.data.annotation import Entity
from chaintag.data.sentence import Columns, Multiword, Sentence, spaced
from chaintag.data.tagset import Span
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.kernels.strings import substrings
from chaintag.layers.decoding.forcing import Forced
from chaintag.limits import check_memory
from chaintag.runtime.backend import document_of

TextOrTokens = str | Sequence[str] | Sentence
# Spans (start, end, type), or for tokens a tag or None for each.
Forcing = Sequence[tuple[int, int, str] | Entity] | Sequence[str | None]
Pairs = Sequence[tuple[int, int]]
# The most that cutting a text takes for a character, and a length at which that cannot matter.
_CHARACTER_BYTES, _SHORT_TEXT = 100, 100_000


class TokenizedInput(NamedTuple):
    """A text or a list of tokens. `sentences` are pairs of tokens, and `offsets` of characters."""

    tokens: tuple[str, ...]
    sentences: Pairs
    text: str | None = None
    offsets: Pairs | None = None
    forced: Sequence[Forced] | None = None  # for each sentence
    columns: Columns = None
    document: object = None  # equal for the neighbours that may serve as its context
    matches: Sequence[Span] = ()  # of the user's patterns, in tokens
    multiwords: tuple[Multiword, ...] = ()  # the tokens of a raw text that became several words

    def text_of(self, start: int, end: int) -> tuple[str, int | None, int | None]:
        """Some tokens' text and, in a raw text, its first and end character."""
        if self.text is None or self.offsets is None:
            return " ".join(self.tokens[start:end]), None, None
        first, last = self.offsets[start][0], self.offsets[end - 1][1]
        return self.text[first:last], first, last


class Patterns(Protocol):
    """The user's patterns. A match of a type that is not `forceable` is forced to O."""

    forceable: set[str]

    def match(
        self, text: str, tokens: Pairs, taken: Iterable[Span], *, may_cut: bool
    ) -> list[Span]:
        """Spans of characters, apart from those that are `taken`."""


def tokenize_input(
    given: TextOrTokens,
    forcing: Forcing | None,
    tokenizer: Tokenizer,
    patterns: Patterns | None = None,
) -> TokenizedInput:
    """Cuts a raw text into tokens and sentences, or checks a list of tokens."""
    forcing = None if forcing is None else cast(Forcing, list(forcing))
    if isinstance(given, str):
        return _from_text(given, forcing, tokenizer, patterns)
    columns = document = None
    try:
        if type(given) is list:  # the commonest, which needs none of the slower checks
            tokens = tuple(given)
        elif isinstance(given, Sentence):
            tokens, columns, document = tuple(given.tokens), given.columns, document_of(given)
        elif isinstance(given, Mapping | Set):
            raise TypeError
        else:
            tokens = tuple(given)
        "".join(tokens)
    except TypeError:
        raise ChaintagError(
            f"an input must be a text or a list of tokens, each a string, not {given!r:.80}"
        ) from None
    if not (forcing or patterns):
        fields = tokens, ((0, len(tokens)),), None, None, None, columns, document, (), ()
        return tuple.__new__(TokenizedInput, fields)  # Its constructor would take twice as long.
    tags = [tag for tag in forcing or () if tag is None or isinstance(tag, str)]
    if tags and not len(tags) == len(forcing or ()) == len(tokens):
        raise ChaintagError(
            f"{len(tokens)} tokens, but {len(tags)} forced tags. Use None for a free one."
        )
    spans = [] if tags else _spans(forcing or (), len(tokens), raw=False)
    taken = [*spans, *((at, at + 1, tag) for at, tag in enumerate(tags) if tag is not None)]
    matches = _token_matches(tokens, taken, patterns) if patterns else []
    spans += _as_forced(matches, patterns)
    forced = [Forced(spans, tags)] if spans or tags else None
    return TokenizedInput(
        tokens, ((0, len(tokens)),), None, None, forced, columns, document, matches
    )


def _from_text(
    text: str, forcing: Forcing | None, tokenizer: Tokenizer, patterns: Patterns | None
) -> TokenizedInput:
    if len(text) > _SHORT_TEXT:
        job = f"a text of {len(text):,} characters"
        check_memory(_CHARACTER_BYTES * len(text), job, "Cut it into shorter ones.")
    offsets, sentences = tokenizer.split(text)
    spans = _spans(forcing, len(text), raw=True) if forcing else []
    matches = patterns.match(text, offsets, spans, may_cut=True) if patterns else []
    forced = None
    if spans or matches:
        spans = sorted(spans + _as_forced(matches, patterns))
        offsets, sentences, forced = _cut_around_spans(spans, offsets, sentences)
        matches = in_tokens(matches, offsets)
    if not tokenizer.has_multiwords:
        tokens = substrings(text, offsets)
        return TokenizedInput(tokens, sentences, text, offsets, forced, None, object(), matches)
    words = tokenizer.words_of(text, offsets, sentences)
    if forced:
        forced = [
            Forced(_in_words(each.spans, words.firsts, first))
            for each, (first, _) in zip(forced, sentences, strict=True)
        ]
    matches = _in_words(matches, words.firsts)
    cut = words.tokens, words.sentences, text, words.offsets
    return TokenizedInput(*cut, forced, None, object(), matches, words.multiwords)


def _in_words(spans: Iterable[Span], firsts: Sequence[int], origin: int = 0) -> list[Span]:
    """Spans of tokens as spans of their words, both counted from the token `origin`."""
    zero = firsts[origin]
    return [(firsts[origin + a] - zero, firsts[origin + b] - zero, kind) for a, b, kind in spans]


def _token_matches(tokens: Sequence[str], taken: list[Span], patterns: Patterns) -> list[Span]:
    """The matches in a list of tokens, which are read as if a space stood between each two."""
    text, offsets = spaced(tokens)
    characters = [(offsets[start][0], offsets[end - 1][1], kind) for start, end, kind in taken]
    return in_tokens(patterns.match(text, offsets, characters, may_cut=False), offsets)


def _as_forced(matches: list[Span], patterns: Patterns | None) -> list[Span]:
    forceable = patterns.forceable if patterns else ()
    return [(start, end, kind if kind in forceable else "O") for start, end, kind in matches]


def in_tokens(spans: list[Span], offsets: Pairs) -> list[Span]:
    """Spans of characters that cut no token, as spans of tokens."""
    return [(bisect_left(offsets, (a,)), bisect_left(offsets, (b,)), kind) for a, b, kind in spans]


def _spans(forcing: Iterable[object], size: int, *, raw: bool) -> list[Span]:
    unit = "characters" if raw else "tokens"
    spans = []
    for span in forcing:
        if isinstance(span, Entity):
            place = (span.start_char, span.end_char) if raw else (span.start, span.end)
            span = (*place, span.type)
        match span:
            case (Integral() as a, Integral() as b, str(kind)) if 0 <= int(a) < int(b) <= size:
                spans.append((int(a), int(b), kind))
            case _:
                raise ChaintagError(
                    f"force (start, end, type) within the {size} {unit}, not {span!r}"
                )
    spans.sort()
    for first, second in pairwise(spans):
        if second[0] < first[1]:
            raise ChaintagError(f"the forced spans {first} and {second} overlap")
    return spans


def _cut_around_spans(
    spans: list[Span], offsets: Pairs, sentences: Pairs
) -> tuple[list[tuple[int, int]], list[tuple[int, int]], list[Forced]]:
    """The offsets, sentences and forced spans, once the tokens are made to fit the spans.

    A span of characters splits a token that it cuts, and joins sentences that it crosses.
    """
    pieces, done = [], 0
    cuts = sorted({edge for span in spans for edge in span[:2]})
    for token, inner in groupby(cuts, lambda cut: bisect_left(offsets, (cut,)) - 1):
        if token >= 0:
            start, end = offsets[token]
            pieces += [
                *offsets[done:token],
                *pairwise([start, *(c for c in inner if c < end), end]),
            ]
            done = token + 1
    pieces += offsets[done:]
    placed = in_tokens(spans, pieces)
    for span, (first, end, _) in zip(spans, placed, strict=True):
        if first == end:
            raise ChaintagError(f"the forced span {span} holds only white space")
    inside = {token for first, end, _ in placed for token in range(first + 1, end)}
    firsts = sorted({bisect_left(pieces, offsets[first][:1]) for first, _ in sentences} - inside)
    by_sentence: list[list[Span]] = [[] for _ in firsts]
    for first, end, kind in placed:
        number = bisect_right(firsts, first) - 1
        by_sentence[number].append((first - firsts[number], end - firsts[number], kind))
    return pieces, list(pairwise([*firsts, len(pieces)])), list(map(Forced, by_sentence))
