"""Chooses an output's format by its name, so that none is written under another's suffix."""

from collections.abc import Mapping, Sequence
from os import PathLike, fspath
from pathlib import Path

from chaintag.data.read.registry import FORMATS, format_of_suffix
from chaintag.errors import ChaintagError

# Suffixes of formats that are not in the table. Only a lower-case .gz is written gzipped.
_OTHERS = (
    *("xlsx", "xls", "ods", "docx", "pdf", "html", "xml", "yaml", "yml", "arrow", "pkl"),
    *("zip", "tar", "bz2", "xz", "zst", "gz"),
)


def output_suffix(path: str | PathLike[str] | None) -> str:
    """The suffix in lower case, without its dot or ".gz"."""
    return Path(fspath(path or "").removesuffix(".gz")).suffix[1:].lower()


def suffixes_of(formats: Sequence[str]) -> dict[str, Sequence[str]]:
    """The suffixes that each of these formats of the table may be written under."""
    return {name: FORMATS[name].suffixes + FORMATS[name].shared_suffixes for name in formats}


def output_format(
    path: str | PathLike[str] | None, asked: str | None, suffixes: Mapping[str, Sequence[str]]
) -> str | None:
    """The format that was asked for, or else the suffix's. None where neither says.

    `suffixes` has those of each format that can be written. Any format may have a suffix that
    names none, such as .txt.
    """
    suffix = output_suffix(path)
    named = format_of_suffix(suffix)
    if not named and suffix not in _OTHERS:
        return asked
    fitting = [name for name, allowed in suffixes.items() if suffix in allowed]
    if asked in fitting or (fitting and not asked):
        return asked or (named if named in fitting else fitting[0])
    choices = [suffixes.get(asked, ())] if asked else suffixes.values()
    usual = dict.fromkeys(f".{allowed[0]}" for allowed in choices if allowed)
    cause = f"{asked} is not written under .{suffix}" if asked else None
    raise ChaintagError(
        f"{path}: {cause or f'{named or suffix} cannot be written here'}. "
        f"End the name in {' or '.join(usual) or '.txt'}"
    )
