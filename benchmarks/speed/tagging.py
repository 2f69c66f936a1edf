"""Tagging speed, start-up and memory, beside spaCy and python-crfsuite.

A timed pass covers the dev and test sets once, without repeated sentences, and reads the tags.
Each of chaintag's passes runs in a new process, so its caches are cold. spaCy's may be warm.
"""

import argparse
import gc
import json
import subprocess
import sys
import time
from collections.abc import Callable, Mapping
from statistics import median

import spacy
from spacy.tokens import Doc

import chaintag
from benchmarks.peers.crfsuite import CRFSuite
from benchmarks.timing import seconds_per_call
from chaintag.kernels import machine

# A function that makes one pass, and returns its seconds.
Pass = Callable[[], float]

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


def cold_pass(interpreter: str, model: str, name: str, inputs: object, threads: int = 1) -> Pass:
    command = [interpreter, "-m", "benchmarks.speed.cold_pass", model, name, str(threads)]
    return lambda: float(subprocess.check_output(command, input=json.dumps(inputs), text=True))


def timed(call: Callable[[], object]) -> Pass:
    def run() -> float:
        began = time.perf_counter()
        call()
        return time.perf_counter() - began

    return run


def in_turns(passes: Mapping[str, Pass], rounds: int) -> dict[str, float]:
    """Each pass's median time."""
    timings = [{name: run() for name, run in passes.items()} for _ in range(rounds)]
    return {name: median(timing[name] for timing in timings) for name in passes}


def compare_closely(ours: Pass, theirs: Pass, rounds: int, tokens: int) -> None:
    """For a shared machine, whose speed changes from one second to the next."""
    own, peer = zip(*((ours(), theirs()) for _ in range(rounds)), strict=True)
    for name, pick in ("median", median), ("best", min):
        seconds = {"chaintag": pick(own), "python-crfsuite": pick(peer)}
        report(f"the {name} of {rounds} rounds", seconds, tokens)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("files", nargs=3, metavar="FILE", help="train, dev and test")
    parser.add_argument("--spacy", default="en_core_web_lg", help="a pipeline's name or folder")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument(
        "--closely", action="store_true", help="only token lists beside python-crfsuite, by round"
    )
    args = parser.parse_args()

    unique = dict.fromkeys(s.tokens for file in args.files[1:] for s in chaintag.read(file))
    sentences, texts = list(map(list, unique)), list(map(" ".join, unique))
    typical = [words for words in sentences if 15 <= len(words) <= 25]
    tokens = sum(map(len, sentences))
    nlp, crfsuite = spacy.load(args.spacy, exclude=UNUSED), CRFSuite(chaintag.read(args.files[0]))
    test = chaintag.read(args.files[2])
    f1 = chaintag.score(test, crfsuite.tag([s.tokens for s in test])).f1
    print(f"kernels: {machine.native.__name__}; python-crfsuite's test F1: {100 * f1:.2f}")

    # A full collection would walk all three libraries' objects, at the cost of one pass.
    gc.collect()
    gc.freeze()

    def ours(name: str, inputs: object) -> dict[str, Pass]:
        return {"chaintag": cold_pass(sys.executable, args.model, name, inputs)}

    if args.closely:
        pair = *ours("token_lists", sentences).values(), timed(lambda: crfsuite.tag(sentences))
        compare_closely(*pair, args.rounds, tokens)
        return

    def spacy_tags(batch: list[list[str]]) -> object:
        return [doc.ents for doc in nlp.pipe(Doc(nlp.vocab, words) for words in batch)]

    passes = ours("token_lists", sentences) | {
        "chaintag, two threads": cold_pass(sys.executable, args.model, "token_lists", sentences, 2),
        "python-crfsuite": timed(lambda: crfsuite.tag(sentences)),
        "spaCy": timed(lambda: spacy_tags(sentences)),
    }
    report("from token lists", in_turns(passes, args.rounds), tokens)

    def crfsuite_from_text() -> None:
        for text in texts:
            tags = crfsuite.tag([[token.text for token in nlp.tokenizer(text)]])[0]
            [crfsuite.tagger.marginal(tag, place) for place, tag in enumerate(tags)]

    passes = ours("raw_texts", texts) | {
        "python-crfsuite": timed(crfsuite_from_text),
        "spaCy, no confidences": timed(lambda: [doc.ents for doc in nlp.pipe(texts)]),
    }
    report("from raw text, with confidences", in_turns(passes, args.rounds), tokens)

    passes = ours("one_by_one", typical) | {
        "python-crfsuite": timed(lambda: [crfsuite.tag([words]) for words in typical]),
        "spaCy": timed(lambda: [spacy_tags([words]) for words in typical]),
    }
    seconds = {name: total / len(typical) for name, total in in_turns(passes, args.rounds).items()}
    report("one sentence of about 20 tokens", seconds)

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
