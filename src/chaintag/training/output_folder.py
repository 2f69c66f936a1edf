"""A training's folder: who may write there, and which run may go on in it."""

from os import PathLike
from pathlib import Path
from typing import Any

from chaintag.bundle import Settings
from chaintag.bundle.folder import CHECKPOINT, MANIFEST, is_ours
from chaintag.errors import ChaintagError

_CHECKSUMS = ("data", "vectors", "vector words", "gazetteer entries", "source model", "teacher")


def check_folder(folder: Path, *, resume: bool, overwrite: bool) -> None:
    """Refuses a folder in which training would destroy something that it was not asked to."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise ChaintagError(f"{folder} is a file. --out names a folder for the model.")
    if is_ours(folder / CHECKPOINT):
        advice = "holds an unfinished training. Pass --resume to go on, or --overwrite to restart."
    elif is_ours(folder / MANIFEST):
        advice = "already holds a model. Choose another --out, or pass --overwrite."
    elif all(path.name == f"{CHECKPOINT}.part" for path in folder.iterdir()):
        return
    else:
        raise ChaintagError(
            f"{folder} is not empty, and not a chaintag model. Choose another --out."
        )
    if not (resume or overwrite):
        raise ChaintagError(f"{folder} {advice}")


def check_apart(out: str | PathLike[str] | None, source: str | PathLike[str]) -> None:
    if out is not None and Path(out).resolve().is_relative_to(Path(source).resolve()):
        raise ChaintagError(
            f"{source} is to be learnt from, and stays as it is. Choose another --out."
        )


def comparable(settings: Settings) -> dict[str, Any]:
    """The settings that a resumed training must keep. It may move to another device."""
    return {key: value for key, value in settings.as_json().items() if key != "device"}


def check_same_run(folder: Path, stored: dict[str, Any], identity: dict[str, Any]) -> None:
    """`identity` is all that decides a training's result."""
    for key, value in identity.items():
        if key in stored and stored[key] != value:
            values = "" if key in _CHECKSUMS else f" ({stored[key]!r}, now {value!r})"
            raise ChaintagError(
                f"cannot resume {folder}: it was trained with other {key}{values}. "
                "Repeat the first command with --resume, or pass --overwrite to start again."
            )
