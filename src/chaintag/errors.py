"""What chaintag raises and warns with when the fault is in what it was given."""

import re
import sys
import warnings
from importlib.util import find_spec

# Control characters, which a terminal obeys, and the marks that reorder what it shows.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Escapes whatever a terminal would take as a command. Tabs and line feeds stay."""
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


class ChaintagError(ValueError):
    """Bad input. The message names the place, the cause and the way out."""

    def __str__(self) -> str:
        return printable(super().__str__())


class ChaintagWarning(UserWarning):
    """Input that was read, but that its owner should look at."""

    def __str__(self) -> str:
        return printable(super().__str__())


def warn(message: str) -> None:
    """Gives a `ChaintagWarning`, at the line of the user's program that called chaintag."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("chaintag."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, ChaintagWarning, stacklevel=level)


class InvalidScoresError(ChaintagError):
    """A chain has a score of NaN or +inf, so it has no best path."""


class MissingExtraError(ChaintagError, ImportError):
    """A feature needs a package that the base install leaves out."""


def require(module: str, *, extra: str) -> None:
    """Raises an error that names the extra to install, unless the module is there."""
    if find_spec(module) is None:
        raise MissingExtraError(
            f"this needs the package {module!r}, which is not installed. "
            f"Run: {extra_command(extra)}"
        )


def extra_command(extra: str) -> str:
    """The command that adds an extra to this very installation, from any folder."""
    return f'{sys.executable} -m pip install "chaintag[{extra}]"'
