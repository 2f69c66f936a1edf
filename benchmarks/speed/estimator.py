"""chaintag.sklearn.CRF beside sklearn-crfsuite, on the same feature dicts.

Each fits in a child process, whose peak memory is taken over what the dicts already used.
"""

import argparse
import pickle
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import sklearn_crfsuite

import chaintag
import chaintag.sklearn
from benchmarks.peers.crfsuite import features
from benchmarks.timing import seconds_per_call

RIVALS = {"chaintag": chaintag.sklearn.CRF, "sklearn-crfsuite": sklearn_crfsuite.CRF}
DATA: dict[str, list] = {}  # forked children inherit it


def fit(name: str) -> tuple[bytes, float, float]:
    before, began = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.perf_counter()
    crf = RIVALS[name](c1=0.1, c2=0.1, max_iterations=100, all_possible_transitions=True)
    crf.fit(DATA["X"], DATA["y"])
    seconds, peak = time.perf_counter() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return pickle.dumps(crf), seconds, (peak - before) / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--converge", action="store_true", help="also compare the optima")
    args = parser.parse_args()
    train, test = chaintag.read(args.train), chaintag.read(args.test)
    DATA.update(X=[features(s.tokens) for s in train], y=[list(s.tags) for s in train])
    held = [features(s.tokens) for s in test]

    fitted, seconds = {}, {}
    for name in RIVALS:
        with ProcessPoolExecutor(1, get_context("fork")) as child:
            pickled, seconds[name], megabytes = child.submit(fit, name).result()
        fitted[name] = pickle.loads(pickled)
        f1 = chaintag.score(test, list(fitted[name].predict(held))).f1
        print(f"{name}: fit in {seconds[name]:.1f} s and {megabytes:.0f} MB, F1 {100 * f1:.2f}")
    print(f"fit is {seconds['sklearn-crfsuite'] / seconds['chaintag']:.1f} times as fast")
    calls = {name: lambda crf=crf: crf.predict(held) for name, crf in fitted.items()}
    ours, theirs = (1000 * seconds for seconds in seconds_per_call(calls, 5).values())
    print(f"predict: {ours:.0f} ms against {theirs:.0f}, {theirs / ours:.1f} times", flush=True)
    short = [features(s.tokens[:5]) for s in test[:500]]
    calls = {name: lambda c=c: list(map(c.predict_single, short)) for name, c in fitted.items()}
    ours, theirs = (1e6 * seconds / len(short) for seconds in seconds_per_call(calls, 5).values())
    print(
        f"predict_single, 5 tokens: {ours:.1f} µs against {theirs:.1f}, {theirs / ours:.1f} times"
    )
    if args.converge:
        compare_optima(held)


def compare_optima(held: list) -> None:
    converged = [rival(c2=1.0).fit(DATA["X"], DATA["y"]) for rival in RIVALS.values()]
    losses = [crf.training_log_.last_iteration["loss"] for crf in converged]
    tags = converged[0].classes_
    marginals = [
        np.array([[token[t] for t in tags] for row in crf.predict_marginals(held) for token in row])
        for crf in converged
    ]
    print(
        f"converged with c2 = 1: objectives {losses[0]:.2f} and {losses[1]:.2f}, "
        f"{abs(losses[0] / losses[1] - 1):.4%} apart; "
        f"marginals at most {np.abs(marginals[0] - marginals[1]).max():.4f} apart"
    )


if __name__ == "__main__":
    main()
