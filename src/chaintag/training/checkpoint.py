"""A training's folder: who may write there, and the checkpoint that lets it go on."""

import json
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from chaintag.bundle import Epoch
from chaintag.bundle.folder import CHECKPOINT, MANIFEST, is_ours, write_whole
from chaintag.errors import ChaintagError
from chaintag.training.learner import Learner, section
from chaintag.training.loop import Record

FORMAT = 1


def check_folder(folder: Path, *, resume: bool, overwrite: bool) -> None:
    """Refuses a folder in which training would destroy something that it was not asked to."""
    if not folder.exists():
        return
    if not folder.is_dir():
        raise ChaintagError(f"{folder} is a file. --out names a folder for the model.")
    if (folder / CHECKPOINT).exists():
        if not (resume or overwrite):
            raise ChaintagError(
                f"{folder} holds an unfinished training. Pass --resume to go on with it, "
                "or --overwrite to start again."
            )
    elif is_ours(folder):
        if not (resume or overwrite):
            raise ChaintagError(
                f"{folder} already holds a model. Choose another --out, or pass --overwrite."
            )
    elif any(path.name != f"{CHECKPOINT}.part" for path in folder.iterdir()):
        raise ChaintagError(
            f"{folder} is not empty, and is not a chaintag model (it has no {MANIFEST} of ours). "
            "Choose another --out."
        )


def check_same_run(folder: Path, stored: dict[str, Any], identity: dict[str, Any]) -> None:
    """`identity` is all that decides a training's result."""
    for key, value in identity.items():
        if key in stored and stored[key] != value:
            values = "" if key in ("data", "vectors") else f" ({stored[key]!r}, now {value!r})"
            raise ChaintagError(
                f"cannot resume {folder}: it was trained with other {key}{values}. "
                "Repeat the first command with --resume, or pass --overwrite to start again."
            )


def save_checkpoint(
    folder: Path, identity: dict[str, Any], learner: Learner, record: Record
) -> None:
    tensors = learner.state() | {f"best/{name}": x for name, x in record.weights.items()}
    tensors = {name: x.detach().cpu().contiguous() for name, x in tensors.items()}
    header = {
        "format": FORMAT,
        "identity": identity,
        "epochs": [asdict(epoch) for epoch in record.epochs],
        "best": record.best,
        "crc32": _checksum(tensors),
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(
        folder / CHECKPOINT, safetensors.torch.save(tensors, {"chaintag": json.dumps(header)})
    )


def load_checkpoint(folder: Path, identity: dict[str, Any], learner: Learner) -> Record:
    path = folder / CHECKPOINT
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["chaintag"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if header["format"] > FORMAT:
            raise ChaintagError(f"{path} was written by a newer chaintag. Upgrade to resume it.")
        check_same_run(folder, header["identity"], identity)
        if header["crc32"] != _checksum(tensors):
            raise ValueError("its checksum is wrong")
        learner.restore(tensors)
        epochs = [Epoch(**epoch) for epoch in header["epochs"]]
        return Record(epochs, header["best"], section(tensors, "best"))
    except ChaintagError:
        raise
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ChaintagError(
            f"{path} is damaged ({error}). Pass --overwrite in place of --resume to start again."
        ) from None


def _checksum(tensors: dict[str, Tensor]) -> int:
    total = 0
    for name in sorted(tensors):
        total = zlib.crc32(tensors[name].numpy().tobytes(), total)
    return total
