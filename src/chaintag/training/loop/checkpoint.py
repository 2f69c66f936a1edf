"""The checkpoint from which a stopped training resumes."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import safetensors.numpy
from safetensors import SafetensorError, safe_open

from chaintag.errors import ChaintagError
from chaintag.model import Epoch
from chaintag.model.manifest import CHECKPOINT
from chaintag.model.writing import write_whole
from chaintag.training.loop.trainer import Arrays, Trainer
from chaintag.training.plan import Plan, checksum_arrays

FORMAT = 2  # the newest; a training that began in an older format stays in it
# The parts of a plan's identity whose values would mean nothing to the user.
_CHECKSUMS = ("data", "vectors", "vector words", "gazetteer entries", "source model", "teacher")

T = TypeVar("T")


@dataclass
class EpochLog:
    """The epochs so far, and the best one's weights."""

    epochs: list[Epoch] = field(default_factory=list)
    best: int = 0  # counted from 1
    weights: Arrays = field(default_factory=dict)


def save_checkpoint(folder: Path, plan: Plan, trainer: Trainer, log: EpochLog) -> None:
    """Replaces the folder's checkpoint in one step."""
    arrays = trainer.state() | {f"best/{name}": array for name, array in log.weights.items()}
    header = {
        "format": plan.tokenizer.format,
        "identity": plan.whole_identity,
        "epochs": [asdict(epoch) for epoch in log.epochs],
        "best": log.best,
        "crc32": checksum_arrays(arrays),
    }
    data = safetensors.numpy.save(arrays, {"chaintag": json.dumps(header)})
    write_whole(folder / CHECKPOINT, data)


def load_checkpoint(folder: Path, plan: Plan, trainer: Trainer) -> EpochLog:
    """Restores the trainer. A checkpoint of another plan, or a damaged one, is refused."""
    path = folder / CHECKPOINT
    try:
        with safe_open(path, "np") as file:
            header = json.loads(file.metadata()["chaintag"])
        if header["format"] > FORMAT:
            raise ChaintagError(f"{path} was written by a newer chaintag. Upgrade to resume it.")
        check_same_plan(folder, header["identity"], plan)
        arrays = safetensors.numpy.load_file(path)
        if header["crc32"] != checksum_arrays(arrays):
            raise ValueError("its checksum is wrong")
        trainer.restore(arrays)
        epochs = [Epoch(**epoch) for epoch in header["epochs"]]
        return EpochLog(epochs, header["best"], with_prefix(arrays, "best"))
    except ChaintagError:
        raise
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise ChaintagError(
            f"{path} is damaged ({error}). Pass --overwrite in place of --resume to start again."
        ) from None


def check_same_plan(folder: Path, stored: dict[str, Any], plan: Plan) -> None:
    """Refuses to resume a training whose `stored` identity is not this plan's."""
    for key, value in plan.whole_identity.items():
        if key in stored and stored[key] != value:
            values = "" if key in _CHECKSUMS else f" ({stored[key]!r}, now {value!r})"
            raise ChaintagError(
                f"cannot resume {folder}: it was trained with other {key}{values}. "
                "Repeat the first command with --resume, or pass --overwrite to start again."
            )


def with_prefix(arrays: Mapping[str, T], name: str) -> dict[str, T]:
    """The arrays whose keys start with `name/`, by the rest of their keys."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): x for key, x in arrays.items() if key.startswith(prefix)}
