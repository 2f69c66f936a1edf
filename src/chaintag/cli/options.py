"""The options of every command that reads a labelled file."""

import argparse
from typing import Any

FORMATS = ("conll", "conllu", "iob2", "csv", "tsv", "jsonl", "parquet", "spans", "brat", "text")


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading")
    group.add_argument(
        "--format", choices=FORMATS, metavar="F", help="%(choices)s (default: found from the file)"
    )
    group.add_argument(
        "--column", metavar="NAME|N", help="the column or field of tags, counting from 1"
    )
    group.add_argument("--token-column", metavar="NAME|N", help="the column or field of tokens")
    group.add_argument("--encoding", default="utf-8", help="default: %(default)s")
    group.add_argument(
        "--map-types",
        type=_type_map,
        metavar="OLD=NEW,...",
        help="rename types, or drop them with nothing after the sign: PERSON=PER,MISC=",
    )


def reading_options(args: argparse.Namespace) -> dict[str, Any]:
    """Keyword arguments for `read`."""
    names = ("format", "column", "token_column", "encoding", "map_types")
    return {name: getattr(args, name) for name in names}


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
