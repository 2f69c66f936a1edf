"""Writes labelled sentences in another format or scheme, or refuses if anything would change."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from chaintag.data.formats.parquet import import_pyarrow
from chaintag.data.formats.rows import spreadsheet_cell
from chaintag.data.formats.sniff.format import SUFFIXES
from chaintag.data.output import open_output, replacing
from chaintag.data.reading import read_corpus
from chaintag.data.sentence import Sentence, spaced
from chaintag.data.source import Source
from chaintag.data.tagset import TagSet, find_spans
from chaintag.data.terminal import printable, quoted
from chaintag.data.writing import conll_lines, conllu_lines
from chaintag.errors import ChaintagError


def in_scheme(sentences: Sequence[Sentence], scheme: str) -> list[Sentence]:
    target = TagSet((), scheme)
    converted = []
    for sentence in sentences:
        if sentence.scheme == "plain":
            raise ChaintagError(f"{sentence.file}: plain tags mark no spans to write in {scheme}")
        spans = find_spans(sentence.tags or ())
        tags = target.encode(spans, len(sentence.tokens))
        if find_spans(tags) != spans:
            raise _refusal(sentence, f"{scheme} cannot part two spans of one type that touch")
        converted.append(replace(sentence, tags=tuple(tags), scheme=scheme))
    return converted


def write(sentences: Sequence[Sentence], path: str | PathLike[str], format: str | None) -> None:
    """Writes a draft, reads it back, and gives it out only if it holds the same labels."""
    target = Source(path)
    format = format or SUFFIXES.get(target.suffix, "conll")
    if format not in FORMATS:
        raise ChaintagError(f"{format} cannot be written: use one of {', '.join(FORMATS)}")
    if format == "parquet" and (target.is_stdin or fspath(path).endswith(".gz")):
        raise ChaintagError("Parquet is binary and already compressed: write it to NAME.parquet")
    if len({sentence.document for sentence in sentences}) == len(sentences):
        sentences = [replace(sentence, document=None) for sentence in sentences]

    with TemporaryDirectory() as folder:
        draft = Path(
            folder, f"output.{target.suffix or 'txt'}" + ".gz" * fspath(path).endswith(".gz")
        )
        if format == "parquet":
            _write_parquet(sentences, draft)
        else:
            with open_output(draft) as out:
                out.writelines(_lines(sentences, format))
        _check(sentences, draft, format)
        if not target.is_stdin:
            with (
                replacing(target.path) as final,
                final.open("wb") as file,
                draft.open("rb") as done,
            ):
                shutil.copyfileobj(done, file)
            return
        with open_output(None) as out, Source(draft) as written:
            out.writelines(map(printable if out.isatty() else str, written.lines()))


def _check(sentences: Sequence[Sentence], draft: Path, format: str) -> None:
    way_out = "" if format == "jsonl" else " JSON Lines can hold any token."
    try:
        with Source(draft) as source:
            returned = read_corpus(source).sentences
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


def _labels(sentence: Sentence) -> object:
    tags = sentence.tags or ()
    return sentence.tokens, tags if sentence.scheme == "plain" else find_spans(tags)


def _refusal(sentence: Sentence, cause: str) -> ChaintagError:
    return ChaintagError(f"{sentence.file}:{sentence.line}: nothing was written: {cause}")


def _lines(sentences: Sequence[Sentence], format: str) -> Iterator[str]:
    if format in _SEPARATORS:
        titles = ["document"] * (sentences[0].document is not None) + ["sentence", "token", "tag"]
        yield _SEPARATORS[format].join(titles) + "\n"
    document = None
    for number, sentence in enumerate(sentences, 1):
        if sentence.document != document:
            document = sentence.document
            yield _NEW_DOCUMENT.get(format, "")
        try:
            yield _WRITERS[format](sentence, number)
        except ChaintagError as error:
            raise _refusal(sentence, str(error)) from error


def _own_text(sentence: Sentence) -> Sentence:
    """The sentence with a text that is just its own, made from its tokens if need be."""
    if sentence.text is None or not sentence.offsets:
        text, offsets = spaced(sentence.tokens)
        return replace(sentence, text=text, offsets=offsets)
    first, last = sentence.offsets[0][0], sentence.offsets[-1][1]
    offsets = tuple((start - first, end - first) for start, end in sentence.offsets)
    return replace(sentence, text=sentence.text[first:last], offsets=offsets)


def _conll(sentence: Sentence, number: int) -> str:
    return conll_lines(sentence.tokens, sentence.tags or ())


def _numbered(format: str) -> Callable[[Sentence, int], str]:
    def lines(sentence: Sentence, number: int) -> str:
        rows = conllu_lines(
            sentence.tokens, sentence.tags or (), sentence.text, sentence.offsets, format
        )
        return f"# sent_id = {number}\n{rows}"

    return lines


def _table(separator: str) -> Callable[[Sentence, int], str]:
    def lines(sentence: Sentence, number: int) -> str:
        ids = [str(n) for n in (sentence.document, number) if n is not None]
        return "".join(
            separator.join([*ids, *(spreadsheet_cell(cell, separator) for cell in pair)]) + "\n"
            for pair in zip(sentence.tokens, sentence.tags or (), strict=True)
        )

    return lines


def _object(sentence: Sentence) -> dict[str, Any]:
    record: dict[str, Any] = {} if sentence.document is None else {"document": sentence.document}
    if sentence.offsets:
        record["text"] = _own_text(sentence).text
    return record | {"tokens": sentence.tokens, "tags": sentence.tags}


def _jsonl(sentence: Sentence, number: int) -> str:
    return json.dumps(_object(sentence), ensure_ascii=False) + "\n"


def _spans(sentence: Sentence, number: int) -> str:
    """As Prodigy has it, since that keeps the tokens too."""
    if sentence.scheme == "plain":
        raise ChaintagError("plain tags mark no spans")
    own = _own_text(sentence)
    tokens = [
        {"text": own.tokens[at], "start": start, "end": end, "id": at}
        for at, (start, end) in enumerate(own.offsets or ())
    ]
    spans = [
        {"start": e.start_char, "end": e.end_char, "label": e.type}
        | {"token_start": e.start, "token_end": e.end - 1}
        for e in own.entities
    ]
    return (
        json.dumps({"text": own.text, "tokens": tokens, "spans": spans}, ensure_ascii=False) + "\n"
    )


def _write_parquet(sentences: Sequence[Sentence], path: Path) -> None:
    arrow = import_pyarrow()
    records = [_object(sentence) for sentence in sentences]
    fields = dict.fromkeys(name for record in records for name in record)
    try:
        table = arrow.table({name: [record.get(name) for record in records] for name in fields})
    except UnicodeError as error:
        raise ChaintagError(f"nothing was written: Parquet holds only Unicode: {error}") from error
    arrow.parquet.write_table(table, path)


_SEPARATORS = {"csv": ",", "tsv": "\t"}
_NEW_DOCUMENT = {"conll": "-DOCSTART-\tO\n\n", "conllu": "# newdoc\n", "iob2": "# newdoc\n"}
_WRITERS: dict[str, Callable[[Sentence, int], str]] = {
    "conll": _conll,
    "conllu": _numbered("conllu"),
    "iob2": _numbered("iob2"),
    **{format: _table(separator) for format, separator in _SEPARATORS.items()},
    "jsonl": _jsonl,
    "spans": _spans,
}
FORMATS = (*_WRITERS, "parquet")
