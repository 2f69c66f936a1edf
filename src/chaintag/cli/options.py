"""The options of the commands that read files."""

import argparse
from typing import TYPE_CHECKING, Any

from chaintag.data.read.options import UNITS
from chaintag.data.read.registry import FORMATS

if TYPE_CHECKING:
    from chaintag.data.read.reading import Corpus


def _add_file_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    group = parser.add_argument_group("reading")
    group.add_argument(
        "--format",
        choices=list(FORMATS),
        metavar="F",
        help="%(choices)s (default: found from the file)",
    )
    group.add_argument("--token-column", metavar="NAME|N", help="the column or field of tokens")
    group.add_argument("--encoding", default="utf-8", help="default: %(default)s")
    return group


def add_text_options(parser: argparse.ArgumentParser) -> argparse._ArgumentGroup:
    """Adds the options for files that need no labels."""
    group = _add_file_options(parser)
    group.add_argument("--unit", choices=UNITS, help="one text of plain text (default: line)")
    return group


def text_options(args: argparse.Namespace, *, plain: bool = False) -> dict[str, Any]:
    """Keyword arguments for `read_inputs`."""
    return {
        "format": args.format or ("text" if plain or args.unit else None),
        "unit": args.unit or "line",
        "token_column": args.token_column,
        "encoding": args.encoding,
    }


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    """Adds the options for labelled files."""
    group = _add_file_options(parser)
    group.add_argument(
        "--column",
        metavar="NAME|N,...",
        help="the column or field of tags, counting from 1; several are read as layers",
    )
    group.add_argument("--nested", action="store_true", help="keep entities that lie inside others")
    group.add_argument(
        "--map-types",
        type=_type_map,
        metavar="OLD=NEW,...",
        help="rename types, or drop them with nothing after the sign: PERSON=PER,MISC=",
    )
    group.add_argument(
        "--tag-names",
        type=lambda text: [name.strip() for name in text.split(",")],
        metavar="NAME,...",
        help="what the integer tags 0, 1, 2... stand for, if the file does not say",
    )
    group.add_argument(
        "--skip-bad",
        action="store_true",
        help="leave out the records that cannot be read, and count them",
    )


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """Keyword arguments for `read`."""
    names = ("format", "column", "token_column", "encoding", "map_types")
    given = [name for name in ("tag_names", "skip_bad", "nested") if getattr(args, name)]
    return {name: getattr(args, name) for name in (*names, *given)}


def read_file(path: str, args: argparse.Namespace, **further: Any) -> "Corpus":
    """Reads by these options, and leaves the problems for the command to show."""
    from chaintag.data.read.reading import read_corpus
    from chaintag.data.read.source import Source

    options = reading_options(args)
    with Source(path, options.pop("encoding")) as source:
        return read_corpus(source, **options, **further)


def scheme_name(text: str) -> str:
    """An argument's type: a span scheme, by any of its usual names."""
    from chaintag.data.tagset import SCHEMES

    name = {"IOB2": "BIO", "IOE2": "IOE", "IOBES": "BIOES", "BILUO": "BILOU"}.get(text.upper())
    spans = [scheme for scheme in SCHEMES if scheme != "plain"]
    if (name := name or text.upper()) not in spans:
        raise argparse.ArgumentTypeError(f"expected one of {', '.join(spans)}")
    return name


def _type_map(text: str) -> dict[str, str | None]:
    mapping: dict[str, str | None] = {}
    for item in text.split(","):
        old, sign, new = (part.strip() for part in item.partition("="))
        if not (old and sign):
            raise argparse.ArgumentTypeError(f"expected OLD=NEW or OLD=, but found {item!r}")
        if old in mapping:
            raise argparse.ArgumentTypeError(f"{old} is mapped twice")
        mapping[old] = new or None
    return mapping
