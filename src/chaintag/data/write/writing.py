"""Writes a tagger's answers: in the input's format, in one that is asked for, or in colour."""

from collections.abc import Iterable, Iterator, Mapping
from enum import Enum, auto
from typing import Any, Protocol, TextIO

from chaintag.data.annotation import EMPTY, UNNAMED, Entity
from chaintag.data.display import in_colour
from chaintag.data.read.inputs import Input
from chaintag.data.read.record import Frame
from chaintag.data.read.registry import FORMATS, loss, tagged_formats
from chaintag.data.read.rows import exact_cells
from chaintag.data.read.source import STANDARD_INPUT
from chaintag.data.sentence import spaced
from chaintag.data.tagged import Tagged
from chaintag.data.terminal import printable
from chaintag.data.write.columns import fill, in_gaps
from chaintag.data.write.conllu import put_tags, sentence_id
from chaintag.data.write.layout import OutputLayout
from chaintag.data.write.objects import answer_jsonl, as_json_list
from chaintag.errors import ChaintagError, warn
from chaintag.kernels.columns import JsonPiece

# The formats that are written only for an input of the same format, which gains a column.
KEPT_FORMATS = ("csv", "tsv")


class Gap(Enum):
    """A place in the output whose text depends on all that comes before it."""

    NEXT_FILE = auto()  # before a file that comes back with its own lines
    SENTENCE_ID = auto()


class LazyAnswer(Protocol):
    """An answer that is built only when asked for, since its JSON costs less than its record."""

    def record(self) -> Tagged: ...

    def json_pieces(self) -> tuple[JsonPiece, ...]: ...


def write_tagged(texts: Iterable[str | Gap], out: TextIO, *, as_list: bool = False) -> None:
    """Writes what `tagged_texts` gives, as it comes. `as_list` makes JSON Lines one list."""
    for text in as_json_list(_gaps_filled(texts)) if as_list else _gaps_filled(texts):
        out.write(text)


def warn_of_lost_layers(format: str | None, layout: OutputLayout) -> None:
    if len(layout.columns) > 1 and (entry := FORMATS.get(format or "")) and not entry.holds:
        notice = loss(format or "", "layers", "every layer and level but one")
        warn(notice)


def tagged_texts(
    pairs: Iterable[tuple[Input, Tagged | LazyAnswer]],
    *,
    to: str | None,
    layout: OutputLayout,
    on_terminal: bool = False,
    after: tuple[str | None, int | None] = (None, None),
) -> Iterator[str | Gap]:
    """Each answer as text, which needs nothing of earlier answers.

    With `to` None, the output is of the input's own kind. Plain text has none: it is shown in
    colour on a terminal, and is otherwise JSON Lines. `after` is the file and line of the input
    before these.
    """
    writers = {name: FORMATS[name].writer(layout, tagged=True) for name in tagged_formats()}
    writers["color"] = _coloured
    if to is not None and to not in (*writers, *KEPT_FORMATS):
        raise ChaintagError(f"unknown output format {to!r}: use one of {', '.join(writers)}")
    file, line = after
    for given, answer in pairs:
        frame = given.frame
        text: str | list[str]  # a list has sentences that each get an id
        coloured = to == "color" or (on_terminal and not (to or frame or given.fields))
        if frame and (to in (None, frame.format) or (to == "tsv" and _has_tabs(frame))):
            text = _filled(frame, _record(answer), layout)
            if given.file != file or (given.line or 0) <= (line or 0):
                yield Gap.NEXT_FILE
        elif to in KEPT_FORMATS:
            raise ChaintagError(
                f"{given.file or 'the text'}: only a .{to} table with a token on each row is "
                f"written back as .{to}. End the output's name in .jsonl or .conll"
            )
        elif coloured or to not in (None, "jsonl") or isinstance(answer, Tagged):
            text = writers[to or ("color" if coloured else "jsonl")](
                _record(answer), _fields(given)
            )
        else:
            is_raw, text = isinstance(given.content, str), []
            pieces = answer_jsonl(answer.json_pieces(), _fields(given), is_raw=is_raw)
            yield from map(printable, pieces) if on_terminal else pieces
        file, line = given.file, given.line
        for part in [text] if isinstance(text, str) else text:
            if part is not text:
                yield Gap.SENTENCE_ID
            yield printable(part.replace("\r\n", "\n")) if on_terminal and not coloured else part


def _gaps_filled(texts: Iterable[str | Gap]) -> Iterator[str]:
    last, sentences = "", 0
    for text in texts:
        if isinstance(text, str):
            yield (last := text)
        elif text is Gap.SENTENCE_ID:
            yield sentence_id(sentences := sentences + 1)
        # A file need not end in a blank line, but the next one's first sentence must follow one.
        elif last and not last[-4:].replace("\r", "").endswith("\n\n"):
            yield "\n" * (1 + (not last.endswith("\n")))


def _filled(frame: Frame, tagged: Tagged, layout: OutputLayout) -> str:
    """The input's own lines with the new tags."""
    if frame.numbered is None:
        return fill(frame, layout.tags(tagged))
    rows, layers = list(map(exact_cells, frame.rows)), layout.levels(tagged)
    if frame.format == "conllu":
        put_tags(rows, layers, layout, layout.places(frame.numbered.first_rows))
    else:
        frame.numbered.tags[UNNAMED].write(rows, layers[layout.main][:1], marks_spans=False)
    return in_gaps(frame, map("\t".join, rows))


def _coloured(tagged: Tagged, fields: Mapping[str, Any] | None) -> str:
    """The text with the first layer of entities marked or, without one, each word and its tags."""
    text, offsets, layers = tagged.text, tagged.offsets, tagged.annotations.values()
    if text is None or offsets is None or len(set(offsets)) < len(offsets):
        text, offsets = spaced(tagged.tokens)
    if marked := next((own for own in layers if own.marks_spans), None):
        return in_colour(text, offsets, marked.entities or ()) + "\n"
    words = zip(*(own.tags for own in layers), strict=True)
    labels = (" ".join(tag for tag in tags if tag != EMPTY) or EMPTY for tags in words)
    marks = [Entity(label, "", at, at + 1) for at, label in enumerate(labels)]
    return in_colour(text, offsets, marks) + "\n"


def _record(answer: Tagged | LazyAnswer) -> Tagged:
    return answer if isinstance(answer, Tagged) else answer.record()


def _fields(given: Input) -> Mapping[str, Any] | None:
    """An input's own fields, after its file and line. It may have fields of those names itself."""
    if given.file in (None, STANDARD_INPUT):
        return given.fields
    return {"file": given.file, "line": given.line, **(given.fields or {})}


def _has_tabs(frame: Frame) -> bool:
    return (frame.format, frame.separator) == ("conll", "\t")
