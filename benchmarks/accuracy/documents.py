"""Scores models on whole documents, on each sentence alone, in lower case and in capitals."""

import argparse
import statistics
from collections.abc import Callable
from dataclasses import replace

import chaintag
from chaintag import Sentence


def in_case(change: Callable[[str], str]) -> Callable[[Sentence], Sentence]:
    return lambda sentence: replace(sentence, tokens=tuple(map(change, sentence.tokens)))


FORMS = {
    "whole documents": lambda sentence: sentence,
    "each sentence alone": lambda sentence: sentence.tokens,
    "documents in lower case": in_case(str.lower),
    "documents in capitals": in_case(str.upper),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("test")
    parser.add_argument("models", nargs="+", metavar="model", help="one for each seed")
    args = parser.parse_args()

    test, taggers = chaintag.read(args.test), list(map(chaintag.load, args.models))
    for name, form in FORMS.items():
        inputs = list(map(form, test))
        scores = [100 * chaintag.score(test, tagger.tag(inputs)).f1 for tagger in taggers]
        spread = f" ± {statistics.stdev(scores):.2f}" if len(scores) > 1 else ""
        each = ", ".join(f"{score:.2f}" for score in scores)
        print(f"{name}: F1 {statistics.mean(scores):.2f}{spread} ({each})")


if __name__ == "__main__":
    main()
