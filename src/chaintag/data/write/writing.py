"""Writes a tagger's answers: in the input's format, in one that is asked for, or in colour."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TextIO

from chaintag.data.read.inputs import Input
from chaintag.data.read.record import Frame
from chaintag.data.read.registry import FORMATS, loss, tagged_formats
from chaintag.data.read.source import STANDARD_INPUT
from chaintag.data.tagged import Tagged
from chaintag.data.terminal import printable
from chaintag.data.write.colour import coloured_text
from chaintag.data.write.columns import fill, in_gaps
from chaintag.data.write.layout import Layout
from chaintag.data.write.objects import answer_jsonl, as_json_list
from chaintag.data.write.treebank import with_tags
from chaintag.errors import ChaintagError, ChaintagWarning

# The formats that are written only for an input of the same format, which gains a column.
KEPT_FORMATS = ("csv", "tsv")


class Answer(Protocol):
    """An input's answer, whose JSON costs less than its record."""

    def record(self) -> Tagged: ...

    def json(self) -> str: ...


def write_tagged(
    pairs: Iterable[tuple[Input, Tagged | Answer]],
    out: TextIO,
    *,
    to: str | None,
    column: str | None = None,
    as_list: bool = False,
    layout: Layout | None = None,
) -> None:
    """Writes each answer as it comes. With `to` None, the output is of the input's own kind.

    Plain text has none: it is shown in colour on a terminal, and is otherwise JSON Lines.
    `column` gets the tags in CoNLL-U that is written anew. `as_list` makes JSON Lines one list.
    `layout` takes the place of `column` for answers with layers or nested entities.
    """
    layout = layout or Layout.flat(column)
    writers = {name: FORMATS[name].writer(layout, tagged=True) for name in tagged_formats()}
    writers["color"] = coloured_text
    if to is not None and to not in (*writers, *KEPT_FORMATS):
        raise ChaintagError(f"unknown output format {to!r}: use one of {', '.join(writers)}")
    texts = _texts(pairs, writers, to, layout, on_terminal=out.isatty())
    for text in as_json_list(texts) if as_list else texts:
        out.write(text)


def _texts(
    pairs: Iterable[tuple[Input, Tagged | Answer]],
    writers: Mapping[str, Callable[..., str]],
    to: str | None,
    layout: Layout,
    *,
    on_terminal: bool,
) -> Iterator[str]:
    file, line, ending = None, 0, ""
    may_lose = len(layout.columns) > 1
    for given, answer in pairs:
        frame = given.frame
        if may_lose and (entry := FORMATS.get(format := to or (frame and frame.format) or "")):
            may_lose = False
            if not entry.holds:
                notice = loss(format, "layers", "every layer and level but one")
                warnings.warn(notice, ChaintagWarning, stacklevel=1)
        coloured = to == "color" or (on_terminal and not (to or frame or given.fields))
        if frame and (to in (None, frame.format) or (to == "tsv" and _has_tabs(frame))):
            text = _filled(frame, layout.tags(_record(answer)), layout)
            # Files need not end in a blank line, but the next one's sentence must start after one.
            another = given.file != file or (given.line or 0) <= line
            if another and ending and not ending.replace("\r", "").endswith("\n\n"):
                text = "\n" * (1 + (not ending.endswith("\n"))) + text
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
            text = answer_jsonl(
                answer.json(), _fields(given), is_raw=isinstance(given.content, str)
            )
        file, line, ending = given.file, given.line or 0, text[-4:]
        yield printable(text.replace("\r\n", "\n")) if on_terminal and not coloured else text


def _filled(frame: Frame, tags: Sequence[Sequence[str]], layout: Layout) -> str:
    """The input's own lines, with the tags of each column."""
    if frame.rows:
        pairs = zip(frame.rows, zip(*tags, strict=True), strict=True)
        return in_gaps(
            frame, ("\t".join(with_tags(row, layout.columns, own)) for row, own in pairs)
        )
    return fill(frame, *(tags if "layers" in FORMATS[frame.format].holds else [tags[layout.main]]))


def _record(answer: Tagged | Answer) -> Tagged:
    return answer if isinstance(answer, Tagged) else answer.record()


def _fields(given: Input) -> Mapping[str, Any] | None:
    """An input's own fields, after its file and line. It may have fields of those names itself."""
    if given.file in (None, STANDARD_INPUT):
        return given.fields
    return {"file": given.file, "line": given.line, **(given.fields or {})}


def _has_tabs(frame: Frame) -> bool:
    return (frame.format, frame.separator) == ("conll", "\t")
