"""The checkpoint that lets a training go on."""

import json
import zlib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import safetensors.torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from chaintag.bundle import Epoch
from chaintag.bundle.folder import CHECKPOINT, write_whole
from chaintag.errors import ChaintagError
from chaintag.training.folder import check_same_run
from chaintag.training.learner import Learner, section
from chaintag.training.loop import Record

FORMAT = 1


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
