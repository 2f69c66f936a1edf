"""Corrupts some entities, and counts them among the top rows of `audit` and of cleanlab.

A row is a hit if it overlaps a corrupted entity that no earlier row has found. The corpus's own
mistakes count as misses.
"""

import argparse
import random
import time

import numpy as np
from cleanlab.token_classification.filter import find_label_issues
from cleanlab.token_classification.rank import get_label_quality_scores, issues_from_scores

import chaintag
from benchmarks.labels.study import spans_of, with_spans
from chaintag.training.job import Job
from chaintag.training.reading import read_training_set
from chaintag.training.recipe import Recipe
from chaintag.training.supervision.labels import gold_path
from chaintag.training.workflows.audit import audit, cross_validate


def corrupt(sentences, share, seed):
    """The sentences, and for each corruption its sentence, its tokens and its kind."""
    chance, spans = random.Random(seed), list(map(spans_of, sentences))
    every = [(row, span) for row, marked in enumerate(spans) for span in marked]
    types, faults = sorted({span[2] for _, span in every}), []
    for row, (start, end, kind) in chance.sample(every, round(share * len(every))):
        spans[row].remove((start, end, kind))
        free = set(range(len(sentences[row].tokens))).difference(
            *(range(a, b) for a, b, _ in spans[row])
        )
        moves = [(start - 1, end), (start + 1, end), (start, end - 1), (start, end + 1)]
        options = {
            "type": [[(start, end, other)] for other in types if other != kind],
            "boundary": [[(a, b, kind)] for a, b in moves if a < b and free >= set(range(a, b))],
            "removed": [[]],
        }
        fault = chance.choice([name for name, choices in options.items() if choices])
        spans[row] += (new := chance.choice(options[fault]))
        faults.append((row, set(range(start, end)).union(*(range(a, b) for a, b, _ in new)), fault))
    return list(map(with_spans, sentences, spans)), faults


def hits(rows, faults):
    """Of the first rows (sentence, start, end), as many as there are faults."""
    owners = {(row, at): number for number, (row, places, _) in enumerate(faults) for at in places}
    top = rows[: len(faults)]
    found = [
        next((owners[r, at] for at in range(a, b) if (r, at) in owners), None) for r, a, b in top
    ]
    return len(set(found) - {None})


def runs_of(tokens):
    """cleanlab lists tokens. A neighbour of an earlier one is not held against it as a new row."""
    seen, rows = set(), []
    for row, at in tokens:
        if not seen & {(row, at - 1), (row, at + 1)}:
            rows.append((row, at, at + 1))
        seen.add((row, at))
    return rows


def cleanlab_rows(data, groups):
    """Its two rankings, each on our BIOES marginals and on those merged by type, as it advises."""
    training = data.layers[0].tagset.for_training()
    marginals = [None] * len(data.train)
    for rows, posterior in groups:
        for row, table, mask in zip(rows, posterior.marginals, posterior.mask, strict=True):
            marginals[row] = table[mask].astype(float)
    kinds = np.array([[None, *training.types].index(kind) for kind in training.tag_types])
    for name, classes in ("tags", np.arange(len(kinds))), ("types", kinds):
        labels = [classes[gold_path(s, training)].tolist() for s in data.train]
        chances = [(table @ np.eye(classes.max() + 1)[classes]).clip(0, 1) for table in marginals]
        yield f"find_label_issues, {name}", runs_of(find_label_issues(labels, chances, n_jobs=1))
        by_sentence, by_token = get_label_quality_scores(labels, chances)
        ranked = issues_from_scores(by_sentence, token_scores=by_token, threshold=0.5)
        yield f"issues_from_scores, {name}", runs_of(ranked)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("--vectors")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    sentences, faults = corrupt(chaintag.read(args.train), 0.02, args.seed)
    began = time.process_time()
    job = Job(recipe=Recipe.load("fast", {}), vectors=args.vectors, threads=1)
    data, _ = read_training_set(job, sentences)
    groups = cross_validate(job, data)
    suspects, scores = audit(data, groups)
    print(
        f"{time.process_time() - began:.0f} s of one core; cross-validated F1 {100 * scores.f1:.2f}"
    )
    ours = [(suspect.sentence, suspect.start, suspect.end) for suspect in suspects]
    for name, rows in ("chaintag audit", ours), *cleanlab_rows(data, groups):
        found = hits(rows, faults)
        print(f"{name}: {found} of {len(faults)}, {found / len(faults):.1%}")


if __name__ == "__main__":
    main()
