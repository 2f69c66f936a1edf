"""The accuracy of a model of four layers beside UDPipe 1, on a treebank's gold tokens.

    python -m benchmarks.accuracy.treebank TRAIN DEV TEST --work FOLDER [--alone]

Models that are not yet in the folder are trained there. With --alone, each layer also gets a model
of its own. Scores follow the CoNLL 2018 script, except that FEATS counts every feature.
"""

import argparse
from pathlib import Path

import chaintag
from benchmarks.peers.udpipe import LAYERS, UDPipe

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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("train", "dev", "test"):
        parser.add_argument(name)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--alone", action="store_true")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    peer = UDPipe(args.work / "model.udpipe", args.train, args.dev)
    for file in (args.dev, args.test):
        show_scores(args, peer, file)


if __name__ == "__main__":
    main()
