"""Writes labelled sentences in another format or scheme, or refuses if anything would change."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from os import PathLike, fspath
from pathlib import Path
from tempfile import TemporaryDirectory

from chaintag.data.formats.table import FORMATS, format_of_suffix, load, writable_formats
from chaintag.data.output import open_output, replacing
from chaintag.data.reading import read_corpus
from chaintag.data.sentence import Sentence
from chaintag.data.source import Source
from chaintag.data.tagset import TagSet, find_spans
from chaintag.data.terminal import printable, quoted
from chaintag.errors import ChaintagError


def in_scheme(sentences: Sequence[Sentence], scheme: str) -> list[Sentence]:
    """The sentences with the same spans, tagged in this scheme."""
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
    format = format or format_of_suffix(target.suffix) or "conll"
    entry = FORMATS.get(format)
    if entry is None or entry.write is None:
        raise ChaintagError(
            f"{format} cannot be written: use one of {', '.join(writable_formats())}"
        )
    if entry.magic and (target.is_stdin or fspath(path).endswith(".gz")):
        raise ChaintagError(
            f"{format.capitalize()} is binary and already compressed: "
            f"write it to NAME.{entry.suffixes[0]}"
        )
    if len({sentence.document for sentence in sentences}) == len(sentences):
        sentences = [replace(sentence, document=None) for sentence in sentences]

    with TemporaryDirectory() as folder:
        draft = Path(
            folder, f"output.{target.suffix or 'txt'}" + ".gz" * fspath(path).endswith(".gz")
        )
        if entry.magic:
            draft.write_bytes(load(entry.write)(sentences))
        else:
            with open_output(draft) as out:
                out.writelines(_text(sentences, load(entry.write)))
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


def _text(sentences: Sequence[Sentence], writer: Callable[..., Iterable[str]]) -> Iterator[str]:
    """The writer's text. If it fails, the error names the sentence that it had reached."""
    reached = sentences[0]
    try:
        yield from writer((reached := sentence) for sentence in sentences)
    except ChaintagError as error:
        raise _refusal(reached, str(error)) from error
