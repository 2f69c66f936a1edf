"""Checks on a labelled file, each of which gives problems that point at a line."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence

import numpy as np

from chaintag.data.partial import UNKNOWN, could_be_span_tag
from chaintag.data.read.findings import Problem
from chaintag.data.read.record import Record
from chaintag.data.tagset import TagArray, TagSet
from chaintag.data.terminal import quoted

# A file that is one sentence of more lines than this has probably lost its blank lines.
_LONG_SENTENCE = 300
_LANGUAGE = re.compile(r"[a-z]{2,6}(-[a-z]+)*:")


def problem_at(
    records: Sequence[Record], array: TagArray, position: int, kind: str, message: str
) -> Problem:
    """A problem on the line of the token at this position of the array."""
    sentence, token = array.place(position)
    record = records[sentence]
    return Problem(record.file, record.lines[token] if record.lines else record.line, kind, message)


def ill_formed(
    records: Sequence[Record], array: TagArray, tagset: TagSet, skipped: Container[int]
) -> Iterator[Problem]:
    """The spans that break the scheme, outside the `skipped` sentences."""
    spans = tagset.locate(array)
    for start, end, kind in np.column_stack(spans[:3])[~spans.well_formed].tolist():
        sentence, at = array.place(start)
        if sentence in skipped:
            continue
        tags = " ".join(records[sentence].tags[at : at + end - start])
        words = " ".join((records[sentence].tokens or ())[at : at + end - start])
        message = (
            f"{quoted(tags)} is ill-formed in {tagset.scheme}; "
            f"conlleval's rule reads {quoted(words)} as one {tagset.types[kind]} span"
        )
        yield problem_at(records, array, start, "ill-formed", message)


def suspect_names(records: Sequence[Record], array: TagArray, tagset: TagSet) -> Iterator[Problem]:
    """The types and tags that look like slips, such as two that differ only in case."""
    counts = array.counts()
    firsts = np.unique(array.ids, return_index=True)[1].tolist()
    kinds = tagset.tag_types if tagset.marks_spans else tagset.tags
    totals: dict[str, int] = defaultdict(int)
    first_at: dict[str, int] = {}
    for tag, kind, position in zip(tagset.tags, kinds, firsts, strict=True):
        if kind is not None:
            totals[kind] += counts[tag]
            first_at[kind] = min(position, first_at.get(kind, position))
    usual: dict[str, str] = {}
    for kind in sorted(totals, key=lambda kind: (-totals[kind], first_at[kind])):
        if (other := usual.setdefault(kind.casefold(), kind)) != kind:
            message = (
                f"{quoted(kind)} and {quoted(other)} differ only in case, and were read as two. "
                f"To merge them, pass --map-types {kind}={other}"
            )
            yield problem_at(records, array, first_at[kind], "case", message)
    if tagset.marks_spans:
        for kind in tagset.types:
            parts = kind.split("|")
            alike = (part in ("", "0", *totals) or could_be_span_tag(part) for part in parts)
            if kind == UNKNOWN or (len(parts) > 1 and any(alike)):
                message = (
                    f"{quoted(kind)} was read as a type. For a partial label, write ? alone, or "
                    "whole tags with bars between: B-ORG|B-LOC"
                )
                yield problem_at(records, array, first_at[kind], "choice", message)
        return
    # Among features such as Number=Sing, "_" stands for none.
    if "_" in counts and not any("=" in tag for tag in counts):
        message = f'the tag is "_", which marks an empty column ({counts["_"]:,} times in all)'
        yield problem_at(records, array, first_at["_"], "underscore", message)
    if 2 * counts.get("O", 0) > len(array.ids) and counts.keys() != {"O", UNKNOWN}:
        example = ",".join(f"{tag}=I-{tag}" for tag in tagset.tags[1:])[:200]
        message = (
            "most tags are O but the others have no prefix, so they were read as plain tags. "
            f"To read them as spans, pass --map-types {example}"
        )
        yield Problem(records[0].file, None, "prefix", message)


def language_prefix(records: Sequence[Record]) -> Iterator[Problem]:
    """A problem if every token starts with a language's code, as in WikiANN's en:Ada."""
    if all(_LANGUAGE.match(token) for record in records for token in record.tokens or ()):
        first = records[0]
        prefix = (first.tokens or [""])[0].partition(":")[0]
        message = (
            f'every token starts with a code such as "{prefix}:", which was read as part of it. '
            "Remove the codes from the file, or a model will not know the words of other text"
        )
        yield Problem(first.file, first.line, "language", message)


def has_lost_its_breaks(record: Record, format: str) -> bool:
    """Whether a file's only sentence looks like several that have run together."""
    if format == "csv" and "." in (record.tokens or ())[:-1]:
        return True
    return len(set(record.lines or ())) > _LONG_SENTENCE
