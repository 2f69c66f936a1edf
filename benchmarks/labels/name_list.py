"""What a list of names teaches: alone, through `train --patterns`, and with a few labels.

TRAIN is given as raw text, a sentence on each line. A seed also draws the sentences that keep their
labels. Only the list's types are scored, and no dev set is used.
"""

import argparse
import random
import time
from statistics import mean

import chaintag
from chaintag.runtime.patterns.matching import open_matcher
from chaintag.training.workflows.name_list.reading import matches_in


def read(path: str, types: set[str]) -> list[chaintag.Sentence]:
    """The corpus with the list's types alone, in the list's letter case."""
    spelt = {kind.lower(): kind for kind in types}
    own = {entity.type for sentence in chaintag.read(path) for entity in sentence.entities}
    return chaintag.read(path, map_types={kind: spelt.get(kind.lower()) for kind in own})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs=2, metavar="FILE", help="train and test")
    parser.add_argument("--patterns", required=True)
    parser.add_argument("--model", default="en")
    parser.add_argument("--sentences", type=int, default=100, help="0 for no labels at all")
    parser.add_argument("--seeds", type=int, default=3)
    args = parser.parse_args()
    matcher = open_matcher(args.patterns)
    train, test = (read(path, matcher.types) for path in args.files)
    matched = [set(matches_in(sentence.tokens, matcher)) for sentence in test]
    gold = [{(e.start, e.end, e.type) for e in sentence.entities} for sentence in test]
    right = sum(len(ours & theirs) for ours, theirs in zip(matched, gold, strict=True))
    print(f"the list alone: F1 {200 * right / sum(map(len, matched + gold)):.2f}", flush=True)
    runs = {"the list and the text": (args.patterns, 0)}
    if args.sentences:
        runs[f"those and {args.sentences} labelled sentences"] = args.patterns, args.sentences
        runs[f"{args.sentences} labelled sentences alone"] = None, args.sentences
    start = {"from_model": args.model, "replace_types": True, "threads": 1, "quiet": True}
    for name, (patterns, count) in runs.items():
        scores, began = [], time.process_time()
        for seed in range(args.seeds):
            places = set(random.Random(seed).sample(range(len(train)), count))
            labelled = [train[place] for place in sorted(places)]
            text = [" ".join(s.tokens) for place, s in enumerate(train) if place not in places]
            data = labelled + text if patterns else labelled
            tagger = chaintag.train(data, patterns=patterns, seed=seed, **start)
            scores.append(chaintag.score(test, tagger.tag(test)))
        precision, recall, f1 = (
            100 * mean(getattr(score, key) for score in scores)
            for key in ("precision", "recall", "f1")
        )
        each = ", ".join(f"{100 * score.f1:.2f}" for score in scores)
        print(
            f"{name}: precision {precision:.2f}, recall {recall:.2f}, F1 {f1:.2f} ({each}); "
            f"{(time.process_time() - began) / args.seeds:.0f} s of CPU each",
            flush=True,
        )


if __name__ == "__main__":
    main()
