"""Describing, shrinking and training a model. PyTorch is imported only if needed."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from chaintag.data.read.options import ColumnChoice
from chaintag.errors import ChaintagError
from chaintag.families import family_of, settings_in_force
from chaintag.families.loading import open_tagger, read_model
from chaintag.layers.layout import check_layers, kind_of
from chaintag.model import Model, write_model
from chaintag.model.folder import ENCODER_GRAPH, new_folder
from chaintag.model.migrate import stored_format
from chaintag.runtime.tagger import Tagger

if TYPE_CHECKING:
    from chaintag.training.job import OnEpoch, UserCost
    from chaintag.training.supervision.corpora import Corpora
    from chaintag.training.workflows.audit import SuspectLabel


def describe(path: str | PathLike[str]) -> dict[str, Any]:
    """What `chaintag inspect` says of a model."""
    model, folder = read_model(path)
    check_layers(model)
    training, info, tagset = model.training, model.info(), model.layers[0].tagset
    return {
        "format": stored_format(folder),
        "recipe": training.recipe,
        "scheme": tagset.scheme,
        "tags": list(tagset.tags),
        **({"layers": layers} if (layers := _describe_layers(model)) else {}),
        "parameters": sum(array.size for array in model.weights.values()),
        "vectors": 0 if model.vectors is None else model.vectors.stored.shape[0],
        "bytes": sum(file.stat().st_size for file in folder.iterdir() if file.is_file()),
        **{key: info[key] for key in ("licence", "dev_metric", "dev_score", "best_epoch")},
        "epochs": len(training.epochs),
        "seed": training.identity.get("seed"),
        "settings": settings_in_force(model.settings),
        **family_of(model.settings).describe(model),
    }


def _describe_layers(model: Model) -> dict[str, Any]:
    """The layers that have names."""
    return {
        layer.name: {
            "kind": layer.kind,
            "tags": len(layer.tagset.tags) if kind_of(layer).has_tags else None,
            "levels": layer.levels,
            "dev_score": layer.dev,
        }
        for layer in model.layers
        if layer.name
    }


def export(model: str | PathLike[str], out: str | PathLike[str], *, int8: bool = False) -> None:
    """Writes a transformer model to a new folder, with its encoder as ONNX."""
    stored, _ = read_model(model)
    exported = family_of(stored.settings).export
    if exported is None or ENCODER_GRAPH in stored.files:
        raise ChaintagError(f"{model} already tags without PyTorch, so there is nothing to export")
    with new_folder(Path(out)):
        write_model(exported(stored, int8), Path(out))


def compact(
    model: str | PathLike[str],
    out: str | PathLike[str],
    *,
    megabytes: float | None = None,
    licence: str | None = None,
) -> int:
    """Writes a smaller form of a model to a new folder, and returns its size in bytes."""
    from chaintag.model.compaction import compacted

    stored, _ = read_model(model)
    if ENCODER_GRAPH in stored.files:
        raise ChaintagError(f"{model} is an export, which only `export --int8` makes smaller")
    stored = replace(stored, licence=licence or stored.licence)
    with new_folder(Path(out)):
        write_model(compacted(stored, megabytes), Path(out))
        return sum(file.stat().st_size for file in Path(out).iterdir())


def audit(
    data: "Corpora",
    *,
    recipe: str | PathLike[str] | None = None,
    settings: Mapping[str, object] | None = None,
    vectors: str | PathLike[str] | None = None,
    epochs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    quiet: bool = False,
    **reading: Any,
) -> list["SuspectLabel"]:
    """The labels that are most likely wrong, likeliest first. docs/tutorial.md has the details.

    The arguments are `train`'s, and any further ones are `read`'s.
    """
    from chaintag.training.job import Job, ProcessGroup
    from chaintag.training.recipe import Recipe
    from chaintag.training.workflows.audit import find_suspects

    changes = {**(settings or {}), **({} if epochs is None else {"epochs": epochs})}
    job = Job(
        recipe=Recipe.load(recipe, changes),
        vectors=vectors,
        seed=seed,
        threads=threads,
        quiet=quiet,
        reading=reading,
        processes=ProcessGroup(),
    )
    return find_suspects(job, data)[0]


def train(
    train: "Corpora | Iterable[str | Sequence[str]]",
    *,
    patterns: str | PathLike[str] | None = None,
    dev: "Corpora | None" = None,
    out: str | PathLike[str] | None = None,
    recipe: str | PathLike[str] | None = None,
    from_model: str | PathLike[str] | None = None,
    replace_types: bool = False,
    settings: Mapping[str, object] | None = None,
    vectors: str | PathLike[str] | None = None,
    cost: "UserCost | None" = None,
    on_epoch: "OnEpoch | None" = None,
    epochs: int | None = None,
    seed: int = 0,
    threads: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    quiet: bool = False,
    format: str | None = None,
    column: ColumnChoice = None,
    token_column: str | int | None = None,
    encoding: str = "utf-8",
    map_types: Mapping[str, str | None] | None = None,
    tag_names: Sequence[str] | None = None,
    skip_bad: bool = False,
    nested: bool = False,
) -> Tagger:
    """Trains a tagger, and saves it in `out` if that is given. docs/training.md has the details.

    `train` and `dev` are files, Sentences, (tokens, tags) or (text, spans) pairs, or lists of
    corpora. With `patterns`, a file of names, `train` has unlabelled files, texts or lists of
    tokens too: see docs/own-types.md. The recipe is `fast` by default. The last eight arguments
    are `read`'s.
    """
    from chaintag.training import steps
    from chaintag.training.job import Job
    from chaintag.training.workflows.name_list import train_from_list

    changes = {**(settings or {}), **({} if epochs is None else {"epochs": epochs})}
    source, chosen = steps.source_and_recipe(from_model, recipe, changes, out)
    reading: dict[str, Any] = {"format": format, "encoding": encoding, "map_types": map_types}
    reading |= {"column": column, "token_column": token_column, "tag_names": tag_names}
    job = Job(
        recipe=chosen,
        out=None if out is None else Path(out),
        vectors=vectors,
        source_model=source,
        replace_types=replace_types,
        cost=cost,
        on_epoch=on_epoch,
        seed=seed,
        threads=threads,
        resume=resume,
        overwrite=overwrite,
        quiet=quiet,
        reading=reading | {"skip_bad": skip_bad, "nested": nested},
    )
    if patterns is not None:
        return open_tagger(train_from_list(job, patterns, train, dev), threads)
    return open_tagger(steps.train(job, cast("Corpora", train), dev), threads)
