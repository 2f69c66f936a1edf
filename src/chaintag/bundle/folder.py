"""The model folder: JSON and safetensors, so that loading one runs no code.

The manifest is written last and has a checksum of every other file, and of itself.
"""

import json
import mmap
import os
import re
import zlib
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from chaintag.bundle.bundle import Bundle, Calibration, Epoch, Training
from chaintag.bundle.settings import Settings
from chaintag.data import TagSet, Tokenizer
from chaintag.data.text.vectors import Vectors
from chaintag.errors import ChaintagError

FORMAT = 1
MANIFEST = "model.json"
CHECKPOINT = "checkpoint.safetensors"
TEACHER_SCORES = "teacher.safetensors"
SUBWORDS = "tokenizer.json"
ENCODER_CONFIG = "encoder.json"
ENCODER_GRAPH = "encoder.onnx"
_FOREIGN = (SUBWORDS, ENCODER_CONFIG, ENCODER_GRAPH)
_WEIGHTS = "weights.safetensors"
_VOCABULARIES = "vocabularies.json"
_SEEN = "seen.json"
_VECTORS = "vectors.safetensors"
_VECTOR_WORDS = "vectors.json"


def write_whole(path: Path, data: bytes) -> None:
    """Whenever the process dies, `path` is the old file or the new one."""
    part = path.with_name(f"{path.name}.part")
    with part.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())
    part.replace(path)


def write_folder(folder: Path, fields: dict[str, Any], files: dict[str, bytes]) -> None:
    checksums = {name: zlib.crc32(data) for name, data in files.items()}
    manifest = {"chaintag_format": FORMAT} | fields | {"files": checksums}
    text = json.dumps(manifest | {"crc32": _checksum(manifest)}, indent=1)
    folder.mkdir(parents=True, exist_ok=True)
    for name, data in (*files.items(), (MANIFEST, text.encode())):
        write_whole(folder / name, data)


def check_new_folder(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ChaintagError(f"{folder} exists, and is not an empty folder")


def write_bundle(bundle: Bundle, folder: Path) -> None:
    training = asdict(bundle.training)
    files = {
        _SEEN: json.dumps(training.pop("seen")).encode(),
        _WEIGHTS: safetensors.numpy.save(dict(bundle.weights)),
        _VOCABULARIES: json.dumps(bundle.vocabularies).encode(),
        **bundle.files,
    }
    if bundle.vectors is not None:
        files[_VECTORS] = safetensors.numpy.save({"table": bundle.vectors.table})
        files[_VECTOR_WORDS] = json.dumps(bundle.vectors.words, separators=(",", ":")).encode()
        files |= {SUBWORDS: bundle.vectors.subwords} if bundle.vectors.subwords else {}
    manifest = {
        "tags": bundle.tagset.tags,
        "scheme": bundle.tagset.scheme,
        "settings": bundle.settings.as_json(),
        "tokenizer": bundle.tokenizer.as_json(),
        "calibration": asdict(bundle.calibration),
        "training": training,
    }
    write_folder(folder, manifest, files)
    for name in {_VECTORS, _VECTOR_WORDS, *_FOREIGN} - files.keys():
        (folder / name).unlink(missing_ok=True)


def read_bundle(path: str | PathLike[str]) -> Bundle:
    folder = Path(path)
    manifest = read_manifest(folder)
    if "kind" in manifest:
        raise ChaintagError(
            f"{folder} takes features, not text. Open it with chaintag.sklearn.CRF.load."
        )
    try:
        present = (name for name in _FOREIGN if name in manifest["files"])
        files = {name: verified(folder, name, manifest).read_bytes() for name in present}
        vectors = None
        if _VECTORS in manifest["files"]:
            words = json.loads(verified(folder, _VECTOR_WORDS, manifest).read_bytes())
            table = _map_table(verified(folder, _VECTORS, manifest))
            vectors = Vectors(words, table, files.pop(SUBWORDS, None))
        calibration = manifest["calibration"]
        return Bundle(
            settings=Settings.from_json(manifest["settings"]),
            tagset=TagSet(tuple(manifest["tags"]), manifest["scheme"]),
            tokenizer=Tokenizer.from_json(manifest["tokenizer"]),
            vocabularies=json.loads(verified(folder, _VOCABULARIES, manifest).read_bytes()),
            vectors=vectors,
            weights=safetensors.numpy.load_file(verified(folder, _WEIGHTS, manifest)),
            calibration=Calibration(
                **calibration | {k: tuple(calibration[k]) for k in ("knots", "values")}
            ),
            training=_training(folder, manifest),
            files=files,
        )
    except ChaintagError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError, SafetensorError) as error:
        raise _damaged(folder, str(error)) from None


def describe(path: str | PathLike[str]) -> dict[str, Any]:
    """What `chaintag inspect` says of a model."""
    bundle = read_bundle(path)
    training = bundle.training
    return {
        "format": FORMAT,
        "recipe": training.recipe,
        "scheme": bundle.tagset.scheme,
        "tags": list(bundle.tagset.tags),
        "parameters": sum(array.size for array in bundle.weights.values()),
        "vectors": 0 if bundle.vectors is None else len(bundle.vectors.table),
        "bytes": sum(file.stat().st_size for file in Path(path).iterdir() if file.is_file()),
        "dev_metric": "f1" if bundle.tagset.marks_spans else "accuracy",
        "dev_score": training.epochs[training.best - 1].dev,
        "best_epoch": training.best,
        "epochs": len(training.epochs),
        "seed": training.identity["seed"],
        "settings": bundle.settings.in_force(),
    }


def is_ours(path: Path) -> bool:
    """Whether a manifest or checkpoint, sound or not, is ours. Other tools use the names too."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return re.search(rb'"chaintag(_format)?" ?:', file.read(4096)) is not None


def _damaged(folder: Path, cause: str) -> ChaintagError:
    return ChaintagError(
        f"the model {folder} is damaged: {cause}. Copy it again, or train it anew."
    )


def read_manifest(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        cause = "is a file, not a model folder" if folder.exists() else "does not exist"
        raise ChaintagError(f"the model {folder} {cause}. `chaintag train --out` makes one.")
    if not (folder / MANIFEST).exists():
        if is_ours(folder / CHECKPOINT):
            raise ChaintagError(f"{folder} is still in training. Finish it with `train --resume`.")
        raise ChaintagError(f"{folder} is not a chaintag model: it has no {MANIFEST}")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
    except ValueError as error:
        raise _damaged(folder, f"{MANIFEST} is not JSON ({error})") from None
    version = manifest.get("chaintag_format") if isinstance(manifest, dict) else None
    if not isinstance(version, int):
        raise ChaintagError(
            f"{folder} is not a chaintag model: its {MANIFEST} has no format version"
        )
    if version > FORMAT:
        raise ChaintagError(
            f"the model {folder} has format {version}, but this chaintag reads formats up to "
            f"{FORMAT}. Upgrade to a newer chaintag."
        )
    if manifest.pop("crc32", None) != _checksum(manifest):
        raise _damaged(folder, f"{MANIFEST} has been changed")
    return dict(manifest)


def _checksum(manifest: dict[str, Any]) -> int:
    """Of the content, so that other line ends or indentation do no harm."""
    return zlib.crc32(json.dumps(manifest, sort_keys=True).encode())


def verified(folder: Path, name: str, manifest: dict[str, Any]) -> Path:
    path, total = folder / name, 0
    if not path.is_file():
        raise _damaged(folder, f"{name} is missing")
    with path.open("rb") as file:
        while block := file.read(1 << 18):
            total = zlib.crc32(block, total)
    if total != manifest["files"][name]:
        raise _damaged(folder, f"{name} is cut short or has been changed")
    return path


def _map_table(path: Path) -> NDArray[np.float16]:
    """The file's one tensor, which follows its header. Only the rows in use are ever read in."""
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    offset = 8 + int.from_bytes(data[:8], "little")
    shape = json.loads(data[8:offset])["table"]["shape"]
    return np.frombuffer(data, dtype="<f2", offset=offset).reshape(shape)


def _training(folder: Path, manifest: dict[str, Any]) -> Training:
    training = dict(manifest["training"])
    if _SEEN in manifest["files"]:
        training["seen"] = tuple(json.loads(verified(folder, _SEEN, manifest).read_bytes()))
    training["epochs"] = tuple(Epoch(**epoch) for epoch in training["epochs"])
    return Training(**training)
