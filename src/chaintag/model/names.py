"""Finds the folder that a model's name stands for: itself, an installed model's, or the Hub's."""

import json
import os
from importlib.util import find_spec
from pathlib import Path

from chaintag.errors import ChaintagError
from chaintag.model.hub import HUB_CONFIG, HubModel, may_be_on_hub
from chaintag.model.manifest import CHECKPOINT, MANIFEST

ModelName = str | os.PathLike[str]

# The group of entry points. Each names a package whose folder `model` is the model.
INSTALLED_MODELS = "chaintag.models"
ENGLISH = "en"  # the model that comes with the project, as a package of its own


def model_folder(name: ModelName) -> Path:
    """The folder of a model, which is downloaded if it is on the Hugging Face Hub and not cached.

    A `Path` is always a folder. Of a Hub model that is not chaintag's, only the configuration and
    the card are fetched.
    """
    folder = local_folder(name)
    if not isinstance(name, str) or folder.exists():
        return folder
    if may_be_on_hub(name):
        return HubModel(name).folder()
    advice = "`chaintag train --out` makes one."
    if name == ENGLISH:
        advice = f"To install the English model, run: {english_command()}"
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


def english_command() -> str:
    """The command that installs the English model from where chaintag itself came."""
    from importlib.metadata import distributions

    recorded = (found.read_text("direct_url.json") for found in distributions(name="chaintag"))
    origin = json.loads(next(recorded, None) or "{}")
    if vcs := origin.get("vcs_info"):
        place = f"{vcs['vcs']}+{origin['url']}@{vcs['commit_id']}#subdirectory=models/en"
    elif "dir_info" in origin:
        place = f"{origin['url']}/models/en"
    else:
        return "pip install chaintag_en-*.whl, with the wheel that is published beside chaintag's"
    return f'pip install "{place}"'


def is_model(folder: Path) -> bool:
    """Whether the folder holds a chaintag model, finished or not."""
    return (folder / MANIFEST).exists() or (folder / CHECKPOINT).exists()


def _installed_packages() -> dict[str, str]:
    from importlib.metadata import entry_points  # slow to import, and of no use to a folder

    return {entry.name: entry.module for entry in entry_points(group=INSTALLED_MODELS)}
