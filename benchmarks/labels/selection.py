"""Labels a budget of tokens in rounds of `select`, beside as many tokens picked at random.

Both start from the same random sentences. Only the last model of each sees the dev set.
"""

import argparse
import random
from statistics import fmean

import chaintag
from benchmarks.labels.study import Study
from chaintag.runtime.selection import select


def filled(labelled, candidates, budget):
    """With as many of the candidates, in order, as stay within the budget of tokens."""
    chosen, tokens = list(labelled), sum(len(s.tokens) for s in labelled)
    for sentence in candidates:
        if (tokens := tokens + len(sentence.tokens)) > budget:
            break
        chosen.append(sentence)
    return chosen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--budgets", type=int, nargs="+", default=[5000, 10_000, 15_000, 20_000])
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    study = Study(parser)
    budgets, results = study.args.budgets, {"random": [], "select": []}
    for seed in study.args.seeds:
        pool = random.Random(seed).sample(study.train, len(study.train))
        labelled = filled([], pool, budgets[0])
        for number, budget in enumerate(budgets[1:]):
            tagger = study.fit(f"select-{seed}-{number}", labelled, dev=None, epochs=20, seed=seed)
            confidences = [record.confidences for record in tagger.tag(pool)]
            order = select([s.tokens for s in pool], confidences, [s.tokens for s in labelled])
            labelled = filled(labelled, (pool[place] for place in order), budget)
        for name, sentences in ("random", filled([], pool, budgets[-1])), ("select", labelled):
            tagger = study.fit(f"{name}-{seed}", sentences, seed=seed)
            study.report(f"seed {seed}, {name}", tagger)
            results[name].append(100 * chaintag.score(study.test, tagger.tag(study.test)).f1)
    for name, scores in results.items():
        print(f"{name}: mean test F1 {fmean(scores):.2f}")


if __name__ == "__main__":
    main()
