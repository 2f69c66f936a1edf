"""The options that commands share: first those for reading files, then for running a model."""

import argparse
import os
import sys
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chaintag.data.read.options import UNITS
from chaintag.data.read.registry import FORMATS

if TYPE_CHECKING:
    from chaintag.runtime.tagger import Options

_MOST_THREADS = 1024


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


def add_fields_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--fields",
        type=lambda text: [name.strip() for name in text.split(",") if name.strip()] or [text],
        metavar="A,B",
        help="the columns of a table, or keys of JSON, that hold text (default: all)",
    )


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


def positive(text: str, most: int = sys.maxsize) -> int:
    """An argument's type: a whole number from 1 to `most`."""
    with suppress(ValueError):  # Python refuses to read thousands of digits.
        if text.isdecimal() and 1 <= int(text) <= most:
            return int(text)
    from chaintag.data.terminal import quoted

    limit = f"to {most:,}" if text.isdecimal() and text.strip("0") else "up"
    raise argparse.ArgumentTypeError(
        f"expected a whole number from 1 {limit}, but found {quoted(text)}"
    )


def name_without_path(path: str) -> str:
    """What a page that others may see calls a model or a file. A link keeps its own name."""
    return Path(os.path.normpath(Path(path).absolute())).name


def add_threads_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--threads",
        type=partial(positive, most=_MOST_THREADS),
        metavar="N",
        help="default: the cores this process may use",
    )


def add_precision_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--precision",
        choices=("int8", "bfloat16", "float32"),
        metavar="P",
        help="%(choices)s (default: the model's own)",
    )


def add_layers_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--layers", metavar="A,B", help="run only these of the model's layers, in this order"
    )


def add_decoding_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("decoding").add_argument
    add(
        "--decode",
        choices=("viterbi", "marginal", "f1", "greedy", "beam"),
        metavar="D",
        help="%(choices)s (default: viterbi, or beam for the history head)",
    )
    add("--theta", type=float, metavar="P", help="for the f1 decoder: lower finds more entities")
    add("--beam-width", type=positive, default=8, metavar="N", help="default: %(default)s")
    add("--threshold", type=float, default=0.0, metavar="P", help="drop less confident entities")


def add_types_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--types",
        type=lambda text: [name.strip() for name in text.split(",") if name.strip()],
        metavar="A,B",
        help="keep only the entities of these types",
    )


def decoding_options(args: argparse.Namespace) -> "Options":
    return {
        "decode": args.decode,
        "theta": args.theta,
        "beam_width": args.beam_width,
        "threshold": args.threshold,
    }


def add_sentence_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sentences of raw text").add_argument
    add(
        "--abbreviations",
        action="extend",
        type=lambda names: [name for name in names.split(",") if name.strip()],
        metavar="A,B",
        help="more words whose full stop ends no sentence",
    )
    add("--no-split-sentences", action="store_true", help="take each text as one sentence")


def sentence_options(args: argparse.Namespace) -> "Options":
    return {"abbreviations": args.abbreviations, "split_sentences": not args.no_split_sentences}
