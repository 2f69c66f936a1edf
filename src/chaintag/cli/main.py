"""Parses the command line, runs one command, and turns its faults into exit statuses."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from chaintag.errors import ChaintagError, ChaintagWarning

# Each is a module here with `add_arguments(parser)` and `run(args)`. Its docstring is its help.
COMMANDS = (
    *("train", "tag", "evaluate", "score", "inspect", "convert"),
    *("audit", "select", "distill", "export", "serve", "completion"),
)


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="chaintag", description="Sequence labelling with conditional random fields."
    )
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name in COMMANDS:
        module = import_module(f"chaintag.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        parsers = parser, commands.choices
        command.set_defaults(run=module.run, usage_error=command.error, parsers=parsers)
    if argv and argv[0] in COMMANDS:
        # Files may then follow options, which a parser of commands cannot allow.
        command = commands.choices[argv[0]]
        return command.parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"warning: {message}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0, or 1 for bad input. Bad usage exits with 2."""
    args = parse(sys.argv[1:] if argv is None else argv)
    try:
        with warnings.catch_warnings():
            # Under torchrun, the first process speaks for all.
            follows = "out" in args and os.environ.get("RANK", "0") != "0"
            warnings.simplefilter("ignore" if follows else "always", ChaintagWarning)
            warnings.showwarning = _show_warning
            args.run(args)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has all it wants. Python flushes once more at exit, so give it a sink.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except ChaintagError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        print(f"error: {place}{error.strerror or error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return 130
    return 0
