"""Nested entities: which of those that overlap are kept, and their tags level by level."""

from collections.abc import Iterable
from typing import TypeVar

from chaintag.data.annotation import in_order, levels_of
from chaintag.data.partial import is_open
from chaintag.data.read.findings import Findings
from chaintag.data.read.record import Record
from chaintag.data.read.source import Source
from chaintag.data.tagset import Span, TagSet, find_spans
from chaintag.data.terminal import quoted

MAX_LEVELS = 32
TOO_DEEP = f"entities may be nested {MAX_LEVELS} levels deep at most"
RULE = "the longest span wins, then the first"

# A tuple that starts with a span's start, end and type.
Spanned = TypeVar("Spanned", bound=tuple)  # type: ignore[type-arg]


def settle(
    spans: Iterable[Spanned], *, levels: int
) -> tuple[list[Spanned], list[tuple[Spanned, Spanned]]]:
    """The spans that are kept, and each that is dropped with the one that it lost to.

    The longest wins, then the earliest, then the first listed. A span is dropped if it crosses a
    winner, or if `levels` of them already lie around it. Repeats go without a word.
    """
    kept: dict[Span, Spanned] = {}
    dropped = []
    innermost: dict[int, tuple[Spanned, int]] = {}  # The span over each position, and its level.
    for span in sorted(spans, key=lambda span: (span[0] - span[1], span[0])):
        start, end, kind = span[:3]
        if (start, end, kind) in kept:
            continue
        # A span that is no shorter cannot lie strictly inside this one, so the edges tell all.
        over = [innermost[at] for at in (start, end - 1) if start < end and at in innermost]
        crossed = [rival for rival, _ in over if not rival[0] <= start < end <= rival[1]]
        level = over[0][1] + 1 if over else 0
        if crossed or level >= levels:
            dropped.append((span, crossed[0] if crossed and levels > 1 else over[0][0]))
        else:
            kept[start, end, kind] = span
            innermost.update(dict.fromkeys(range(start, end), (span, level)))
    return list(kept.values()), dropped


def lies_within(span: Spanned, other: Spanned) -> bool:
    return bool(other[0] <= span[0] and span[1] <= other[1])


def level_tags(spans: Iterable[Span], length: int, scheme: str = "BIO") -> list[list[str]]:
    """The tags of each level of spans that do not cross, the outermost first. There is one or more.

    A scheme that cannot part two spans that touch gives way to IOB1, which differs only there.
    """
    tagset = TagSet((), "IOB1" if scheme == "IO" else scheme)
    return [tagset.encode(level, length) for level in levels_of(spans) or [[]]]


def nest(record: Record, scheme: str, source: Source, found: Findings) -> None:
    """Gathers the entities of the record's rows of tags in `spans`, and tags the outermost."""
    if not record.inner:
        record.spans = tuple(find_spans(record.tags))
        return
    rows, tokens = [record.tags, *record.inner], record.tokens or ()
    kept, dropped = settle((span for row in rows for span in find_spans(row)), levels=MAX_LEVELS)
    for span, rival in dropped:
        line = record.lines[span[0]] if record.lines else record.line
        if lies_within(span, rival):
            raise source.error(line, TOO_DEEP)
        loser, winner = (f"{k} {quoted(' '.join(tokens[a:b]))}" for a, b, k in (span, rival))
        found.report(source, line, "overlap", f"{loser} crosses {winner} and was dropped: {RULE}")
    record.spans, record.inner = tuple(in_order(kept)), ()
    if find_spans(record.tags) != list(next(iter(levels_of(kept)), [])):
        record.tags = level_tags(kept, len(tokens), scheme)[0]
    partial = {at: tag for row in rows for at, tag in enumerate(row) if tag != "O" and is_open(tag)}
    record.tags = [partial.get(at, tag) for at, tag in enumerate(record.tags)]
