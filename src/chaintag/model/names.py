"""Finds the folder that a model's name stands for: itself, an installed model's, or the hub's."""

import os
import re
from functools import partialmethod
from importlib.util import find_spec
from pathlib import Path

from chaintag.errors import ChaintagError, MissingExtraError
from chaintag.model.manifest import CHECKPOINT, MANIFEST, StoredFolder

ModelName = str | os.PathLike[str]

# The group of entry points. Each names a package whose folder `model` is the model.
INSTALLED_MODELS = "chaintag.models"
ENGLISH = "en"  # the model that comes with the project, as a package of its own
# The files by which a Hugging Face model is known, and that hold its card.
HUB_CONFIG, HUB_CARD = "config.json", "README.md"
_HUB_NAME = re.compile(r"(?P<owner>\w[\w.-]*)/\w[\w.-]*(@\w[\w./-]*)?", re.ASCII)
_FILE_SUFFIX = re.compile(
    r"\.(ann|bin|bio|conllu?|csv|emb|gz|iob2?|jsonl?|parquet|spacy|tsv|txt|vec|zip)(/|$)", re.I
)
# A download that is over sooner shows no progress bar.
_QUIET_SECONDS = 2


def model_folder(name: ModelName) -> Path:
    """The folder of a model, which is downloaded if it is on the hub and not in the hub's cache.

    A `Path` is always a folder. Of a hub model that is not chaintag's, only the configuration and
    the card are fetched.
    """
    folder = local_folder(name)
    if not isinstance(name, str) or folder.exists():
        return folder
    if may_be_on_hub(name):
        return _downloaded(name)
    advice = "`chaintag train --out` makes one."
    if name == ENGLISH:
        advice = "To install the English model, run in chaintag's folder: pip install ./models/en"
    elif installed := ", ".join(sorted(_installed_packages())):
        advice += f" Installed models: {installed}."
    raise ChaintagError(f"the model {name} does not exist. {advice}")


def chaintag_folder(name: ModelName) -> Path | None:
    """The folder of a chaintag model, or None where the name stands for anything else."""
    folder = model_folder(name) if name == ENGLISH or may_be_on_hub(name) else local_folder(name)
    return folder if is_model(folder) else None


def local_folder(name: ModelName) -> Path:
    """The folder of the installed model of this name, or else the name as a path.

    A folder that holds a model comes first. One that holds anything else hides no installed model.
    """
    path = Path(name)
    if not isinstance(name, str) or is_model(path) or (path / HUB_CONFIG).exists():
        return path
    if (package := _installed_packages().get(name)) is None:
        return path
    spec = find_spec(package)
    if not (spec and spec.submodule_search_locations):
        raise ChaintagError(
            f"the installed model {name} names {package!r}, which is no package. Install it again."
        )
    return Path(next(iter(spec.submodule_search_locations)), "model")


def is_installed(name: str) -> bool:
    """Whether a package declares a model of this name."""
    return name in _installed_packages()


def may_be_on_hub(name: ModelName) -> bool:
    """Whether it reads as OWNER/NAME or OWNER/NAME@REVISION, and not as a mistyped path."""
    found = _HUB_NAME.fullmatch(name) if isinstance(name, str) else None
    return bool(found and not Path(found["owner"]).is_dir() and not _FILE_SUFFIX.search(found[0]))


def is_model(folder: Path) -> bool:
    """Whether the folder holds a chaintag model, finished or not."""
    return (folder / MANIFEST).exists() or (folder / CHECKPOINT).exists()


def _installed_packages() -> dict[str, str]:
    from importlib.metadata import entry_points  # slow to import, and of no use to a folder

    return {entry.name: entry.module for entry in entry_points(group=INSTALLED_MODELS)}


def _downloaded(name: str) -> Path:
    if find_spec("huggingface_hub") is None:
        raise MissingExtraError(
            f"the model {name} does not exist here. If it is on the Hugging Face hub, run in "
            'chaintag\'s folder: pip install ".[hub]"'
        )
    folder = _snapshot(name, name.partition("@")[2] or None, [MANIFEST, HUB_CONFIG, HUB_CARD])
    if (folder / MANIFEST).exists():
        # A snapshot's folder is named for its commit, so the files are those of this manifest.
        _snapshot(name, folder.name, list(StoredFolder(folder).fields.get("files", ())))
    elif not (folder / HUB_CONFIG).exists():
        raise ChaintagError(
            f"{name} on the Hugging Face hub is not a chaintag model: it has no {MANIFEST}"
        )
    return folder


def _snapshot(name: str, revision: str | None, files: list[str]) -> Path:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import tqdm

    late = type("Late", (tqdm,), {"__init__": partialmethod(tqdm.__init__, delay=_QUIET_SECONDS)})
    try:
        repository = name.partition("@")[0]
        return Path(
            snapshot_download(repository, revision=revision, allow_patterns=files, tqdm_class=late)
        )
    except Exception as error:  # The hub's client and the network raise their own.
        cause = " ".join(str(error).split())[:200]
        raise ChaintagError(
            f"the model {name} does not exist here, and the Hugging Face hub did not give it. "
            f"Check its name, and the network. The cause: {cause}"
        ) from None
