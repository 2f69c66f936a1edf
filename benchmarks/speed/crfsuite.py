"""chaintag.crfsuite beside python-crfsuite: a whole training, and one short sequence a call.

Both tag with the model that python-crfsuite trained, and then with usaddress's.
"""

import argparse
import tempfile
import time
from functools import partial

import pycrfsuite
import usaddress

import chaintag
import chaintag.crfsuite
from benchmarks.peers.crfsuite import features
from benchmarks.timing import seconds_per_call

RIVALS = {"chaintag": chaintag.crfsuite, "python-crfsuite": pycrfsuite}
PARAMETERS = {"c1": 0.1, "c2": 0.1, "max_iterations": 100, "feature.possible_transitions": True}
ADDRESS = "5757 South Woodlawn Avenue, Chicago, IL 60637"


def seconds_to_train(library, X, y, path: str) -> float:
    """From the feature dicts to the model file."""
    began, trainer = time.perf_counter(), library.Trainer(params=PARAMETERS, verbose=False)
    for xseq, yseq in zip(X, y, strict=True):
        trainer.append(xseq, yseq)
    trainer.train(path)
    return time.perf_counter() - began


def opened(library, path: str):
    (tagger := library.Tagger()).open(path)
    return tagger


def tag(tagger, X) -> list[list[str]]:
    return [tagger.tag(xseq) for xseq in X]


def tag_with_marginals(tagger, X) -> list[list[float]]:
    return [[tagger.marginal(y, t) for t, y in enumerate(tagger.tag(xseq))] for xseq in X]


def compare_calls(title: str, path: str, X: list) -> None:
    times = []
    for task, prepared in (tag, False), (tag, True), (tag_with_marginals, False):
        calls = {
            name: partial(task, opened(x, path), list(map(x.ItemSequence, X)) if prepared else X)
            for name, x in RIVALS.items()
        }
        ours, theirs = (1e6 * seconds / len(X) for seconds in seconds_per_call(calls, 5).values())
        times.append(f"{ours:.1f} against {theirs:.1f}, {theirs / ours:.1f} times")
    print(f"{title}, in µs: dicts {times[0]}; ItemSequence {times[1]}; marginals {times[2]}")


def compare_answers(title: str, path: str, X: list) -> None:
    ours, theirs = (opened(library, path) for library in RIVALS.values())
    differing, gap, labels = 0, 0.0, ours.labels()
    for xseq in X:
        differing += ours.tag(xseq) != theirs.tag(xseq)
        cells = ((label, t) for label in labels for t in range(len(xseq)))
        gap = max(gap, *(abs(ours.marginal(*cell) - theirs.marginal(*cell)) for cell in cells))
    print(f"{title}: {differing} of {len(X)} sequences differ; marginals at most {gap:.0e} apart")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    args = parser.parse_args()
    train, test = chaintag.read(args.train), chaintag.read(args.test)
    X, y = [features(s.tokens) for s in train], [list(s.tags) for s in train]
    held, seconds = [features(s.tokens) for s in test], {}
    with tempfile.TemporaryDirectory() as folder:
        for name, library in RIVALS.items():
            seconds[name] = seconds_to_train(library, X, y, path := f"{folder}/{name}")
            f1 = chaintag.score(test, tag(opened(library, path), held)).f1
            print(f"{name}: trained in {seconds[name]:.2f} s, F1 {100 * f1:.2f}")
            compare_answers("that model in both taggers", path, held)
        print(f"training is {seconds['python-crfsuite'] / seconds['chaintag']:.1f} times as fast")
        for length in 1, 5, 15:
            short = [features(s.tokens[:length]) for s in test if len(s.tokens) >= length][:500]
            compare_calls(f"{length} tokens", path, short)
    address = [usaddress.tokens2features(usaddress.tokenize(ADDRESS))]
    compare_answers("usaddress", usaddress.MODEL_PATH, address)
    compare_calls("an address", usaddress.MODEL_PATH, address)


if __name__ == "__main__":
    main()
