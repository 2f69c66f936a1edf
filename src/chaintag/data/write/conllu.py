"""Writes CoNLL-U, and Universal NER's .iob2.

In CoNLL-U, plain tags go in UPOS and span tags in a key of MISC, unless a column is named.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from chaintag.data.read import names
from chaintag.data.read.cells import DEFAULT_KEY, MiscKey
from chaintag.data.sentence import Offsets, Sentence
from chaintag.data.tagged import Tagged
from chaintag.data.write import treebank
from chaintag.data.write.columns import (
    BREAKS,
    checked_cells,
    checked_values,
    sentence_slices,
)
from chaintag.data.write.layout import Layout
from chaintag.errors import ChaintagError


def column_for(learnt: str | None, *, marks_spans: bool) -> str:
    """The column for tags that came from the column `learnt`, if any. Spans never go in UPOS."""
    if learnt is not None:
        at = names.position(learnt.partition(":")[0], names.CONLLU)
        if at not in (None, names.CONLLU.index("upos")):
            return learnt
    return "misc" if marks_spans else "upos"


def conllu(sentences: Iterable[Sentence], layout: Layout) -> Iterator[str]:
    if layout.is_flat:
        return _with_documents(sentences, partial(_numbered, layout, layout.columns[0].conllu))
    return _with_documents(sentences, partial(treebank.labelled_sentence, layout=layout))


def iob2(sentences: Iterable[Sentence], layout: Layout) -> Iterator[str]:
    return _with_documents(sentences, partial(_numbered, layout, None))


def tagged_conllu(tagged: Tagged, fields: Mapping[str, Any] | None, layout: Layout) -> str:
    if tagged.tokens and not layout.is_flat:
        return treebank.tagged_sentences(tagged, layout)
    marks_spans = bool(tagged.entities) or {*tagged.tags} == {"O"}
    column = layout.columns[0].conllu or column_for(None, marks_spans=marks_spans)
    return _tagged(tagged, tagged.tags, column)


def tagged_iob2(tagged: Tagged, fields: Mapping[str, Any] | None, layout: Layout) -> str:
    return _tagged(tagged, layout.tags(tagged)[layout.main], None)


def _with_documents(
    sentences: Iterable[Sentence], text_of: Callable[[Sentence], str]
) -> Iterator[str]:
    document = None
    for sentence in sentences:
        if sentence.document != document:
            document = sentence.document
            yield "# newdoc\n"
        yield text_of(sentence)


def _numbered(layout: Layout, column: str | None, sentence: Sentence) -> str:
    rows = _rows(sentence.tokens, sentence.tags or (), sentence.text, sentence.offsets, column)
    return f"# sent_id = {next(layout.numbers)}\n{rows}"


def _tagged(tagged: Tagged, tags: Sequence[str], column: str | None) -> str:
    if not tagged.tokens:
        return "# text =\n\n"
    text, offsets = tagged.text, tagged.offsets
    return "".join(
        _rows(tagged.tokens[part], tags[part], text, offsets and offsets[part], column)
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
    titles = names.CONLLU[2:]
    name, _, key = column.partition(":")
    at = (names.position(name, names.CONLLU) or 0) - 2
    if at < 0 or (key and titles[at] != "misc") or any(mark in key for mark in "=|\t\r\n"):
        raise ChaintagError(f"--column {column}: use one of {', '.join(titles)}, or misc:KEY")
    if titles[at] == "misc":
        before, after = MiscKey(key or DEFAULT_KEY).around(misc)
        return "\t_" * at + "\t" + before, after
    return "\t_" * at + "\t", "\t_" * (len(titles) - at - 2) + "\t" + misc
