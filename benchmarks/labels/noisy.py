"""What a model learns from labels of which a fifth are missed and a tenth are wrong.

The faults stand in for those of a language model behind `chaintag label`. They fall at random, and
a real model's follow its habits, so this says nothing about any one of those.
"""

import argparse
import random
import time
from collections.abc import Sequence

import chaintag
from benchmarks.labels.study import spans_of, with_spans
from chaintag import Sentence

MISSED, WRONG = 0.2, 0.1
RUNS = ("clean", "noisy", "noisy-short", "noisy-unknown")


def with_faults(sentence: Sentence, chance: random.Random) -> Sentence:
    """A wrong entity takes in the next or the last word, or moves to any other word."""
    spans = []
    free = [at for at, tag in enumerate(sentence.tags) if tag == "O"]
    for start, end, kind in spans_of(sentence):
        fault = chance.random()
        if fault < MISSED:
            continue
        if fault < MISSED + WRONG and free:
            beside = [at for at in (start - 1, end) if at in free]
            is_longer = beside and chance.random() < 0.5
            free.remove(at := chance.choice(beside if is_longer else free))
            start, end = (min(start, at), max(end, at + 1)) if is_longer else (at, at + 1)
        spans.append((start, end, kind))
    return with_spans(sentence, sorted(spans))


def settings_of(run: str, labels: Sequence[Sentence]) -> dict[str, object]:
    tags = [tag for sentence in labels for tag in sentence.tags]
    ratio = (1 - tags.count("O") / len(tags)) / (1 - MISSED)
    return {
        "noisy-short": {"epochs": 5},
        "noisy-unknown": {"unknown_o": True, "entity_ratio": ratio, "ratio_margin": ratio / 10},
    }.get(run, {})


def report(name: str, scores) -> None:
    print(f"{name:34} P {scores.precision:.2%}  R {scores.recall:.2%}  F1 {scores.f1:.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for part in ("train", "dev", "test"):
        parser.add_argument(part)
    parser.add_argument("--from", dest="source", default="en")
    parser.add_argument("--sentences", type=int, default=2000)
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=RUNS)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    chance = random.Random(args.seed)
    clean = chance.sample(list(chaintag.read(args.train)), args.sentences)
    noisy = [with_faults(sentence, chance) for sentence in clean]
    report("the noisy labels", chaintag.score(clean, noisy))
    parts = {"dev": chaintag.read(args.dev), "test": chaintag.read(args.test)}
    for run in args.runs:
        labels, start = clean if run == "clean" else noisy, time.process_time()
        # No dev set is given: someone who has only a description has none.
        tagger = chaintag.train(
            labels,
            from_model=args.source,
            replace_types=True,
            settings=settings_of(run, labels),
            seed=args.seed,
            threads=1,
            quiet=True,
        )
        for part, gold in parts.items():
            report(f"{run}, {part}", chaintag.score(gold, tagger.tag(gold)))
            report(
                f"{run}, {part}, f1 decoder", chaintag.score(gold, tagger.tag(gold, decode="f1"))
            )
        print(f"{run}: {time.process_time() - start:.0f} s of processor time", flush=True)


if __name__ == "__main__":
    main()
