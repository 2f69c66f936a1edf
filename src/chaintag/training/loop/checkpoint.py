"""The checkpoint from which a stopped training resumes."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import safetensors.numpy
from safetensors import SafetensorError, safe_open

from chaintag.errors import ChaintagError
from chaintag.model import Epoch
from chaintag.model.manifest import CHECKPOINT, FORMAT
from chaintag.model.migrate import migrated_header, migrated_state
from chaintag.model.settings import KEYS
from chaintag.model.weights import checksum_arrays
from chaintag.model.writing import write_whole
from chaintag.training.loop.trainer import Arrays, FamilyTrainer
from chaintag.training.plan import Plan

T = TypeVar("T")


@dataclass
class EpochLog:
    """The epochs so far, and the best one's weights and scores."""

    epochs: list[Epoch] = field(default_factory=list)
    best: int = 0  # counted from 1
    weights: Arrays = field(default_factory=dict)
    dev_scores: dict[str, float] = field(default_factory=dict)  # by the layer's name


def save_checkpoint(folder: Path, trainer: FamilyTrainer, log: EpochLog) -> None:
    """Replaces the folder's checkpoint in one step."""
    arrays = trainer.state() | {f"best/{name}": array for name, array in log.weights.items()}
    header = {
        "format": FORMAT,
        "began_with": trainer.plan.job.began_with,
        "identity": trainer.plan.whole_identity,
        "epochs": [asdict(epoch) for epoch in log.epochs],
        "best": log.best,
        "dev_scores": log.dev_scores,
        "crc32": checksum_arrays(arrays),
    }
    data = safetensors.numpy.save(arrays, {"chaintag": json.dumps(header)})
    write_whole(folder / CHECKPOINT, data)


def read_header(folder: Path) -> dict[str, Any]:
    """What the folder's checkpoint says of its training, in today's format."""
    with _stored_header(folder / CHECKPOINT) as stored:
        header = migrated_header(stored, folder / CHECKPOINT)
        return header | {"identity": dict(header["identity"])}


def load_checkpoint(folder: Path, trainer: FamilyTrainer) -> EpochLog:
    """Restores the trainer. A checkpoint of another plan, or a damaged one, is refused."""
    header = read_header(folder)
    check_same_plan(folder, header["identity"], trainer.plan)
    with _stored_header(folder / CHECKPOINT) as stored:
        arrays = safetensors.numpy.load_file(folder / CHECKPOINT)
        if stored["crc32"] != checksum_arrays(arrays):
            raise ValueError("its checksum is wrong")
        trainer.restore(arrays := migrated_state(stored, arrays))
        epochs, best = [Epoch(**epoch) for epoch in header["epochs"]], with_prefix(arrays, "best")
        return EpochLog(epochs, header["best"], best, header.get("dev_scores", {}))


@contextmanager
def _stored_header(path: Path) -> Iterator[dict[str, Any]]:
    """A checkpoint's header. Whatever fails in reading the checkpoint is reported as damage."""
    try:
        with safe_open(path, "np") as file:
            header = json.loads(file.metadata()["chaintag"])
        yield header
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
            is_checksum = key not in (*KEYS, "seed", "recipe")
            values = "" if is_checksum else f" ({stored[key]!r}, now {value!r})"
            raise ChaintagError(
                f"cannot resume {folder}: it was trained with other {key}{values}. "
                "Repeat the first command with --resume, or pass --overwrite to start again."
            )


def with_prefix(arrays: Mapping[str, T], name: str) -> dict[str, T]:
    """The arrays whose keys start with `name/`, by the rest of their keys."""
    prefix = f"{name}/"
    return {key.removeprefix(prefix): x for key, x in arrays.items() if key.startswith(prefix)}
