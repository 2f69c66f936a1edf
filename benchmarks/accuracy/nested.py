"""A model of nested entities beside a flat one, on a corpus with a column for each level.

    python -m benchmarks.accuracy.nested TRAIN DEV TEST --work FOLDER [--levels 2,3]

Models that are not yet in the folder are trained there. With --levels, those columns are also
learnt as separate layers: a CRF over the whole sentence for each, blind to the others.
"""

import argparse
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import chaintag
from benchmarks.timing import seconds_once
from chaintag.data.annotation import levels_of

Spans = set[tuple[int, int, str]]


def model(args: argparse.Namespace, name: str, **reading: object) -> Path:
    folder = args.work / name
    if not (folder / "model.json").exists():
        options = {"vectors": args.vectors, "epochs": args.epochs, "threads": 1, "resume": True}
        chaintag.train(args.train, dev=args.dev, out=folder, **options, **reading)
    return folder


def spans_of(entities: Iterable[chaintag.Entity]) -> list[tuple[int, int, str]]:
    return [(entity.start, entity.end, entity.type) for entity in entities]


def outer_and_inner(record: chaintag.Sentence | chaintag.Tagged) -> tuple[Spans, Spans]:
    """A record's outermost entities, and its others. Separate layers count as levels."""
    if isinstance(record, chaintag.Tagged) and record.layers:
        levels = [spans_of(layer.entities) for layer in record.layers.values()]
    else:
        levels = levels_of(spans_of(record.entities)) or [[]]
    return set(levels[0]), {span for level in levels[1:] for span in level}


def f1(pairs: Sequence[tuple[Spans, Spans]]) -> float:
    right = sum(len(gold & found) for gold, found in pairs)
    return 200 * right / (sum(len(gold) + len(found) for gold, found in pairs) or 1)


def show_scores(models: dict[str, Path], file: str) -> None:
    sentences = chaintag.read(file, nested=True)
    gold = list(map(outer_and_inner, sentences))
    print(f"{file}\n{'F1':10}{'all':>8}{'outer':>8}{'inner':>8}")
    for name, folder in models.items():
        found = map(outer_and_inner, chaintag.load(folder, threads=1).tag(sentences))
        pairs = list(zip(gold, found, strict=True))
        scores = [f1([(g[0] | g[1], p[0] | p[1]) for g, p in pairs])]
        scores += [f1([(g[level], p[level]) for g, p in pairs]) for level in (0, 1)]
        print(f"{name:10}" + "".join(f"{score:8.2f}" for score in scores), flush=True)


def cold_pass(folder: Path, sentences: list[list[str]]) -> float:
    return seconds_once(partial(chaintag.load(folder, threads=1).tag, sentences))


def show_speed(models: dict[str, Path], file: str) -> None:
    sentences = [list(tokens) for tokens in dict.fromkeys(s.tokens for s in chaintag.read(file))]
    rounds = [{name: cold_pass(models[name], sentences) for name in models} for _ in range(3)]
    times = {name: median(each[name] for each in rounds) for name in models}
    for name, taken in times.items():
        speed = sum(map(len, sentences)) / taken
        print(f"{name:10}{speed:10,.0f} tokens/s, {times['flat'] / taken:.2f} of the flat model's")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "dev", "test"):
        parser.add_argument(name)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--vectors")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--levels", metavar="COLUMNS")
    parser.add_argument("--only", choices=("scores", "speed"))
    args = parser.parse_args()
    models = {"nested": model(args, "nested", nested=True), "flat": model(args, "flat")}
    if args.levels:
        models["separate"] = model(args, "separate", column=args.levels)
    if args.only != "speed":
        for file in (args.dev, args.test):
            show_scores(models, file)
    if args.only != "scores":
        show_speed(models, args.test)


if __name__ == "__main__":
    main()
