"""Trains with the default settings and scores a test set, beside python-crfsuite if asked."""

import argparse
import resource
import time

import chaintag
from chaintag.data.tagset import TagSet


def headline(scores: chaintag.Scores) -> str:
    if scores.f1 is None:
        return f"accuracy {100 * scores.accuracy:.2f}"
    return f"F1 {100 * scores.f1:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("--dev")
    parser.add_argument("--vectors")
    parser.add_argument("--recipe", default="fast")
    parser.add_argument("--out")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--first", type=int, help="train on only this many sentences")
    parser.add_argument("--crfsuite", action="store_true")
    args = parser.parse_args()

    began = time.process_time()
    train = chaintag.read(args.train)[: args.first]
    tagger = chaintag.train(
        train,
        dev=args.dev,
        recipe=args.recipe,
        vectors=args.vectors,
        out=args.out,
        seed=args.seed,
        threads=args.threads,
        quiet=True,
    )
    seconds = time.process_time() - began
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    test = chaintag.read(args.test)
    records = tagger.tag(test)
    tagset = TagSet(tagger.tags, tagger.scheme)
    illegal = sum(not tagset.is_legal(record.tags) for record in records)
    print(
        f"{args.test}: chaintag {headline(chaintag.score(test, records))}, "
        f"{illegal} illegal sequences, "
        f"trained in {seconds:.0f} s of CPU time and {megabytes:.0f} MB"
    )
    if args.crfsuite:
        from benchmarks.peers.crfsuite import CRFSuite

        predicted = CRFSuite(train).tag([sentence.tokens for sentence in test])
        print(f"{args.test}: python-crfsuite {headline(chaintag.score(test, predicted))}")


if __name__ == "__main__":
    main()
