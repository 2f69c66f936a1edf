"""Times `chaintag.scoring.score` against seqeval's report, and checks that they agree.

python -m benchmarks.speed.scoring CORPUS

The predictions are the corpus's own tags, with one in thirty replaced at random.
"""

import argparse
import random
from math import isclose
from timeit import repeat

from seqeval.metrics import classification_report

from chaintag.data.read.reading import read
from chaintag.scoring import score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", help="a file of span tags, such as CoNLL-2003's test set")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()

    gold = [list(sentence.tags) for sentence in read(args.corpus)]
    names, chance = sorted({tag for tags in gold for tag in tags}), random.Random(0)
    predicted = [[chance.choice(names) if chance.random() < 1 / 30 else t for t in s] for s in gold]

    def ours() -> float:
        return score(gold, predicted).f1

    def theirs() -> float:
        report = classification_report(gold, predicted, output_dict=True, zero_division=0)
        return report["micro avg"]["f1-score"]

    if not isclose(ours(), theirs()):
        raise SystemExit(f"the scorers disagree: F1 {ours()} and {theirs()}")
    fast, slow = (min(repeat(run, number=1, repeat=args.repeats)) for run in (ours, theirs))
    print(f"{sum(map(len, gold)):,} tokens, F1 {100 * ours():.2f}, best of {args.repeats}")
    print(f"chaintag {1000 * fast:8.1f} ms")
    print(f"seqeval  {1000 * slow:8.1f} ms   {slow / fast:.0f} times as long")


if __name__ == "__main__":
    main()
