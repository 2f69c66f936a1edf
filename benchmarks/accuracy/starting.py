"""Three starts for a small English corpus: a file of vectors, `--vectors en` and `--from en`.

    python -m benchmarks.accuracy.starting TRAIN DEV TEST --vectors GLOVE [--sentences N]

A seed draws the sentences as well. The dev set chooses the epoch.
"""

import argparse
import random
from statistics import mean

import chaintag


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=3, metavar="FILE", help="train, dev and test")
    parser.add_argument("--vectors", required=True)
    parser.add_argument("--model", default="en")
    parser.add_argument("--sentences", type=int, help="default: all")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    train, dev, test = map(chaintag.read, args.files)
    starts = {
        "the file": {"vectors": args.vectors},
        "--vectors en": {"vectors": args.model},
        "--from en --replace-types": {"from_model": args.model, "replace_types": True},
    }
    for name, start in starts.items():
        scores = []
        for seed in range(args.seeds):
            places = random.Random(seed).sample(range(len(train)), args.sentences or len(train))
            sentences = [train[place] for place in sorted(places)]
            tagger = chaintag.train(sentences, dev=dev, seed=seed, threads=1, quiet=True, **start)
            scores.append([100 * chaintag.score(gold, tagger.tag(gold)).f1 for gold in (dev, test)])
        on_dev, on_test = zip(*scores, strict=True)
        each = ", ".join(f"{score:.2f}" for score in on_test)
        print(
            f"{name}: dev F1 {mean(on_dev):.2f}, test F1 {mean(on_test):.2f} ({each})", flush=True
        )


if __name__ == "__main__":
    main()
