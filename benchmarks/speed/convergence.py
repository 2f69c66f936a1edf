"""How soon the fast recipe reaches a dev F1, beside the paper's recipe in plain PyTorch.

Both clocks cover the epochs and their dev scores, and leave out the reading of files. It also gives
the plain model's speed with each of the two CRF layers.
"""

import argparse
import time
from itertools import accumulate

import torch
import torchcrf

import chaintag
from benchmarks.peers.plain import PlainTagger, batches
from benchmarks.timing import seconds_per_call
from chaintag.crf import CRF
from chaintag.data.text.vectors import read_vectors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("dev")
    parser.add_argument("--vectors", required=True)
    parser.add_argument("--f1", type=float, default=0.93)
    parser.add_argument("--out", help="keep the fast model here")
    args = parser.parse_args()
    train, dev, vectors = (
        chaintag.read(args.train),
        chaintag.read(args.dev),
        read_vectors(args.vectors),
    )
    torch.manual_seed(0)

    models = {"pytorch-crf": torchcrf.CRF, "chaintag": CRF}
    models = {name: PlainTagger(train, dev, vectors, crf) for name, crf in models.items()}
    for task, groups in ("learn", batches(train, 10, 0)[:30]), ("tag", batches(dev, 100, 0)[:8]):
        calls = {
            name: getattr(model.train(task == "learn"), task) for name, model in models.items()
        }
        seconds = seconds_per_call(
            {name: lambda c=c, g=groups: list(map(c, g)) for name, c in calls.items()}, 3
        )
        tokens = sum(len(s.tokens) for group in groups for s in group)
        print(
            f"plain model, {task}:",
            *(f"{tokens / s:,.0f} tokens/s with {name};" for name, s in seconds.items()),
        )

    fast = chaintag.train(
        train, dev=dev, vectors=args.vectors, out=args.out, quiet=True
    ).model.training.epochs
    clock = list(accumulate(epoch.seconds for epoch in fast))
    first = next(i for i, epoch in enumerate(fast) if epoch.dev >= args.f1)
    print(
        f"fast: {100 * fast[first].dev:.2f} after epoch {first + 1}, {clock[first]:.1f} s",
        flush=True,
    )

    plain, began = PlainTagger(train, dev, vectors, torchcrf.CRF), time.perf_counter()
    for number, f1 in enumerate(plain.epochs(train, dev), 1):
        taken = time.perf_counter() - began
        print(f"plain: {100 * f1:.2f} after epoch {number}, {taken:.1f} s", flush=True)
        if f1 >= args.f1:
            print(f"fast reaches {100 * args.f1:g} F1 {taken / clock[first]:.1f} times sooner")
            return


if __name__ == "__main__":
    main()
