"""Turns spans of characters or of tokens into sentences of tagged tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from chaintag.data.annotation import MAX_LEVELS, RULE, TOO_DEEP, level_tags, lies_within, settle
from chaintag.data.partial import UNKNOWN
from chaintag.data.read.findings import Findings
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.record import Mark, MarkedText, Record
from chaintag.data.read.sniff.offsets import is_inside_word
from chaintag.data.read.source import Source
from chaintag.data.tagset import Span
from chaintag.data.terminal import quoted
from chaintag.data.text.tokenizer import Pairs, tokenizer_for_files


def tag_text(
    marked: MarkedText, options: ReadOptions, found: Findings, *, by_line: bool = False
) -> Iterator[Record]:
    """The sentences of a text whose spans count characters. With offsets, it is one sentence."""
    whole, text, source = marked.whole, marked.text, marked.source
    marks = []
    for layer in marked.layers:
        own = (mark.trimmed(text) for mark in marked.marks if mark.layer == layer)
        marks += _settled(own, text, source, options, found)
    split = tokenizer_for_files().split
    offsets, sentences = (list(whole.offsets), []) if whole.offsets else split(text)
    breaks = {offsets[first][0] for first, _ in sentences}
    if by_line:
        breaks |= {b[0] for a, b in pairwise(offsets) if "\n" in text[a[1] : b[0]]}
    cuts = {edge for mark in marks for edge in mark[:2]}.difference(*offsets)
    offsets = cut_at(offsets, cuts) if cuts else offsets

    spans: dict[str, list[Span]] = {layer: [] for layer in marked.layers}
    for mark in marks:
        first, end = bisect_left(offsets, (mark.start,)), bisect_left(offsets, (mark.end,))
        if first == end:
            message = f"the {mark.type} span at {mark.start}-{mark.end} holds no token; dropped"
            found.report(source, mark.line, "empty span", message)
            continue
        spans[mark.layer].append((first, end, mark.type))
        if any(at in cuts and is_inside_word(text, at) for at in mark[:2]):
            around = quoted(text[max(mark.start - 12, 0) : mark.end + 12].strip())
            message = f"{_shown(mark, text)} cuts a word in {around}; the word was split"
            found.report(source, mark.line, "cut word", message)
    layers = {layer: level_tags(own, len(offsets)) for layer, own in spans.items()}
    for rows in layers.values() if marked.partial else ():
        rows[0] = [UNKNOWN if tag == "O" else tag for tag in rows[0]]
    starts = (at for at, pair in enumerate(offsets) if pair[0] in breaks)
    tokens, lines = [text[start:end] for start, end in offsets], [whole.line] * len(offsets)
    cut = Record(whole.file, whole.line, tokens, (), text, tuple(offsets), whole.document, lines)
    cut.id, cut.layers = whole.id, dict(layers)
    yield from cut.sentences(outside_entities(starts, (rows[0] for rows in layers.values())))


def tag_tokens(
    tokens: Sequence[str],
    marks: Iterable[Mark],
    source: Source,
    options: ReadOptions,
    found: Findings,
) -> list[list[str]]:
    """The tags of each level, for spans that count tokens and lie within them."""
    kept = _settled(marks, tokens, source, options, found)
    return level_tags([(mark.start, mark.end, mark.type) for mark in kept], len(tokens))


def outside_entities(starts: Iterable[int], rows: Iterable[Sequence[str]]) -> list[int]:
    """Those of these tokens at which a sentence can start: no row has an entity go on there."""
    rows = list(rows)
    return [at for at in starts if all(tags[at][:2] != "I-" for tags in rows)]


def sentence_bounds(starts: Iterable[int], tags: Sequence[str]) -> Iterator[tuple[int, int]]:
    """The sentences that start at these tokens, except that none starts inside an entity."""
    return pairwise(sorted({0, *outside_entities(starts, [tags]), len(tags)}))


def cut_at(offsets: Iterable[tuple[int, int]], edges: Iterable[int]) -> Pairs:
    """Splits every token that has one of these character positions inside it."""
    cuts = sorted(set(edges))
    pieces: Pairs = []
    for start, end in offsets:
        pieces += pairwise([start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end])
    return pieces


def _settled(
    marks: Iterable[Mark],
    content: Sequence[str],
    source: Source,
    options: ReadOptions,
    found: Findings,
) -> list[Mark]:
    """The marks without those that overlap a better one or, if they may be nested, cross it."""
    wanted = (mark for mark in marks if mark.type not in options.dropped_types)
    kept, dropped = settle(wanted, levels=MAX_LEVELS if options.nested else 1)
    for mark, rival in dropped:
        if options.nested and lies_within(mark, rival):
            raise source.error(mark.line, TOO_DEEP)
        verb = "crosses" if options.nested else "overlaps"
        message = f"{_shown(mark, content)} {verb} {_shown(rival, content)} and was dropped: {RULE}"
        hint = ". --nested keeps it" if lies_within(mark, rival) else ""
        found.report(source, mark.line, "overlap", message + hint)
    return kept


def _shown(mark: Mark, content: Sequence[str]) -> str:
    """A span of a text or of tokens, for a message."""
    covered = content[mark.start : min(mark.end, mark.start + 61)]
    return f"{mark.type} {quoted(covered if isinstance(covered, str) else ' '.join(covered))}"
