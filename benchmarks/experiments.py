"""Resumable trainings, each with a folder and a file of results."""

import argparse
import json
from collections.abc import Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import chaintag
from chaintag.families import open_backend
from chaintag.model import read_model_folder

Result = dict[str, Any]
# The `fast` recipe that the comparisons of methods use: each sentence alone, in its own case,
# and tagged in floating point.
BASIC = {"context_size": 0, "lower_case": 0, "upper_case": 0, "int8": False}


@dataclass(frozen=True)
class Experiment:
    files: tuple[str, str, str]  # train, dev, test
    vectors: str | None
    recipe: str
    settings: Mapping[str, object]
    seed: int = 0
    column: str | None = None
    decoders: tuple[str | None, ...] = (None,)

    def run(self, folder: Path, epochs: int | None) -> None:
        train, dev, test = (chaintag.read(file, column=self.column) for file in self.files)
        tagger = chaintag.train(
            train,
            dev=dev,
            out=folder,
            recipe=self.recipe,
            settings=self.settings,
            epochs=epochs,
            vectors=self.vectors,
            seed=self.seed,
            threads=1,
            resume=True,
            quiet=True,
        )
        training = read_model_folder(folder).training
        result: Result = {
            # The least disturbed by whatever else the machine ran, and past any warm-up.
            "epoch_seconds": min(epoch.seconds for epoch in training.epochs[-10:]),
            "epochs": len(training.epochs),
            "best_epoch": training.best,
        }
        for decoder in self.decoders:
            result[decoder or "default"] = {
                name: chaintag.score(gold, tagger.tag(gold, decode=decoder)).as_json()
                for name, gold in (("dev", dev), ("test", test))
            }
        if self.settings.get("head") == "independent":
            result["free"] = decode_freely(folder, test)
        part = folder.with_name(f"{folder.name}.part")
        part.write_text(json.dumps(result))
        part.replace(folder.with_name(f"{folder.name}.json"))


def decode_freely(folder: Path, gold: list[chaintag.Sentence]) -> Result:
    """Each token's best tag by itself: the score, and how many sentences are then illegal."""
    stored = read_model_folder(folder)
    training = stored.layers[0].tagset.for_training()
    (emissions,), _ = open_backend(stored).scores(gold, 1)
    best = (training.tags[tag] for tag in emissions.argmax(1))
    predicted = [list(islice(best, len(sentence.tokens))) for sentence in gold]
    scores = chaintag.score(gold, predicted)
    return {
        "test": scores.as_json(),
        "illegal": sum(not training.is_legal(tags) for tags in predicted),
    }


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--vectors", help="100-wide GloVe")
    parser.add_argument("--epochs", type=int, help="default: the recipe's")
    parser.add_argument("--runs", type=Path, default=Path("runs"), help="default: %(default)s")
    parser.add_argument("--jobs", type=int, default=1, help="trainings at once, a thread each")
    parser.add_argument("--only", nargs="*", help="run just these, and print what there is")


def run_all(experiments: Mapping[str, Experiment], args: argparse.Namespace) -> dict[str, Result]:
    """Runs what has no results yet. A training that was stopped goes on from its last epoch."""
    files = {name: args.runs / f"{name}.json" for name in experiments}
    wanted = [
        name
        for name in (experiments if args.only is None else args.only)
        if not files[name].exists()
    ]
    with ProcessPoolExecutor(args.jobs, get_context("spawn")) as pool:
        for job in [
            pool.submit(experiments[name].run, args.runs / name, args.epochs) for name in wanted
        ]:
            job.result()
    return {name: json.loads(file.read_text()) for name, file in files.items() if file.exists()}


def print_table(header: list[str], rows: list[list[str]]) -> None:
    for row in header, ["---"] * len(header), *rows:
        print("|", " | ".join(row), "|")
    print()
