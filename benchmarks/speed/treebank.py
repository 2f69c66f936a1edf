"""The speed of a model of four layers beside UDPipe 1, on a treebank's gold tokens.

    python -m benchmarks.speed.treebank TRAIN DEV TEST --work FOLDER

Models that are not yet in the folder are trained there, for one epoch. Each timed pass is on one
thread, with a cold cache and no sentence twice, from lists of strings to the strings of all the
layers. The narrow model has all four too, with 96 hidden units and no document context.
"""

import argparse
from functools import partial
from pathlib import Path
from statistics import median

import chaintag
from benchmarks.peers.udpipe import LAYERS, UDPipe
from benchmarks.timing import seconds_once

NARROW = {"hidden_size": 96, "context_size": 0}


def our_pass(folder: Path, layers: list[str] | None, sentences: list[list[str]]) -> float:
    tagger = chaintag.load(folder, threads=1, layers=layers)
    return seconds_once(lambda: [(record.tags, record.layers) for record in tagger.tag(sentences)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "dev", "test"):
        parser.add_argument(name)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    folder, narrow = args.work / "-".join(LAYERS), args.work / "narrow"
    for out, settings in (folder, {}), (narrow, NARROW):
        if not (out / "model.json").exists():
            options = {"column": list(LAYERS), "epochs": 1, "threads": 1, "resume": True}
            chaintag.train(args.train, dev=args.dev, out=out, settings=settings, **options)
    peer = UDPipe(args.work / "model.udpipe", args.train, args.dev, iterations=1)

    corpus = [sentence for file in (args.dev, args.test) for sentence in chaintag.read(file)]
    sentences = [list(tokens) for tokens in dict.fromkeys(s.tokens for s in corpus)]
    rivals = {
        "UDPipe": partial(seconds_once, partial(peer.tag, sentences)),
        "four layers": partial(our_pass, folder, None, sentences),
        "narrow": partial(our_pass, narrow, None, sentences),
        "UPOS alone": partial(our_pass, folder, ["upos"], sentences),
    }
    rounds = [{name: run() for name, run in rivals.items()} for _ in range(args.rounds)]
    times = {name: median(each[name] for each in rounds) for name in rivals}
    for name, taken in times.items():
        speed = sum(map(len, sentences)) / taken
        print(f"{name:12}{speed:10,.0f} tokens/s{times['UDPipe'] / taken:7.1f} times UDPipe")
    print(f"four layers take {times['four layers'] / times['UPOS alone']:.2f} times as long as one")


if __name__ == "__main__":
    main()
