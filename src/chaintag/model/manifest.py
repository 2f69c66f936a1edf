"""A folder of files with a manifest, which has a checksum of each of them and of itself.

A save first writes the new files beside the old ones, under names that hold their checksums. Then
it replaces the manifest, and that one step changes the model. Only then do the files take their
usual names. A reader looks under both names, so at every moment it finds one model, whole.

Any file may be stored compressed, with `.gz` after its name.
"""

import gzip
import json
import re
import zlib
from collections.abc import Callable, Container, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError

from chaintag.data.write.output import patiently
from chaintag.errors import ChaintagError
from chaintag.model.writing import DRAFT_PREFIX, write_whole

FORMAT = 3  # of all that is written; `migrate` reads the older ones
MANIFEST = "model.json"
CHECKPOINT = "checkpoint.safetensors"

_COMPRESSED = ".gz"
_MOST_COMPRESSED_BYTES = 2**27  # a larger file would take too long to open

T = TypeVar("T")


class StoredFolder:
    """A folder's manifest, as `fields`, and its files by name."""

    def __init__(self, path: Path) -> None:
        self.path, self.fields = path, _read_manifest(path)

    def __contains__(self, name: str) -> bool:
        return name in self.fields["files"] or name + _COMPRESSED in self.fields["files"]

    def read(self, name: str) -> bytes:
        """A file's bytes, in memory, so that nothing that befalls the folder can change them."""
        if name + _COMPRESSED in self.fields["files"]:
            return _decompressed(self.read(name + _COMPRESSED))
        checksum, cause = self.fields["files"][name], "is missing"
        for path in _staged(self.path, name, checksum), self.path / name:
            with suppress(FileNotFoundError, IsADirectoryError):
                if zlib.crc32(data := patiently(path.read_bytes)) == checksum:
                    return data
                cause = "is cut short or has been changed"
        raise damaged(self.path, f"{name} {cause}")


def read_folder(path: Path, build: Callable[[StoredFolder], T]) -> T:
    """What `build` makes of a folder. If a save replaces the model meanwhile, it starts again."""
    while True:
        folder = StoredFolder(path)
        try:
            return build(folder)
        except ChaintagError:
            if _checksum(_read_manifest(path)) == _checksum(folder.fields):
                raise
        except (
            LookupError,
            TypeError,
            ValueError,
            AttributeError,
            SafetensorError,
            zlib.error,
        ) as error:
            raise damaged(path, str(error)) from None
        except RecursionError:
            raise damaged(path, "its JSON is nested too deeply") from None


def compressed(files: Mapping[str, bytes]) -> dict[str, bytes]:
    """The files, with those compressed that it makes a quarter smaller."""
    stored: dict[str, bytes] = {}
    for name, data in files.items():
        small = gzip.compress(data, 6, mtime=0) if len(data) <= _MOST_COMPRESSED_BYTES else data
        stored |= {name + _COMPRESSED: small} if len(small) < 0.75 * len(data) else {name: data}
    return stored


def remove_files(folder: Path, names: Iterable[str], *, keep: Container[str]) -> None:
    """Removes the files of these names, compressed or not, that a new model has no use for."""
    for name in (name + suffix for name in names for suffix in ("", _COMPRESSED)):
        if name not in keep:
            patiently((folder / name).unlink, missing_ok=True)


def write_folder(folder: Path, fields: Mapping[str, Any], files: Mapping[str, bytes]) -> None:
    """Saves a model, in place of any that is there. The caller holds the folder's lock."""
    checksums = {name: zlib.crc32(data) for name, data in files.items()}
    manifest = {"chaintag_format": FORMAT, **fields, "files": checksums}
    text = json.dumps(manifest | {"crc32": _checksum(manifest)}, indent=1)
    folder.mkdir(parents=True, exist_ok=True)
    staged = {name: _staged(folder, name, checksum) for name, checksum in checksums.items()}
    # One that is there already is whole, and the old model may still depend on it.
    missing = {name: path for name, path in staged.items() if not path.exists()}
    try:
        for name, path in missing.items():
            write_whole(path, files[name], name=name)
        write_whole(folder / MANIFEST, text.encode())
    except OSError:
        for path in missing.values():
            path.unlink(missing_ok=True)
        raise
    for name, path in staged.items():
        patiently(path.replace, folder / name)
    for path in folder.glob(f"{DRAFT_PREFIX}*.new"):
        patiently(path.unlink)


def is_ours(path: Path) -> bool:
    """Whether a manifest or checkpoint, sound or not, is ours. Other tools use the names too."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return re.search(rb'"chaintag(_format)?" ?:', file.read(4096)) is not None


def damaged(model: object, cause: str) -> ChaintagError:
    """The error for a model that cannot be what training saved."""
    return ChaintagError(f"the model {model} is damaged: {cause}. Copy it again, or train it anew.")


def _decompressed(data: bytes) -> bytes:
    inflater = zlib.decompressobj(wbits=31)
    whole = inflater.decompress(data, _MOST_COMPRESSED_BYTES + 1)
    if not inflater.eof:
        raise ValueError("a compressed file is not one that chaintag writes")
    return whole


def _staged(folder: Path, name: str, checksum: int) -> Path:
    return folder / f"{DRAFT_PREFIX}{name}.{checksum:08x}.new"


def _read_manifest(folder: Path) -> dict[str, Any]:
    if not folder.is_dir():
        cause = "is a file, not a model folder" if folder.exists() else "does not exist"
        raise ChaintagError(f"the model {folder} {cause}. `chaintag train --out` makes one.")
    if not (folder / MANIFEST).exists():
        if is_ours(folder / CHECKPOINT):
            raise ChaintagError(f"{folder} is still in training. Finish it with `train --resume`.")
        raise ChaintagError(f"{folder} is not a chaintag model: it has no {MANIFEST}")
    try:
        manifest = json.loads(patiently((folder / MANIFEST).read_bytes))
    except (ValueError, RecursionError) as error:
        raise damaged(folder, f"{MANIFEST} is not JSON ({error})") from None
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
        raise damaged(folder, f"{MANIFEST} has been changed")
    return dict(manifest)


def _checksum(manifest: Mapping[str, Any]) -> int:
    """A checksum of the content, so that other line ends or indentation do no harm."""
    return zlib.crc32(json.dumps(manifest, sort_keys=True).encode())
