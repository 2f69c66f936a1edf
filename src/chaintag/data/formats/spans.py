"""Turns a text with spans of characters into sentences of tagged tokens."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from chaintag.data.findings import Findings
from chaintag.data.formats.mark import Mark
from chaintag.data.formats.sniff.offsets import in_characters
from chaintag.data.options import ReadOptions
from chaintag.data.record import Record
from chaintag.data.source import Source
from chaintag.data.tagset import TagSet
from chaintag.data.terminal import quoted
from chaintag.data.text.tokenizer import Pairs, Tokenizer

_TOKENIZER = Tokenizer()
_BIO = TagSet(("O",), "BIO")


def tag_text(
    whole: Record,
    marks: Sequence[Mark],
    source: Source,
    options: ReadOptions,
    found: Findings,
    *,
    by_line: bool = False,
) -> Iterator[Record]:
    """The sentences of `whole.text`. If it comes with offsets, it is one sentence of those."""
    text = whole.text or ""
    marks = [
        mark
        for mark in in_characters(marks, text, source)
        if mark.type not in options.dropped_types
    ]
    marks = _flattened(marks, text, source, found)
    offsets, sentences = (list(whole.offsets), []) if whole.offsets else _TOKENIZER.split(text)
    breaks = {offsets[first][0] for first, _ in sentences}
    if by_line:
        breaks |= {b[0] for a, b in pairwise(offsets) if "\n" in text[a[1] : b[0]]}
    offsets = cut_at(offsets, (edge for mark in marks for edge in mark[:2]))

    spans = []
    for mark in marks:
        first, end = bisect_left(offsets, (mark.start,)), bisect_left(offsets, (mark.end,))
        if first < end:
            spans.append((first, end, mark.type))
        else:
            message = f"the {mark.type} span at {mark.start}-{mark.end} holds no token; dropped"
            found.report(source, mark.line, "empty span", message)
    tags = _BIO.encode(spans, len(offsets))
    # No sentence ends inside an entity.
    starts = [at for at, pair in enumerate(offsets) if pair[0] in breaks and tags[at][0] != "I"]
    for first, end in pairwise(sorted({0, *starts, len(offsets)})):
        edges = tuple(offsets[first:end])
        tokens, lines = [text[a:b] for a, b in edges], [whole.line] * len(edges)
        content = tokens, tags[first:end], text, edges
        yield Record(whole.file, whole.line, *content, whole.document, lines, id=whole.id)


def cut_at(offsets: Iterable[tuple[int, int]], edges: Iterable[int]) -> Pairs:
    """Splits every token that has one of these character positions inside it."""
    cuts = sorted(set(edges))
    pieces: Pairs = []
    for start, end in offsets:
        pieces += pairwise([start, *cuts[bisect_right(cuts, start) : bisect_left(cuts, end)], end])
    return pieces


def _flattened(marks: Iterable[Mark], text: str, source: Source, found: Findings) -> list[Mark]:
    """The marks without overlaps: the longest wins, then the earliest, then the first listed."""
    trimmed = []
    for mark in marks:
        covered = text[mark.start : mark.end]
        start = mark.start + len(covered) - len(covered.lstrip())
        trimmed.append(mark._replace(start=start, end=start + len(covered.strip())))
    kept: list[Mark] = []
    owner: dict[int, Mark] = {}
    for mark in sorted(trimmed, key=lambda mark: (mark.start - mark.end, mark.start)):
        # A span that is no shorter cannot lie strictly inside this one.
        rival = mark.start < mark.end and (owner.get(mark.start) or owner.get(mark.end - 1))
        if rival:
            lost, won = (
                f"{m.type} {quoted(text[m.start : min(m.end, m.start + 61)])}"
                for m in (mark, rival)
            )
            message = (
                f"{lost} overlaps {won} and was dropped: the longest span wins, then the first"
            )
            found.report(source, mark.line, "overlap", message)
        else:
            kept.append(mark)
            owner.update(dict.fromkeys(range(mark.start, mark.end), mark))
    return kept
