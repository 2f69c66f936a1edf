"""A training as the user asks for it: its inputs, its folder, and what it reports."""

import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from chaintag.bundle import Bundle, Settings, read_bundle, write_bundle
from chaintag.bundle.folder import CHECKPOINT, MANIFEST, is_ours
from chaintag.data import Sentence, TagSet, read
from chaintag.data.tagset import TagArray
from chaintag.data.vectors import read_vectors
from chaintag.errors import ChaintagError, ChaintagWarning, require
from chaintag.kernels import default_threads
from chaintag.runtime.backend import Backend
from chaintag.runtime.spelling import Spellings, VectorIndex
from chaintag.training.calibration import calibrate
from chaintag.training.examples import count_words, hold_out, tagset_of
from chaintag.training.folder import check_folder, check_same_run, comparable
from chaintag.training.linear import LinearTrainer
from chaintag.training.loop import fit
from chaintag.training.recipe import Recipe
from chaintag.training.run import Run, Trainer, UserCost

Labelled = str | PathLike[str] | Iterable[Sentence | tuple[Sequence[str], Sequence[str]]]


def train_bundle(
    train: Labelled,
    *,
    dev: Labelled | None,
    out: Path | None,
    recipe: Recipe,
    vectors: str | PathLike[str] | None,
    cost: UserCost | None,
    seed: int,
    threads: int | None,
    resume: bool,
    overwrite: bool,
    quiet: bool,
    reading: Mapping[str, Any],
    backend: Callable[[Bundle], Backend],
) -> Bundle:
    """Everything that can be refused is refused before the slow steps."""
    _check_options(out, seed, threads, resume=resume, overwrite=overwrite)
    say = _silence if quiet else _tell
    reading = {**reading, "columns": recipe.columns()}
    sentences = _labelled(train, "the training set", reading)
    tagset = tagset_of(sentences, sentences[0].file or "the training set")
    if dev is None:
        sentences, held = hold_out(sentences, seed)
        say(f"no dev set: {len(held):,} training sentences are held out for one")
        if not held:
            message = "no sentence can be spared for a dev set, so dev scores are training scores"
            warnings.warn(message, ChaintagWarning, stacklevel=3)
    else:
        held = _labelled(dev, "the dev set", reading)
        _check_dev(held, tagset)
    tokens = sum(len(sentence.tokens) for sentence in sentences)
    settings = recipe.settings(tokens=tokens, vectors=vectors is not None, spans=tagset.marks_spans)
    trainer = _trainer_for(settings, tagset, cost)
    say(
        f"training on {len(sentences):,} sentences, {tokens:,} tokens, {len(tagset.tags)} tags "
        f"({tagset.scheme}); {len(held):,} dev sentences; recipe {recipe.name}"
    )
    table = None if vectors is None else read_vectors(vectors)
    if table is not None:
        index = VectorIndex(table)
        say(f"vectors: {len(table.words):,} words of width {table.table.shape[1]}")
        say(_coverage(index, sentences, "training"))
        say(_coverage(index, held or sentences, "dev"))
    run = Run(
        train=sentences,
        dev=held or sentences,
        vectors=table,
        tagset=tagset,
        recipe=recipe.name,
        settings=settings,
        seed=seed,
        threads=threads or default_threads(),
    )
    if out and resume and is_ours(out / MANIFEST) and not (out / CHECKPOINT).exists():
        bundle = read_bundle(out)
        stored = comparable(bundle.settings) | bundle.training.identity
        check_same_run(out, stored, comparable(settings) | run.identity)
        say(f"{out} has already finished training")
        return bundle
    bundle = fit(run, trainer(run), out, resume=resume, quiet=quiet)
    bundle = replace(bundle, calibration=calibrate(backend(bundle), tagset, run.dev, run.threads))
    column = str(reading["column"])
    if reading["column"] and (
        column.lower() == "xpos" or ".conllu" in (sentences[0].file or "").lower()
    ):
        bundle = replace(bundle, training=replace(bundle.training, column=column))
    if out:
        write_bundle(bundle, out)
        (out / CHECKPOINT).unlink()
        say(f"saved the model in {out}")
    return bundle


def _tell(message: str) -> None:
    print(message, file=sys.stderr)


def _silence(message: str) -> None:
    pass


def _trainer_for(
    settings: Settings, tagset: TagSet, cost: UserCost | None
) -> Callable[[Run], Trainer]:
    """PyTorch is imported only for the family that needs it."""
    if settings.family == "features":
        if cost is not None:
            raise ChaintagError("the features recipe trains on likelihood, and takes no cost")
        return LinearTrainer
    require("torch", extra="train")
    from chaintag.training.network import NetworkTrainer
    from chaintag.training.objective import Objective

    return partial(NetworkTrainer, objective=Objective(settings, tagset, cost))


def _check_options(
    out: Path | None, seed: int, threads: int | None, *, resume: bool, overwrite: bool
) -> None:
    if not (isinstance(seed, int) and 0 <= seed < 2**63):
        raise ChaintagError(f"the seed must be from 0 to 2**63 - 1, not {seed}")
    if threads is not None and not 1 <= threads <= 1024:
        raise ChaintagError(f"threads must be from 1 to 1024, not {threads}")
    if resume and (overwrite or out is None):
        raise ChaintagError(
            "resume needs the `out` of the first run, and does not go with overwrite"
        )
    if out:
        check_folder(out, resume=resume, overwrite=overwrite)


def _labelled(source: Labelled, name: str, reading: Mapping[str, Any]) -> list[Sentence]:
    if isinstance(source, str | PathLike):
        return read(source, **reading)
    if reading["map_types"]:
        raise ChaintagError(f"map_types is for files, and {name} is not one. Give it to `read`.")
    sentences = []
    for number, item in enumerate(source):
        match item:
            case Sentence(tags=tags) if tags is not None:
                sentences.append(item)
            case ([*tokens], [*tags]) if len(tokens) == len(tags) and _are_strings(tokens + tags):
                sentences.append(Sentence(tuple(tokens), tuple(tags)))
            case _:
                raise ChaintagError(
                    f"item {number} of {name} must be a Sentence with tags, or a pair of lists of "
                    f"strings (tokens, tags) of one length, not {item!r:.80}"
                )
    if not any(sentence.tokens for sentence in sentences):
        raise ChaintagError(f"{name} has no tokens")
    array = TagArray.of(sentence.tags or () for sentence in sentences)
    if (stray := array.first_stray()) is not None:
        number, place = array.place(stray)
        tag = array.names[array.ids[stray]]
        raise ChaintagError(
            f"item {number} of {name}, token {place}: {tag!r} is not a span tag, as most are"
        )
    return [sentence for sentence in sentences if sentence.tokens]


def _are_strings(values: list[Any]) -> bool:
    return all(isinstance(value, str) for value in values)


def _check_dev(dev: list[Sentence], tagset: TagSet) -> None:
    theirs, name = TagSet.detect([s.tags or () for s in dev]), dev[0].file or "the dev set"
    if tagset.is_foreign_to(theirs) or not theirs.labels:
        raise ChaintagError(
            f"{name}: its tags ({', '.join(theirs.tags[:5])}) have nothing in common with the "
            f"training set's ({', '.join(tagset.tags[:5])}), so they cannot choose an epoch"
        )
    if unseen := sorted(theirs.labels - tagset.labels):
        message = (
            f"{name}: training never shows {', '.join(unseen[:10])}, so the model cannot give it"
        )
        warnings.warn(message, ChaintagWarning, stacklevel=4)


def _coverage(index: VectorIndex, sentences: Sequence[Sentence], name: str) -> str:
    counts = count_words(sentences)
    found = index.rows(Spellings(list(counts))) >= 0
    share = sum(n for n, has in zip(counts.values(), found, strict=True) if has) / counts.total()
    return f"coverage of {name}: {share:.1%} of tokens, {found.mean():.1%} of words"
