"""The command line's entry point: it runs one command, and turns faults into exit statuses."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import redirect_stderr
from importlib import import_module
from typing import Any, NoReturn, TextIO, cast

from chaintag.errors import ChaintagError, ChaintagWarning

# Each is a module of `commands` with `add_arguments(parser)` and `run(args)`, and its docstring is
# its help.
COMMANDS = (
    *("train", "tag", "restore", "evaluate", "score", "inspect", "convert", "split"),
    *("label", "audit", "select", "distill", "export", "compact", "serve", "completion"),
)


class _Parser(argparse.ArgumentParser):
    """A parser that prints as the commands do. argparse would ignore a write that failed."""

    def error(self, message: str) -> NoReturn:
        from chaintag.data.terminal import notify

        notify(f"{self.format_usage()}{self.prog}: error: {message}")
        raise SystemExit(2)

    def print_help(self, file: Any = None) -> None:
        try:
            print(self.format_help(), end="", file=file, flush=True)
        except OSError as error:
            from chaintag.data.write.output import STANDARD_OUTPUT

            error.filename = STANDARD_OUTPUT
            raise


class _Version(argparse.Action):
    """Prints the version, which takes too long to look up on every start."""

    def __call__(self, *_: object, **__: object) -> NoReturn:
        from chaintag import __version__
        from chaintag.data.write.output import open_output

        with open_output(None) as out:
            print(f"chaintag {__version__}", file=out, flush=True)
        raise SystemExit(0)


def parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="chaintag", description="Sequence labelling with conditional random fields."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    given = argv[0] if argv and argv[0] in COMMANDS else None
    # Only the help and the completion script need every command's module.
    for name in COMMANDS if given is None or given == "completion" else [given]:
        module = import_module(f"chaintag.cli.commands.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        parsers = parser, commands.choices
        command.set_defaults(run=module.run, usage_error=command.error, parsers=parsers)
    if given:
        # Files may then follow options, which a parser of commands cannot allow.
        command = commands.choices[given]
        return command.parse_intermixed_args(argv[1:])
    return parser.parse_args(argv)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns 0, or 1 for bad input or a failed write. Bad usage exits with 2."""
    _stand_in_for_closed_streams()
    # PyTorch reads this when it is imported. Threads that spin slow each other on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    try:
        _run(parse(sys.argv[1:] if argv is None else argv))
    except (ChaintagError, OSError, MemoryError, RecursionError, KeyboardInterrupt) as fault:
        return _report(fault)
    return 0


def _run(args: argparse.Namespace) -> None:
    from chaintag.cli.protection import guarded
    from chaintag.data.terminal import NoticeStream, notify
    from chaintag.data.write.output import open_output

    # Other libraries write to standard error too, and must not fail there either.
    with warnings.catch_warnings(), redirect_stderr(cast("TextIO", NoticeStream())):
        # Under torchrun, the first process speaks for all.
        follows = "out" in args and os.environ.get("RANK", "0") != "0"
        warnings.simplefilter("ignore" if follows else "always", ChaintagWarning)
        warnings.showwarning = lambda message, *_, **__: notify(f"warning: {message}")
        with guarded(args):
            args.run(args)
    with open_output(None) as out:
        out.flush()


def _report(fault: BaseException) -> int:
    """Says why the command stopped, and returns the exit status."""
    from chaintag.data.terminal import discard_unwritten, notify
    from chaintag.data.write.output import reader_has_left

    try:
        sys.stdout.flush()
    except OSError:
        discard_unwritten(sys.stdout)
    match fault:
        case KeyboardInterrupt():
            notify("interrupted")
            return 130
        case OSError() if reader_has_left(fault):
            return 0  # The reader, such as `head`, has all that it wants.
        case OSError():
            place = f"{fault.filename}: " if fault.filename else ""
            notify(f"error: {place}{fault.strerror or fault}")
        case MemoryError():
            notify(f"error: out of memory. {fault}".rstrip())
        case RecursionError():
            notify("error: the input is nested too deeply")
        case _:
            notify(f"error: {fault}")
    return 1


def _stand_in_for_closed_streams() -> None:
    """Puts the null device in the place of each standard stream that the process started without.

    Otherwise the next file to be opened would take its descriptor. Input and output are opened the
    wrong way round, so that using them fails as it should.
    """
    for name, mode, flags in (
        ("stdin", "r", os.O_WRONLY),
        ("stdout", "w", os.O_RDONLY),
        ("stderr", "w", os.O_WRONLY),
    ):
        if getattr(sys, name) is None:
            setattr(sys, name, os.fdopen(os.open(os.devnull, flags), mode, encoding="utf-8"))
