"""`load` and `train`. They sit above every layer, and import PyTorch only when it is needed."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chaintag.bundle import Bundle, read_bundle
from chaintag.bundle.folder import ENCODER_GRAPH
from chaintag.errors import require
from chaintag.runtime.backend import Backend, NativeBackend
from chaintag.runtime.tagger import Tagger
from chaintag.runtime.transformer import TransformerBackend

if TYPE_CHECKING:
    from chaintag.training.job import Labelled
    from chaintag.training.run import UserCost


def backend_for(bundle: Bundle) -> Backend:
    if bundle.settings.family == "features":
        from chaintag.features.backend import FeatureBackend

        return FeatureBackend(bundle)
    if ENCODER_GRAPH in bundle.files:
        from chaintag.runtime.exported import ExportedEncoder

        return TransformerBackend(bundle, ExportedEncoder(bundle.files[ENCODER_GRAPH]))
    if bundle.settings.family == "recurrent" and bundle.settings.head != "history":
        return NativeBackend(bundle)
    require("torch", extra="train" if bundle.settings.family == "recurrent" else "transformers")
    from chaintag.nn.backend import torch_backend

    return torch_backend(bundle)


def load(path: str | PathLike[str], *, threads: int | None = None) -> Tagger:
    """Opens a model folder. `threads` defaults to the cores that this process may use."""
    return Tagger(read_bundle(path), backend_for, threads)


def train(
    train: "Labelled",
    *,
    dev: "Labelled | None" = None,
    out: str | PathLike[str] | None = None,
    recipe: str | PathLike[str] = "fast",
    settings: Mapping[str, object] | None = None,
    vectors: str | PathLike[str] | None = None,
    cost: "UserCost | None" = None,
    epochs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    format: str | None = None,
    column: str | int | None = None,
    token_column: str | int | None = None,
    encoding: str = "utf-8",
    map_types: Mapping[str, str | None] | None = None,
    tag_names: Sequence[str] | None = None,
) -> Tagger:
    """Trains a tagger, and saves it in `out` if that is given. docs/training.md has the details.

    `train` and `dev` are files, Sentences, or (tokens, tags) pairs. The last six arguments are
    `read`'s, for the files.
    """
    from chaintag.training.job import train_bundle
    from chaintag.training.recipe import Recipe

    changes = {**(settings or {}), **({} if epochs is None else {"epochs": epochs})}
    reading: dict[str, Any] = {"format": format, "encoding": encoding, "map_types": map_types}
    bundle = train_bundle(
        train,
        dev=dev,
        out=None if out is None else Path(out),
        recipe=Recipe.load(recipe, changes),
        vectors=vectors,
        cost=cost,
        seed=seed,
        threads=threads,
        resume=resume,
        overwrite=overwrite,
        quiet=quiet,
        reading=reading | {"column": column, "token_column": token_column, "tag_names": tag_names},
        backend=backend_for,
    )
    return Tagger(bundle, backend_for, threads)
