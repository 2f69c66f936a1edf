"""What the benchmarks of imperfect labels share: a corpus, and resumable trainings on it."""

import argparse
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import chaintag
from benchmarks.experiments import BASIC
from chaintag import Sentence
from chaintag.data.tagset import Span, TagSet


class Study:
    def __init__(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("files", nargs=3, metavar="FILE", help="train, dev and test")
        parser.add_argument("--vectors")
        parser.add_argument("--epochs", type=int, help="default: the recipe's")
        parser.add_argument("--runs", type=Path, default=Path("runs"), help="default: %(default)s")
        self.args = parser.parse_args()
        self.train, self.dev, self.test = map(chaintag.read, self.args.files)

    def fit(self, name: str, sentences: Sequence[Sentence], **options) -> chaintag.Tagger:
        """On one thread. A model that is already there is only loaded."""
        vectors = None if "from_model" in options else self.args.vectors
        defaults = {"dev": self.dev, "vectors": vectors, "threads": 1, "quiet": True}
        options["epochs"] = self.args.epochs or options.get("epochs")
        options["settings"] = BASIC | options.get("settings", {})
        return chaintag.train(
            sentences, out=self.args.runs / name, resume=True, **defaults | options
        )

    def report(self, name: str, tagger: chaintag.Tagger) -> None:
        dev, test = (chaintag.score(gold, tagger.tag(gold)) for gold in (self.dev, self.test))
        print(
            f"{name}: dev F1 {100 * dev.f1:.2f}; test precision {100 * test.precision:.2f}, "
            f"recall {100 * test.recall:.2f}, F1 {100 * test.f1:.2f}",
            flush=True,
        )


def spans_of(sentence: Sentence) -> list[Span]:
    return [(entity.start, entity.end, entity.type) for entity in sentence.entities]


def with_spans(sentence: Sentence, spans: Iterable[Span]) -> Sentence:
    tags = TagSet((), sentence.scheme).encode(spans, len(sentence.tokens))
    return replace(sentence, tags=tuple(tags))
