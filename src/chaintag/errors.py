"""What chaintag raises and warns with when the fault is in what it was given."""

from importlib.util import find_spec


class ChaintagError(ValueError):
    """Bad input. The message names the place, the cause and the way out."""


class ChaintagWarning(UserWarning):
    """Input that was read, but that its owner should look at."""


class MissingExtraError(ChaintagError, ImportError):
    """A feature needs a package that the base install leaves out."""


def require(module: str, *, extra: str) -> None:
    if find_spec(module) is None:
        raise MissingExtraError(
            f"this needs the package {module!r}, which is not installed. "
            f'In chaintag\'s folder, run: pip install ".[{extra}]"'
        )
