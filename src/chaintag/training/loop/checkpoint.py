"""The checkpoint that lets a training go on."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import safetensors.numpy
from safetensors import SafetensorError, safe_open

from chaintag.bundle import Epoch
from chaintag.bundle.folder import CHECKPOINT, write_whole
from chaintag.errors import ChaintagError
from chaintag.training.output_folder import check_same_run
from chaintag.training.plan import Arrays, Trainer, checksum_arrays

FORMAT = 1

T = TypeVar("T")


@dataclass
class Record:
    """The epochs so far, and the best one's weights."""

    epochs: list[Epoch] = field(default_factory=list)
    best: int = 0  # counted from 1
    weights: Arrays = field(default_factory=dict)


def save_checkpoint(
    folder: Path, identity: dict[str, Any], trainer: Trainer, record: Record
) -> None:
    arrays = trainer.state() | {f"best/{name}": array for name, array in record.weights.items()}
    header = {
        "format": FORMAT,
        "identity": identity,
        "epochs": [asdict(epoch) for epoch in record.epochs],
        "best": record.best,
        "crc32": checksum_arrays(arrays),
    }
    folder.mkdir(parents=True, exist_ok=True)
    write_whole(
        folder / CHECKPOINT, safetensors.numpy.save(arrays, {"chaintag": json.dumps(header)})
    )


def load_checkpoint(folder: Path, identity: dict[str, Any], trainer: Trainer) -> Record:
    path = folder / CHECKPOINT
    try:
        with safe_open(path, "np") as file:
            header = json.loads(file.metadata()["chaintag"])
        if header["format"] > FORMAT:
            raise ChaintagError(f"{path} was written by a newer chaintag. Upgrade to resume it.")
        check_same_run(folder, header["identity"], identity)
        arrays = safetensors.numpy.load_file(path)
        if header["crc32"] != checksum_arrays(arrays):
            raise ValueError("its checksum is wrong")
        trainer.restore(arrays)
        epochs = [Epoch(**epoch) for epoch in header["epochs"]]
        return Record(epochs, header["best"], section(arrays, "best"))
    except ChaintagError:
        raise
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ChaintagError(
            f"{path} is damaged ({error}). Pass --overwrite in place of --resume to start again."
        ) from None


def section(arrays: Mapping[str, T], name: str) -> dict[str, T]:
    prefix = f"{name}/"
    return {key.removeprefix(prefix): x for key, x in arrays.items() if key.startswith(prefix)}
