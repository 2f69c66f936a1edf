"""Writes a tagger's answers: as CoNLL, CoNLL-U, JSON Lines, or in colour."""

import json
import re
import zlib
from collections.abc import Callable, Iterable, Sequence
from typing import TextIO

from chaintag.data.formats import names
from chaintag.data.formats.rows import spreadsheet_cell
from chaintag.data.inputs import Input
from chaintag.data.record import Frame
from chaintag.data.sentence import Offsets, Tagged, spaced
from chaintag.data.tagset import possible_schemes
from chaintag.data.terminal import printable, quoted
from chaintag.errors import ChaintagError

_BREAKS = re.compile(r"[\t\r\n]")
_COLORS = (31, 32, 33, 34, 35, 36)
_USUAL_COLORS = {"PER": 32, "ORG": 34, "LOC": 33, "MISC": 35}


def write_tagged(pairs: Iterable[tuple[Input, Tagged]], out: TextIO, *, to: str | None) -> None:
    """Writes each answer as it comes. With `to` None, the output is of the input's own kind.

    Plain text has none: it is shown in colour on a terminal, and is otherwise JSON Lines.
    """
    if to is not None and to not in _WRITERS:
        raise ChaintagError(f"unknown output format {to!r}: use one of {', '.join(_WRITERS)}")
    on_terminal = out.isatty()
    file, line, ending = None, 0, ""
    for given, tagged in pairs:
        frame = given.frame
        coloured = to == "color" or (on_terminal and not (to or frame or given.fields))
        if frame and to in (None, frame.format):
            text = _fill(frame, tagged.tags)
            # Files need not end in a blank line, but the next one's sentence must start after one.
            another = given.file != file or (given.line or 0) <= line
            if another and ending and not ending.replace("\r", "").endswith("\n\n"):
                text = "\n" * (1 + (not ending.endswith("\n"))) + text
        else:
            text = _WRITERS[to or ("color" if coloured else "jsonl")](given, tagged)
        file, line, ending = given.file, given.line or 0, text[-4:]
        out.write(printable(text.replace("\r\n", "\n")) if on_terminal and not coloured else text)


def conll_lines(tokens: Sequence[str], tags: Sequence[str]) -> str:
    return "".join(map("{}\t{}\n".format, _cells(tokens), _cells(tags))) + "\n"


def conllu_lines(
    tokens: Sequence[str],
    tags: Sequence[str],
    text: str | None,
    offsets: Offsets | None,
    format: str = "conllu",
) -> str:
    """In CoNLL-U the tags go in the UPOS column. The other format is "iob2"."""
    written = text[offsets[0][0] : offsets[-1][1]] if text and offsets else " ".join(tokens)
    lines = [f"# text = {_BREAKS.sub(' ', written)}\n"]
    for at, (token, tag) in enumerate(zip(_cells(tokens), _cells(tags), strict=True), 1):
        touches = offsets and at < len(offsets) and offsets[at - 1][1] == offsets[at][0]
        misc = "SpaceAfter=No" if touches else "_"
        rest = f"{tag}\t-\t-" if format == "iob2" else f"_\t{tag}\t_\t_\t_\t_\t_\t{misc}"
        lines.append(f"{at}\t{token}\t{rest}\n")
    return "".join(lines) + "\n"


def _cells(values: Sequence[str]) -> Sequence[str]:
    if _BREAKS.search("".join(values)):
        broken = next(value for value in values if _BREAKS.search(value))
        raise ChaintagError(f"columns cannot hold {quoted(broken)}. Write JSON Lines instead.")
    return values


def _fill(frame: Frame, tags: Sequence[str]) -> str:
    if frame.format in ("csv", "tsv"):
        tags = [spreadsheet_cell(tag, frame.separator) for tag in tags]
    elif frame.separator == " " and " " in "".join(_cells(tags)):
        raise ChaintagError("a tag holds a space, which separates these columns. Pass --to jsonl.")
    return "".join(map(str.__add__, frame.pieces, [*tags, ""]))


def _sentences(tagged: Tagged) -> Iterable[slice]:
    whole = [(0, len(tagged.tokens))] if tagged.tokens else []
    return (slice(*pair) for pair in tagged.sentences or whole)


def _conll(given: Input, tagged: Tagged) -> str:
    parts = [conll_lines(tagged.tokens[part], tagged.tags[part]) for part in _sentences(tagged)]
    return "".join(parts) or "\n"


def _conllu(given: Input, tagged: Tagged) -> str:
    if not tagged.tokens:
        return "# text =\n\n"
    offsets = tagged.offsets
    return "".join(
        conllu_lines(tagged.tokens[part], tagged.tags[part], tagged.text, offsets and offsets[part])
        for part in _sentences(tagged)
    )


def _jsonl(given: Input, tagged: Tagged) -> str:
    answer = tagged.as_json()
    if given.fields:
        # A field that has the name of one of the answer's, such as gold "tags", is not lost.
        passed = {}
        for name, value in given.fields.items():
            # Earlier predictions would be read in preference to the new tags.
            stale = isinstance(value, list) and names.key(name) in names.PREDICTED
            renamed = f"input_{name}" if stale else name
            while renamed in answer or (renamed != name and renamed in given.fields):
                renamed = f"input_{renamed}"
            passed[renamed] = value
        answer = passed | answer
    return json.dumps(answer, ensure_ascii=False, default=str) + "\n"


def _color(given: Input, tagged: Tagged) -> str:
    text, offsets = tagged.text, tagged.offsets
    if text is None or offsets is None:
        text, offsets = spaced(tagged.tokens)
    spans = [(entity.start, entity.end, entity.type) for entity in tagged.entities]
    if not spans and possible_schemes(set(tagged.tags)) == ["plain"]:
        spans = [(at, at + 1, tag) for at, tag in enumerate(tagged.tags)]
    parts, done = [], 0
    for first, end, kind in spans:
        start, stop = offsets[first][0], offsets[end - 1][1]
        color = _USUAL_COLORS.get(kind) or _COLORS[zlib.crc32(ascii(kind).encode()) % len(_COLORS)]
        before, inside, label = map(_shown, (text[done:start], text[start:stop], kind))
        parts.append(f"{before}\x1b[{color}m[\x1b[1m{inside}\x1b[22m {label}]\x1b[0m")
        done = stop
    return "".join(parts) + _shown(text[done:]) + "\n"


def _shown(text: str) -> str:
    return printable(text.replace("\r\n", "\n"))


_WRITERS: dict[str, Callable[[Input, Tagged], str]] = {
    "conll": _conll,
    "conllu": _conllu,
    "jsonl": _jsonl,
    "color": _color,
}
