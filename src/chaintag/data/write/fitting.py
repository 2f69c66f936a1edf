"""Fits a corpus's layers and nested entities to a format: what is written, and in which columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from chaintag.data.annotation import levels_of
from chaintag.data.read.formats.misc import DEFAULT_KEY
from chaintag.data.read.registry import FORMATS, loss
from chaintag.data.sentence import Sentence
from chaintag.data.write.conllu import column_for
from chaintag.data.write.layout import Layout
from chaintag.data.write.treebank import places_for


def fitted_to(format: str, sentences: Sequence[Sentence]) -> tuple[Sequence[Sentence], list[str]]:
    """The sentences with only what the format can hold, and a notice of each thing left out."""
    holds, schemes, notices = FORMATS[format].holds, _schemes(sentences[0]), []
    if (
        schemes
        and "multiwords" not in holds
        and (count := sum(len(s.multiwords) for s in sentences))
    ):
        notices.append(loss(format, "multiwords", f"{count:,} multiword tokens (their words stay)"))
    if schemes and "layers" not in holds:
        kept = next((name for name in schemes if schemes[name] != "plain"), next(iter(schemes)))
        sentences = [sentence.layer(kept) for sentence in sentences]
        notices.append(loss(format, "layers", f"every layer but {kept}"))
    if "levels" not in holds and any(
        own.spans is not None for s in sentences for own in s.annotations.values()
    ):
        inner = sum(len(level) for s in sentences for level in levels_of(s.spans or ())[1:])
        sentences = [replace(sentence, spans=None) for sentence in sentences]
        notices += [loss(format, "levels", f"{inner:,} entities inside others")] * bool(inner)
    return sentences, notices


def _schemes(sentence: Sentence) -> dict[str, str]:
    return {name: own.scheme or "plain" for name, own in sentence.annotations.items() if name}


def layout_of(sentences: Sequence[Sentence], column: str | None) -> Layout:
    """The columns for these sentences. `column` is the one of CoNLL-U that the tags came from."""
    first = sentences[0]
    levels = max(
        len(levels_of(a.spans or ())) or 1 for s in sentences for a in s.annotations.values()
    )
    if schemes := _schemes(first):
        return Layout.in_layers(schemes, places_for(schemes), levels)
    # Plain tags from "misc" are its whole cells, which no key can hold.
    column = column_for(None if column == "misc" else column, marks_spans=first.scheme != "plain")
    if column == "misc" or (levels > 1 and ":" not in column):
        column = f"misc:{DEFAULT_KEY}"
    return Layout.flat(column, first.scheme or "BIO", levels)


def reading_for(format: str, layout: Layout, first: Sentence) -> dict[str, Any]:
    """The options with which `read_corpus` reads back what was written in this layout."""
    reading: dict[str, Any] = {
        "partial": True,
        "nested": first.spans is not None,
    }
    outer = [column for column in layout.columns if column.level == 0]
    if outer[0].layer is None:
        return reading | {"conllu_column": outer[0].conllu}
    if format == "conllu":
        return reading | {"column": [column.conllu for column in outer]}
    if not FORMATS[format].takes_layout:
        return reading | {"column": [column.layer for column in outer]}
    token = 1 if format == "conll" else 2 + (first.document is not None)
    places = range(token + 1, token + 1 + len(layout.columns))
    return reading | {"token_column": token, "column": list(places)}
