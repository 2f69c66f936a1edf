"""Loading, describing, exporting and training a model. PyTorch is imported only if needed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

from chaintag.bundle import Bundle, read_bundle, write_bundle
from chaintag.bundle.folder import ENCODER_GRAPH, new_folder
from chaintag.errors import ChaintagError
from chaintag.heads import HEADS
from chaintag.kernels.tagging import Precision
from chaintag.runtime.tagger import Tagger
from chaintag.training.families import family_of, open_backend, settings_in_force

if TYPE_CHECKING:
    from chaintag.training.job import UserCost
    from chaintag.training.supervision.corpora import Corpora, Labelled


def load(
    path: str | PathLike[str], *, threads: int | None = None, precision: Precision | None = None
) -> Tagger:
    """Opens a model folder. `threads` defaults to the cores that this process may use.

    `precision` is "int8", "bfloat16" or "float32", in place of the model's own arithmetic.
    """
    bundle = read_bundle(path)
    if precision is None:
        return open_tagger(bundle, threads)
    if precision not in (choices := get_args(Precision)):
        raise ChaintagError(f"unknown precision {precision!r:.80}: use {', '.join(choices)}")
    changes = {"int8": True} if precision == "int8" else {"int8": False, "precision": precision}
    backend = open_backend(replace(bundle, settings=bundle.settings.changed(changes)))
    if not backend.is_native:
        raise ChaintagError(
            f"{path} has no choice of precision, which is for recurrent models that tag without "
            "PyTorch. Leave it out."
        )
    return Tagger(bundle, backend, threads)


def open_tagger(bundle: Bundle, threads: int | None) -> Tagger:
    """A tagger for a model that is in memory."""
    return Tagger(bundle, open_backend(bundle), threads)


# The name under which a tagger that was pickled in format 1 looks for it.
backend_for = open_backend


def describe(path: str | PathLike[str]) -> dict[str, Any]:
    """What `chaintag inspect` says of a model."""
    bundle = read_bundle(path)
    training = bundle.training
    return {
        "format": bundle.format,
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
        "settings": settings_in_force(bundle.settings),
        **family_of(bundle.settings).describe(bundle),
    }


def export(model: str | PathLike[str], out: str | PathLike[str], *, int8: bool = False) -> None:
    """Writes a transformer model to a new folder, with its encoder as ONNX."""
    bundle = read_bundle(model)
    head, exported = bundle.settings.head.name, family_of(bundle.settings).export
    if not HEADS[head].is_exportable:
        raise ChaintagError(f"{model} has the {head} head, which only PyTorch can run")
    if exported is None or ENCODER_GRAPH in bundle.files:
        raise ChaintagError(f"{model} already tags without PyTorch, so there is nothing to export")
    with new_folder(Path(out)):
        write_bundle(exported(bundle, int8), Path(out))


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
    skip_bad: bool = False,
) -> Tagger:
    """Trains a tagger, and saves it in `out` if that is given. docs/training.md has the details.

    `train` and `dev` are files, Sentences, (tokens, tags) or (text, spans) pairs; `train` may be a
    list of corpora. The recipe is `fast` by default. The last seven arguments are `read`'s.
    """
    from chaintag.training import steps
    from chaintag.training.fine_tuning import fine_tuning_recipe
    from chaintag.training.job import Job
    from chaintag.training.output_folder import check_apart
    from chaintag.training.recipe import Recipe

    changes = {**(settings or {}), **({} if epochs is None else {"epochs": epochs})}
    if from_model is None:
        source, chosen = None, Recipe.load(recipe, changes)
    else:
        source = read_bundle(from_model)
        check_apart(out, from_model)
        chosen = fine_tuning_recipe(source, recipe, changes)
    reading: dict[str, Any] = {"format": format, "encoding": encoding, "map_types": map_types}
    reading |= {"column": column, "token_column": token_column, "tag_names": tag_names}
    job = Job(
        recipe=chosen,
        out=None if out is None else Path(out),
        vectors=vectors,
        source_model=source,
        cost=cost,
        seed=seed,
        threads=threads,
        resume=resume,
        overwrite=overwrite,
        quiet=quiet,
        reading=reading | {"skip_bad": skip_bad},
    )
    return open_tagger(steps.train(job, train, dev), threads)
