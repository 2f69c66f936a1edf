"""Times reading a corpus once and ten times over, and tokenising its text.

python -m benchmarks.speed.reading CORPUS...

Each corpus is in a format whose files can be joined end to end, such as CoNLL or JSON Lines.
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time

from chaintag.data.read.reading import read
from chaintag.data.text.tokenizer import Tokenizer


def best_time(run: Callable[[], object], repeats: int) -> float:
    """Unlike timeit, this leaves the garbage collector on, as it is for a user."""
    times = []
    for _ in range(repeats):
        start = process_time()
        run()
        times.append(process_time() - start)
    return min(times)


def measure(corpus: Path, repeats: int) -> None:
    sentences = read(corpus)
    tokens = sum(len(sentence.tokens) for sentence in sentences)
    once = best_time(lambda: read(corpus), repeats)
    with TemporaryDirectory() as folder:
        tenfold = Path(folder, corpus.name)
        tenfold.write_bytes((corpus.read_bytes() + b"\n\n") * 10)
        ten = best_time(lambda: read(tenfold), repeats)
    print(f"{corpus}: {tokens:,} tokens, best of {repeats}")
    print(f"  read once       {once:6.2f} s   {tokens / once:,.0f} tokens/s")
    print(f"  read ten times  {ten:6.2f} s   {ten / once:.1f} times as long")

    texts = list(dict.fromkeys(sentence.text for sentence in sentences if sentence.text))
    if texts:
        fitted = Tokenizer.fit(sentences)

        def split() -> int:
            fresh = replace(fitted)  # With nothing cached.
            return sum(len(fresh.split(text)[0]) for text in texts)

        seconds = best_time(split, repeats)
        print(f"  tokenise        {seconds:6.2f} s   {split() / seconds:,.0f} tokens/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", nargs="+", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    for corpus in args.corpus:
        measure(corpus, args.repeats)


if __name__ == "__main__":
    main()
