"""A model of four layers beside UDPipe 1, on a treebank's gold tokens.

    python benchmarks/treebank.py TRAIN DEV TEST --work FOLDER [--alone] [--only scores|speed]

Models that are not yet in the folder are trained there. With --alone, each layer also gets a model
of its own. Scores follow the CoNLL 2018 script, except that FEATS counts every feature. Each timed
pass is on one thread, with a cold cache and no sentence twice, from lists of strings to the
strings of all the layers.
"""

import argparse
from functools import partial
from pathlib import Path
from statistics import median

from timing import seconds_once
from udpipe import LAYERS, UDPipe

import chaintag

Sentences = list[list[str]]


def model(args: argparse.Namespace, column: str) -> Path:
    folder = args.work / column.replace(",", "-")
    if not (folder / "model.json").exists():
        chaintag.train(args.train, dev=args.dev, column=column, out=folder, threads=1, resume=True)
    return folder


def show_scores(args: argparse.Namespace, peer: UDPipe, file: str) -> None:
    gold = chaintag.read(file, column=list(LAYERS))
    theirs = peer.tag([sentence.tokens for sentence in gold])
    ours = chaintag.load(model(args, ",".join(LAYERS)), threads=1).tag(gold)
    print(f"{file}\n{'layer':8}{'UDPipe':>8}{'ours':>8}{'alone':>8}")
    for name in LAYERS:
        rivals = [
            [layers[name] for layers in theirs],
            [record.layers[name].tags for record in ours],
        ]
        if args.alone:
            rivals.append([r.tags for r in chaintag.load(model(args, name), threads=1).tag(gold)])
        accuracies = [accuracy(gold, tags, name) for tags in rivals]
        print(f"{name:8}" + "".join(f"{100 * value:8.2f}" for value in accuracies))


def accuracy(gold: list[chaintag.Sentence], predicted: Sentences, name: str) -> float:
    """A lemma that the treebank does not give is always right."""
    rights = [
        tag == truth or (name, truth) == ("lemma", "_")
        for sentence, tags in zip(gold, predicted, strict=True)
        for truth, tag in zip(sentence.layers[name], tags, strict=True)
    ]
    return sum(rights) / len(rights)


def our_pass(folder: Path, layers: list[str] | None, sentences: Sentences) -> float:
    tagger = chaintag.load(folder, threads=1, layers=layers)
    return seconds_once(lambda: [(record.tags, record.layers) for record in tagger.tag(sentences)])


def peers_pass(peer: UDPipe, sentences: Sentences) -> float:
    return seconds_once(partial(peer.tag, sentences))


def show_speed(args: argparse.Namespace, peer: UDPipe) -> None:
    corpus = [sentence for file in (args.dev, args.test) for sentence in chaintag.read(file)]
    sentences = [list(tokens) for tokens in dict.fromkeys(s.tokens for s in corpus)]
    folder = model(args, ",".join(LAYERS))
    one = (model(args, "upos"), None) if args.alone else (folder, ["upos"])
    rivals = {
        "UDPipe": partial(peers_pass, peer),
        "four layers": partial(our_pass, folder, None),
        "UPOS alone": partial(our_pass, *one),
    }
    rounds = [{name: run(sentences) for name, run in rivals.items()} for _ in range(3)]
    times = {name: median(each[name] for each in rounds) for name in rivals}
    for name, taken in times.items():
        speed = sum(map(len, sentences)) / taken
        print(f"{name:12}{speed:10,.0f} tokens/s{times['UDPipe'] / taken:7.1f} times UDPipe")
    print(f"four layers take {times['four layers'] / times['UPOS alone']:.2f} times as long as one")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "dev", "test"):
        parser.add_argument(name)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--only", choices=("scores", "speed"))
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    peer = UDPipe(args.work / "model.udpipe", args.train, args.dev)
    if args.only != "speed":
        for file in (args.dev, args.test):
            show_scores(args, peer, file)
    if args.only != "scores":
        show_speed(args, peer)


if __name__ == "__main__":
    main()
