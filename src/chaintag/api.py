"""`load`, `train` and `export`. They sit above every layer, and import PyTorch only if needed."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from chaintag.bundle import Bundle, read_bundle, write_bundle
from chaintag.bundle.folder import ENCODER_GRAPH, check_new_folder
from chaintag.errors import require
from chaintag.runtime.backend import Backend, NativeBackend
from chaintag.runtime.tagger import Tagger
from chaintag.runtime.transformer.backend import TransformerBackend

if TYPE_CHECKING:
    from chaintag.training.plan import UserCost
    from chaintag.training.supervision.corpora import Corpora, Labelled


def backend_for(bundle: Bundle) -> Backend:
    if bundle.settings.family == "features":
        from chaintag.features.backend import FeatureBackend

        return FeatureBackend(bundle)
    if ENCODER_GRAPH in bundle.files:
        from chaintag.runtime.transformer.exported import ExportedEncoder

        return TransformerBackend(bundle, ExportedEncoder(bundle.files[ENCODER_GRAPH]))
    if bundle.settings.family == "recurrent" and bundle.settings.head != "history":
        return NativeBackend(bundle)
    require("torch", extra="train" if bundle.settings.family == "recurrent" else "transformers")
    from chaintag.nn.backend import torch_backend

    return torch_backend(bundle)


def load(path: str | PathLike[str], *, threads: int | None = None) -> Tagger:
    """Opens a model folder. `threads` defaults to the cores that this process may use."""
    return Tagger(read_bundle(path), backend_for, threads)


def export(model: str | PathLike[str], out: str | PathLike[str], *, int8: bool = False) -> None:
    """Writes a transformer model to a new folder, with its encoder as ONNX."""
    bundle = read_bundle(model)
    check_new_folder(Path(out))
    require("torch", extra="transformers")
    from chaintag.nn.transformer.export import check_exportable, export_bundle

    check_exportable(bundle, str(model))
    write_bundle(export_bundle(bundle, int8=int8), Path(out))


def train(
    train: "Corpora",
    *,
    dev: "Labelled | None" = None,
    out: str | PathLike[str] | None = None,
    recipe: str | PathLike[str] | None = None,
    from_model: str | PathLike[str] | None = None,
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

    `train` and `dev` are files, Sentences, or (tokens, tags) pairs; `train` may be a list of
    corpora. The recipe is `fast` by default. The last six arguments are `read`'s, for the files.
    """
    from chaintag.training.fine_tuning import continued_recipe
    from chaintag.training.job import Job
    from chaintag.training.output_folder import check_apart
    from chaintag.training.recipe import Recipe

    changes = {**(settings or {}), **({} if epochs is None else {"epochs": epochs})}
    if from_model is None:
        origin, chosen = None, Recipe.load(recipe or "fast", changes)
    else:
        origin = read_bundle(from_model)
        check_apart(out, from_model)
        chosen = continued_recipe(origin, str(from_model), recipe, changes)
    reading: dict[str, Any] = {"format": format, "encoding": encoding, "map_types": map_types}
    job = Job(
        backend=backend_for,
        recipe=chosen,
        out=None if out is None else Path(out),
        vectors=vectors,
        origin=origin,
        cost=cost,
        seed=seed,
        threads=threads,
        resume=resume,
        overwrite=overwrite,
        quiet=quiet,
        reading=reading | {"column": column, "token_column": token_column, "tag_names": tag_names},
    )
    return Tagger(job.train(train, dev), backend_for, threads)
