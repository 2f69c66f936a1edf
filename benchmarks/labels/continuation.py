"""Trains without one type, then goes on with some sentences that have it."""

import argparse
import random

import chaintag
from benchmarks.labels.study import Study, spans_of, with_spans


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--type", default="MISC")
    parser.add_argument("--sentences", type=int, default=1000)
    study = Study(parser)
    kind = study.args.type

    def without(sentences):
        return [with_spans(s, (span for span in spans_of(s) if span[2] != kind)) for s in sentences]

    order = random.Random(0).sample(study.train, len(study.train))
    new, old = order[: study.args.sentences], order[study.args.sentences :]
    taggers = {
        "before": study.fit("without-type", without(old), dev=without(study.dev)),
        "continued": study.fit("continued", new, from_model=study.args.runs / "without-type"),
        "the new sentences alone": study.fit("new-alone", new),
    }
    for name, tagger in taggers.items():
        for part, gold in ("dev", study.dev), ("test", study.test):
            types = chaintag.score(gold, tagger.tag(gold)).types
            others = [row for name, row in types.items() if name != kind]
            f1 = 2 * sum(r.correct for r in others) / sum(r.support + r.predicted for r in others)
            print(
                f"{name}, {part}: {kind} F1 {100 * types[kind].f1:.2f}, the others {100 * f1:.2f}"
            )


if __name__ == "__main__":
    main()
