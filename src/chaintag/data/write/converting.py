"""Writes labelled sentences in another format or scheme, or refuses if anything would change."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import zip_longest
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from chaintag.data.annotation import EMPTY, UNNAMED, Annotation, levels_of
from chaintag.data.partial import is_open
from chaintag.data.read.reading import read_file
from chaintag.data.read.registry import FORMATS, loss, writable_formats
from chaintag.data.read.source import Source
from chaintag.data.sentence import Sentence
from chaintag.data.tagset import TagSet, find_spans
from chaintag.data.terminal import printable, quoted
from chaintag.data.write.layout import OutputLayer, OutputLayout
from chaintag.data.write.objects import as_json_list
from chaintag.data.write.output import draft_folder, open_output, replacing
from chaintag.data.write.suffixes import output_format, output_suffix, suffixes_of
from chaintag.errors import ChaintagError


def in_scheme(sentences: Sequence[Sentence], scheme: str) -> list[Sentence]:
    """The sentences with the same spans, tagged in this scheme."""
    target = TagSet((), scheme)

    def retagged(sentence: Sentence, own: Annotation) -> Annotation:
        if own.scheme == "plain":
            return own
        levels = [find_spans(own.tags), *levels_of(own.spans or ())[1:]]
        rows = [target.encode(spans, len(own.tags)) for spans in levels]
        if list(map(find_spans, rows)) != levels:
            raise _refusal(sentence, f"{scheme} cannot part two spans of one type that touch")
        return Annotation(tuple(rows[0]), scheme=scheme, spans=own.spans)

    for sentence in sentences:
        if {own.scheme for own in sentence.annotations.values()} == {"plain"}:
            raise ChaintagError(f"{sentence.file}: plain tags mark no spans to write in {scheme}")
    return [s.annotated({n: retagged(s, a) for n, a in s.annotations.items()}) for s in sentences]


def format_for(path: str | PathLike[str], asked: str | None) -> str:
    """The format to write: the one asked for, or else that of the path's suffix."""
    if asked and asked not in writable_formats():
        raise ChaintagError(
            f"{asked} cannot be written: use one of {', '.join(writable_formats())}"
        )
    return output_format(path, asked, suffixes_of(writable_formats())) or "conll"


def write(
    sentences: Sequence[Sentence],
    path: str | PathLike[str],
    format: str | None,
    *,
    column: str | None = None,
) -> list[str]:
    """Writes a draft, reads it back, and gives it out only if it holds the same labels.

    `column` is the one of CoNLL-U that the tags came from. Returns a notice for each kind of
    label that the format cannot hold.
    """
    format, suffix = format_for(path, format), output_suffix(path)
    entry, zipped = FORMATS[format], fspath(path).endswith(".gz")
    if entry.magic and (fspath(path) == "-" or zipped):
        raise ChaintagError(
            f"{format.capitalize()} is binary and already compressed: "
            f"write it to NAME.{entry.suffixes[0]}"
        )
    if len({sentence.document for sentence in sentences}) == len(sentences):
        sentences = [replace(sentence, document=None) for sentence in sentences]
    sentences, notices = fitted_to(format, sentences)
    layout = layout_of(sentences, column)
    writer = entry.writer(layout)

    with draft_folder(path) as folder:
        draft = Path(folder, f"output.{suffix or 'txt'}" + ".gz" * zipped)
        if entry.magic:
            draft.write_bytes(writer(sentences))
        else:
            with open_output(draft) as out:
                texts = _text(sentences, writer)
                out.writelines(as_json_list(texts) if suffix == "json" else texts)
        check_reads_back(sentences, draft, format, reading_for(format, layout, sentences[0]))
        publish(draft, path)
    return notices


def publish(draft: Path, path: str | PathLike[str]) -> None:
    """Copies a finished draft to its place, or to standard output for "-"."""
    if fspath(path) == "-":
        with open_output(None) as out, Source(draft) as written:
            out.writelines(map(printable if out.isatty() else str, written.lines()))
        return
    with replacing(Path(path)) as final, final.open("ab") as file, draft.open("rb") as done:
        shutil.copyfileobj(done, file)


def check_reads_back(
    sentences: Sequence[Sentence], draft: Path, format: str, reading: Mapping[str, Any]
) -> None:
    """Raises unless the draft has these tokens and labels. `reading` is for `read_corpus`."""
    way_out = "" if format == "jsonl" else " JSON Lines can hold any token."
    try:
        has_names = UNNAMED not in sentences[0].annotations
        returned = read_file(draft, **reading, missing_ok=has_names).sentences
    except ChaintagError as error:
        cause = str(error).replace(str(draft), "output").splitlines()[0]
        raise ChaintagError(
            f"{sentences[0].file}: nothing was written: as {format} it would not read back "
            f"({cause}).{way_out}"
        ) from error
    for sentence, back in zip_longest(sentences, returned):
        if sentence is None or back is None or _labels(sentence) != _labels(back):
            sentence = sentence or sentences[-1]
            words = quoted(" ".join(sentence.tokens))
            raise _refusal(sentence, f"{words} would not read back the same as {format}.{way_out}")


def _labels(sentence: Sentence) -> list[object]:
    """What must read back. A layer of "_" alone need not, since a file with no other lacks it."""
    labels: list[object] = [sentence.tokens]
    for own in sentence.annotations.values():
        if {*own.tags} != {EMPTY}:
            is_literal = own.scheme == "plain" or any(map(is_open, set(own.tags)))
            labels += [own.tags if is_literal else find_spans(own.tags), own.spans or ()]
    return labels


def _refusal(sentence: Sentence, cause: str) -> ChaintagError:
    return ChaintagError(f"{sentence.file}:{sentence.line}: nothing was written: {cause}")


def _text(sentences: Sequence[Sentence], writer: Callable[..., Iterable[str]]) -> Iterator[str]:
    """The writer's text. If it fails, the error names the sentence that it had reached."""
    reached = sentences[0]
    try:
        yield from writer((reached := sentence) for sentence in sentences)
    except ChaintagError as error:
        raise _refusal(reached, str(error)) from error


def fitted_to(format: str, sentences: Sequence[Sentence]) -> tuple[Sequence[Sentence], list[str]]:
    """The sentences with only what the format can hold, and a notice of each thing left out."""
    holds, layers, notices = FORMATS[format].holds, sentences[0].annotations, []
    if "multiwords" not in holds and (count := sum(len(s.multiwords) for s in sentences)):
        notices.append(loss(format, "multiwords", f"{count:,} multiword tokens (their words stay)"))
    if "layers" not in holds:
        kept = next((name for name, own in layers.items() if own.marks_spans), next(iter(layers)))
        sentences = [sentence.layer(kept) for sentence in sentences]
        notices += [loss(format, "layers", f"every layer but {kept}")] * (len(layers) > 1)
    if "levels" not in holds and any(s.spans is not None for s in sentences):
        inner = sum(len(level) for s in sentences for level in levels_of(s.spans or ())[1:])
        sentences = [
            s.annotated({name: own._replace(spans=None) for name, own in s.annotations.items()})
            for s in sentences
        ]
        notices += [loss(format, "levels", f"{inner:,} entities inside others")] * bool(inner)
    return sentences, notices


def layout_of(sentences: Sequence[Sentence], column: str | None) -> OutputLayout:
    """The layout for these sentences. `column` is the one of CoNLL-U that the tags came from."""
    layers = []
    for name, own in sentences[0].annotations.items():
        levels = max(len(levels_of(s.annotations[name].spans or ())) or 1 for s in sentences)
        # Plain tags from "misc" are its whole cells, which no key can hold.
        is_kept = column != "misc" and (levels == 1 or ":" in (column or ""))
        tagset = TagSet((), own.scheme or "BIO")
        layers.append(OutputLayer(name, tagset, levels, column if is_kept else None))
    return OutputLayout(layers)


def reading_for(format: str, layout: OutputLayout, first: Sentence) -> dict[str, Any]:
    """The options with which `read_corpus` reads back what was written in this layout.

    A layer without a name must be found as the user's next command will find it: unaided.
    """
    reading: dict[str, Any] = {"partial": True, "nested": first.spans is not None}
    named = [layer.name for layer in layout.layers if layer.name]
    if format == "conllu":
        return reading | {"column": [place.title for place in layout.new_places]}
    if not (named and FORMATS[format].takes_layout):
        return reading | {"column": named}
    token = 1 if format == "conll" else 2 + (first.document is not None)
    places = range(token + 1, token + 1 + len(layout.columns))
    return reading | {"token_column": token, "column": list(places)}
