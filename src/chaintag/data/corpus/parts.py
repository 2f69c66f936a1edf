"""Writes the parts of a corpus, each in a file that is as like the corpus's as it can be."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from chaintag.data.corpus.copying import copy_parts
from chaintag.data.read.reading import Corpus
from chaintag.data.read.registry import FORMATS
from chaintag.data.read.source import Source
from chaintag.data.write.converting import write
from chaintag.data.write.fitting import fitted_to
from chaintag.data.write.suffixes import suffixes_of
from chaintag.errors import ChaintagError

Parts = Mapping[str, Sequence[int]]


def write_parts(
    source: Source, corpus: Corpus, parts: Parts, folder: Path, reading: Mapping[str, Any]
) -> tuple[list[Path], list[str]]:
    """The files, each named for its part, and notices of what they lack.

    `source` must keep its lines. `reading` has the options that the corpus was read with.
    """
    if not FORMATS[corpus.format].magic and not FORMATS[corpus.format].reads_folders:
        with suppress(ChaintagError):
            suffix = (source.suffix or _suffix(corpus.format)) + ".gz" * source.name.endswith(".gz")
            files = {folder / f"{name}.{suffix}": places for name, places in parts.items()}
            copy_parts(source, corpus, files, reading)
            return list(files), []
    other = "spans" if corpus.marks_characters else "conll"
    format = corpus.format if FORMATS[corpus.format].write else other
    if fitted_to(format, corpus.sentences)[1]:
        format = "jsonl"
    try:
        paths = _rewritten(corpus, parts, folder, format)
    except ChaintagError:
        paths = _rewritten(corpus, parts, folder, format := "jsonl")
    lost = f"; left out: {', '.join(corpus.unread)}" if corpus.unread else ""
    return paths, [f"the parts were written anew as {format}, with only tokens and tags{lost}"]


def _rewritten(corpus: Corpus, parts: Parts, folder: Path, format: str) -> list[Path]:
    paths = [folder / f"{name}.{_suffix(format)}" for name in parts]
    for path, places in zip(paths, parts.values(), strict=True):
        write([corpus.sentences[at] for at in places], path, format, column=corpus.conllu_column)
    return paths


def _suffix(format: str) -> str:
    return (*suffixes_of([format])[format], "txt")[0]
