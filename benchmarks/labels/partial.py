"""Turns half of the training entities into O, and trains with and without `unknown_o`."""

import argparse
import random

from benchmarks.labels.study import Study, spans_of, with_spans


def main() -> None:
    study = Study(argparse.ArgumentParser(description=__doc__))
    every = [(row, span) for row, sentence in enumerate(study.train) for span in spans_of(sentence)]
    kept = set(random.Random(0).sample(every, len(every) // 2))
    half = [
        with_spans(sentence, (span for span in spans_of(sentence) if (row, span) in kept))
        for row, sentence in enumerate(study.train)
    ]
    study.report("half, unknown_o", study.fit("half-unknown", half, settings={"unknown_o": True}))
    study.report("half, plain", study.fit("half-plain", half))
    study.report("every entity", study.fit("full", study.train))


if __name__ == "__main__":
    main()
