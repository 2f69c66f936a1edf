"""Say what a labelled file holds and what looks wrong with it, or describe a model."""

import argparse
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from chaintag.cli.options import add_reading_options, reading_options

_SHOWN = 50
_SHOWN_TAGS = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "path", metavar="FILE|MODEL", help="a labelled file, - for standard input, or a model"
    )
    parser.add_argument("--json", action="store_true", help="print JSON, with every problem")
    add_reading_options(parser)


def run(args: argparse.Namespace) -> None:
    from chaintag.data.write.output import open_output, to_json
    from chaintag.model.hub import may_be_on_hub
    from chaintag.model.names import local_folder

    path = Path(args.path)
    if path.exists() or args.path == "-":
        is_model = args.path != "-" and path.is_dir() and not any(path.rglob("*.ann"))
    else:
        is_model = local_folder(args.path).is_dir() or may_be_on_hub(args.path)
    if is_model:
        from chaintag.api import describe

        summary = describe(args.path)
    else:
        from chaintag.data.corpus.inspection import summarise
        from chaintag.data.read.reading import read_file

        summary = summarise(read_file(args.path, **reading_options(args), partial=True))
    with open_output(None):
        if args.json:
            print(to_json(summary, ensure_ascii=True))
        elif is_model:
            _print_fields(summary)
        else:
            _print_file(summary)


def _print_file(summary: Mapping[str, Any]) -> None:
    from chaintag.data.terminal import one_line

    tables = ("tags", "entities", "levels", "layers", "problems")
    _print_fields({name: value for name, value in summary.items() if value and name not in tables})
    if "layers" not in summary:
        _print_counts(summary, most=None)
    for name, layer in summary.get("layers", {}).items():
        print("\n" + one_line(f"layer {name}: {len(layer['tags']):,} tags, {layer['scheme']}"))
        _print_counts(layer, most=_SHOWN_TAGS)
    problems = summary["problems"]
    print(f"\nproblems: {len(problems):,}")
    for problem in problems[:_SHOWN]:
        line = "" if problem["line"] is None else f":{problem['line']}"
        print(one_line(f"{problem['file']}{line}: {problem['message']}"))
    if len(problems) > _SHOWN:
        print(f"and {len(problems) - _SHOWN:,} more, which --json lists")


def _print_counts(labels: Mapping[str, Any], *, most: int | None) -> None:
    """A layer's tables. Of more than `most` tags, only the commonest are shown."""
    from chaintag.cli.tables import print_table

    levels = {str(level): count for level, count in enumerate(labels.get("levels", ()), 1)}
    for title, counts in ("tag", labels["tags"]), ("type", labels["entities"]), ("level", levels):
        shown = dict(Counter(counts).most_common(most)) if most and len(counts) > most else counts
        if shown:
            print()
            rows = [[name or "(untyped)", f"{count:,}"] for name, count in shown.items()]
            print_table([[title, "count"], *rows])
        if len(shown) < len(counts):
            print(f"and {len(counts) - len(shown):,} more, which --json lists")


def _print_fields(fields: Mapping[str, Any], indent: str = "") -> None:
    from chaintag.data.terminal import one_line

    width = max(map(len, fields), default=0)
    for name, value in fields.items():
        if isinstance(value, Mapping):
            print(one_line(indent + name))
            _print_fields(value, indent + "  ")
        else:
            print(one_line(f"{indent}{name:{width}}  {_shown(value)}"))


def _shown(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " ".join(map(_shown, value))
    if isinstance(value, float):
        return f"{value:,.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    return f"{value:,}" if type(value) is int else "none" if value is None else str(value)
