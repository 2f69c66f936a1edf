"""Tagging speed, start-up and memory, beside spaCy and python-crfsuite.

A timed pass covers the dev and test sets once, with repeated sentences left out. A tagger keeps
nothing between calls, so each pass starts cold.
"""

import argparse
import gc
import subprocess
import sys
from itertools import cycle

import spacy
from crfsuite import CRFSuite
from spacy.tokens import Doc
from timing import seconds_per_call

import chaintag

TEXT = "Bayer opened an office in Lisbon."
UNUSED = ["tok2vec", "tagger", "parser", "senter", "attribute_ruler", "lemmatizer"]
START_OURS = f"import sys, chaintag; chaintag.load(sys.argv[1]).tag({TEXT!r})"
START_SPACY = f"""
import sys
sys.modules["torch"] = None  # spaCy imports it if it is installed, as it would not be in deployment
import spacy
spacy.load(sys.argv[1], exclude={UNUSED})({TEXT!r})
"""
NEW_WORDS = """
import collections, itertools, sys, chaintag
tagger = chaintag.load(sys.argv[1])
records = tagger.stream([f"W{i}x{j}" for j in range(20)] for i in itertools.count())
for millions in range(1, 11):
    collections.deque(itertools.islice(records, 50_000), 0)
    status = dict(line.split(":") for line in open("/proc/self/status"))
    print(millions, int(status["VmHWM"].split()[0]) // 1024)
"""


def report(title: str, seconds: dict[str, float], tokens: int | None = None) -> None:
    ours = next(iter(seconds.values()))
    print(f"\n{title}")
    for name, taken in seconds.items():
        figure = f"{tokens / taken:9,.0f} tokens/s" if tokens else f"{1000 * taken:9.3f} ms"
        print(f"  {name:22}{figure}  {taken / ours:6.2f} times our time", flush=True)


def python(code: str, *arguments: str) -> str:
    return subprocess.run(
        [sys.executable, "-c", code, *arguments], check=True, capture_output=True, text=True
    ).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("files", nargs=3, metavar="FILE", help="train, dev and test")
    parser.add_argument("--spacy", default="en_core_web_lg", help="a pipeline's name or folder")
    args = parser.parse_args()

    unique = dict.fromkeys(s.tokens for file in args.files[1:] for s in chaintag.read(file))
    sentences, texts = list(map(list, unique)), list(map(" ".join, unique))
    tokens = sum(map(len, sentences))
    one, two = (chaintag.load(args.model, threads=threads) for threads in (1, 2))
    nlp, crfsuite = spacy.load(args.spacy, exclude=UNUSED), CRFSuite(chaintag.read(args.files[0]))
    test = chaintag.read(args.files[2])
    f1 = chaintag.score(test, crfsuite.tag([s.tokens for s in test])).f1
    print(f"python-crfsuite's test F1: {100 * f1:.2f}")

    # A full collection would walk all three libraries' objects, at the cost of one pass.
    gc.collect()
    gc.freeze()

    def spacy_tags(batch: list[list[str]]) -> object:
        return [doc.ents for doc in nlp.pipe(Doc(nlp.vocab, words) for words in batch)]

    rivals = {"chaintag": one.tag, "spaCy": spacy_tags, "python-crfsuite": crfsuite.tag}
    passes = {
        name: lambda tag=tag: tag(sentences)
        for name, tag in (rivals | {"chaintag, two threads": two.tag}).items()
    }
    report("from token lists", seconds_per_call(passes, 5), tokens)

    def crfsuite_from_text() -> None:
        for text in texts:
            tags = crfsuite.tag([[token.text for token in nlp.tokenizer(text)]])[0]
            [crfsuite.tagger.marginal(tag, place) for place, tag in enumerate(tags)]

    passes = {
        "chaintag": lambda: one.tag(texts),
        "spaCy, no confidences": lambda: [doc.ents for doc in nlp.pipe(texts)],
        "python-crfsuite": crfsuite_from_text,
    }
    report("from raw text, with confidences", seconds_per_call(passes, 1), tokens)

    typical = cycle([words for words in sentences if 15 <= len(words) <= 25])
    calls = {name: lambda tag=tag: tag([next(typical)]) for name, tag in rivals.items()}
    report("one sentence of about 20 tokens", seconds_per_call(calls, 9))

    starts = {
        "chaintag": lambda: python(START_OURS, args.model),
        "spaCy": lambda: python(START_SPACY, args.spacy),
    }
    report("from process start to the first tagged sentence", seconds_per_call(starts, 3))

    if sys.platform == "linux":
        peaks = [line.split() for line in python(NEW_WORDS, args.model).splitlines()]
        print("\npeak memory over ever-new words:", *(f"{mb} MB at {n}M;" for n, mb in peaks[::3]))


if __name__ == "__main__":
    main()
