"""Writes CoNLL-U, and Universal NER's .iob2.

In CoNLL-U, plain tags go in UPOS and span tags in a key of MISC, unless a column is named.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from chaintag.data.formats import names
from chaintag.data.formats.misc import DEFAULT_KEY, MiscKey
from chaintag.data.formats.writers.columns import (
    BREAKS,
    checked_cells,
    checked_values,
    sentence_slices,
)
from chaintag.data.sentence import Offsets, Sentence, Tagged
from chaintag.errors import ChaintagError


def column_for(learnt: str | None, *, marks_spans: bool) -> str:
    """The column for tags that came from the column `learnt`, if any. Spans never go in UPOS."""
    if learnt is not None:
        from chaintag.data.formats.sniff.conllu import COLUMNS

        at = names.position(learnt.partition(":")[0], COLUMNS["conllu"])
        if at not in (None, COLUMNS["conllu"].index("upos")):
            return learnt
    return "misc" if marks_spans else "upos"


def conllu(sentences: Iterable[Sentence], column: str | None = "upos") -> Iterator[str]:
    document = None
    for number, sentence in enumerate(sentences, 1):
        if sentence.document != document:
            document = sentence.document
            yield "# newdoc\n"
        yield f"# sent_id = {number}\n"
        yield _rows(sentence.tokens, sentence.tags or (), sentence.text, sentence.offsets, column)


def iob2(sentences: Iterable[Sentence]) -> Iterator[str]:
    return conllu(sentences, None)


def tagged_conllu(
    tagged: Tagged, fields: Mapping[str, Any] | None, column: str | None = None
) -> str:
    marks_spans = bool(tagged.entities) or {*tagged.tags} == {"O"}
    return _tagged(tagged, column or column_for(None, marks_spans=marks_spans))


def tagged_iob2(tagged: Tagged, fields: Mapping[str, Any] | None) -> str:
    return _tagged(tagged, None)


def _tagged(tagged: Tagged, column: str | None) -> str:
    if not tagged.tokens:
        return "# text =\n\n"
    text, offsets = tagged.text, tagged.offsets
    return "".join(
        _rows(tagged.tokens[part], tagged.tags[part], text, offsets and offsets[part], column)
        for part in sentence_slices(tagged)
    )


def _rows(
    tokens: Sequence[str],
    tags: Sequence[str],
    text: str | None,
    offsets: Offsets | None,
    column: str | None,
) -> str:
    """One sentence's text and rows: CoNLL-U with the tags in `column`, or with None, .iob2."""
    written = text[offsets[0][0] : offsets[-1][1]] if text and offsets else " ".join(tokens)
    lines = [f"# text = {BREAKS.sub(' ', written)}\n"]
    apart, touching = (_around_tag(column, misc) for misc in ("_", "SpaceAfter=No"))
    tags = checked_cells(tags) if apart[0].endswith("\t") else checked_values(tags)
    for at, (token, tag) in enumerate(zip(checked_cells(tokens), tags, strict=True), 1):
        touches = offsets and at < len(offsets) and offsets[at - 1][1] == offsets[at][0]
        before, after = touching if touches else apart
        lines.append(f"{at}\t{token}{before}{tag}{after}\n")
    return "".join(lines) + "\n"


def _around_tag(column: str | None, misc: str) -> tuple[str, str]:
    """What stands between a row's token and its tag, and what follows the tag."""
    if column is None:
        return "\t", "\t-\t-"
    from chaintag.data.formats.sniff.conllu import COLUMNS

    titles = COLUMNS["conllu"][2:]
    name, _, key = column.partition(":")
    at = (names.position(name, COLUMNS["conllu"]) or 0) - 2
    if at < 0 or (key and titles[at] != "misc") or any(mark in key for mark in "=|\t\r\n"):
        raise ChaintagError(f"--column {column}: use one of {', '.join(titles)}, or misc:KEY")
    if titles[at] == "misc":
        before, after = MiscKey(key or DEFAULT_KEY).around(misc)
        return "\t_" * at + "\t" + before, after
    return "\t_" * at + "\t", "\t_" * (len(titles) - at - 2) + "\t" + misc
