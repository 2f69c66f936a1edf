"""Times each command and each Python call once, on a small input and on a large one.

    python -m benchmarks.speed.survey COLUMNS CONLLU TEXT

COLUMNS has entities, with a token on each row. CONLLU is an English treebank, and TEXT has a
paragraph on each line. Each should have some hundred thousand tokens, and its first 200 lines or so
are the small input. Everything has one thread, and each training is one epoch. A command's time is
of its whole process. The last column is the time that each further token takes.
"""

import argparse
import subprocess
import sys
import warnings
from collections import deque
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import chaintag
from benchmarks.timing import seconds_once
from chaintag.data.read.source import Source

# Each is run in a folder of its own, and is counted by the tokens of the first file that it names.
COMMANDS = [
    "inspect columns.txt",
    "inspect treebank.conllu",
    "convert columns.txt columns.jsonl",
    "convert treebank.conllu layers.jsonl --column upos,feats,lemma",
    "split columns.txt --out parts",
    "score columns.txt columns.txt",
    "train columns.txt --out model --epochs 1",
    "audit columns.txt --epochs 1",
    "distill en text.txt --out student --epochs 1",
    "evaluate model columns.txt",
    "evaluate en treebank.conllu",
    "tag model columns.txt",
    "tag en treebank.conllu",
    "tag en text.txt",
    "tag en text.txt --to conll",
    "tag en text.txt --to conllu",
    "tag en text.txt --to csv",
    "tag en text.txt --types PERSON,EMAIL",
    "tag en text.txt --to redacted --key key.json -o redacted.txt",
    "restore redacted.txt --key key.json",
    "select en text.txt -n 100",
    "compact model small",
]
_WITHOUT_THREADS = ("inspect", "convert", "split", "score", "restore", "compact")

Timings = dict[str, tuple[float, int]]  # seconds and tokens


def copy(path: str, to: Path, *, small: bool) -> None:
    """A small copy ends with the first blank line after line 200, or else has 10 lines."""
    with Source(path) as source:
        lines = list(source.lines())
    blanks = (number for number, line in enumerate(lines[:2000]) if not line.strip())
    end = next((number for number in blanks if number > 200), 10) if small else None
    to.write_text("".join(lines[:end]), encoding="utf-8")


def time_commands(folder: Path, tokens: dict[str, int]) -> Timings:
    timings = {}
    for command in COMMANDS:
        words = command.split()
        words += [] if words[0] in _WITHOUT_THREADS else ["--threads", "1"]
        run = partial(subprocess.run, cwd=folder, check=True, capture_output=True)
        seconds = seconds_once(partial(run, [sys.executable, "-m", "chaintag", *words]))
        timings[command] = seconds, next((tokens[word] for word in words if word in tokens), 0)
    return timings


def time_calls(folder: Path, tokens: dict[str, int]) -> Timings:
    columns, treebank = folder / "columns.txt", folder / "treebank.conllu"
    gold, lines = chaintag.read(columns), (folder / "text.txt").read_text("utf-8").splitlines()
    words = [list(sentence.tokens) for sentence in gold]
    key: dict[str, str] = {}
    redacted = "\n".join(chaintag.load("en").redact(lines, key=key))
    predicted = [record.tags for record in chaintag.load(folder / "model").tag(words)]
    # Each gets a fresh tagger of this model, whose caches are cold.
    calls: list[tuple[str, str, str, Callable[[chaintag.Tagger], object]]] = [
        ("load('en')", "", "en", lambda _: chaintag.load("en")),
        ("read(columns)", columns.name, "en", lambda _: chaintag.read(columns)),
        ("read(treebank)", treebank.name, "en", lambda _: chaintag.read(treebank)),
        ("en.tag(lines)", "text.txt", "en", lambda en: en.tag(lines)),
        ("en.stream(lines)", "text.txt", "en", lambda en: deque(en.stream(lines), 0)),
        ("en.tag(line), each", "text.txt", "en", lambda en: list(map(en.tag, lines))),
        ("en.redact(lines)", "text.txt", "en", lambda en: en.redact(lines)),
        ("restore", "text.txt", "en", lambda _: chaintag.restore(redacted, key)),
        ("tag(words)", columns.name, "model", lambda own: own.tag(words)),
        ("tag_tokens, each", columns.name, "model", lambda own: list(map(own.tag_tokens, words))),
        ("evaluate", columns.name, "model", lambda own: chaintag.evaluate(own, gold)),
        ("score", columns.name, "model", lambda _: chaintag.score(gold, predicted)),
        ("compare", columns.name, "model", lambda _: chaintag.compare(gold, gold, predicted)),
        (
            "interval",
            columns.name,
            "model",
            lambda _: chaintag.confidence_interval(gold, predicted),
        ),
        ("train", columns.name, "model", lambda _: chaintag.train(gold, epochs=1, threads=1)),
    ]
    timings = {}
    for name, file, model, call in calls:
        tagger = chaintag.load(model if model == "en" else folder / model, threads=1)
        timings[name] = seconds_once(partial(call, tagger)), tokens.get(file, 0)
    return timings


def survey(paths: dict[str, str], *, small: bool) -> Timings:
    with TemporaryDirectory() as name, warnings.catch_warnings(action="ignore"):
        folder = Path(name)
        for file, path in paths.items():
            copy(path, folder / file, small=small)
        tokenizer = chaintag.load("en").model.tokenizer
        count = len(tokenizer.split((folder / "text.txt").read_text("utf-8"))[0])
        tokens = {"text.txt": count, "redacted.txt": count}
        for file in "columns.txt", "treebank.conllu":
            tokens[file] = sum(len(sentence.tokens) for sentence in chaintag.read(folder / file))
        return time_commands(folder, tokens) | time_calls(folder, tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("columns", "conllu", "text"):
        parser.add_argument(name)
    args = parser.parse_args()
    paths = {"columns.txt": args.columns, "treebank.conllu": args.conllu, "text.txt": args.text}
    small, large = survey(paths, small=True), survey(paths, small=False)
    print(f"{'':62}{'small, s':>9}{'large, s':>9}{'tokens':>9}{'µs':>7}")
    for name, (seconds, tokens) in large.items():
        least, few = small[name]
        each = f"{1e6 * (seconds - least) / (tokens - few):7.1f}" if tokens else ""
        print(f"{name:62}{least:9.3f}{seconds:9.2f}{tokens:9,}{each}")


if __name__ == "__main__":
    main()
