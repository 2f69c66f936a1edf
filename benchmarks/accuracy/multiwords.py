"""Measures how well raw sentences are cut into a treebank's tokens and words.

    python -m benchmarks.accuracy.multiwords TRAIN.conllu DEV.conllu

The tokeniser is fitted to TRAIN, without and with its multiword tokens. Each sentence of DEV is cut
from its own text, and scored by Universal Dependencies' script: pip install udtools
"""

import argparse
import io
import time
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace

from udtools import udeval

import chaintag
from chaintag.data.sentence import Multiword, Sentence
from chaintag.data.text.tokenizer import Tokenizer


def treebank(sentences: Iterable[tuple[Sequence[str], Sequence[Multiword]]]) -> object:
    """The script's form of these sentences. It needs a tree, so each word hangs on the last."""
    lines = []
    for words, multiwords in sentences:
        starting = {multiword.start: multiword for multiword in multiwords}
        for at, word in enumerate(words):
            if at in starting:
                lines.append(f"{at + 1}-{starting[at].end}\t{starting[at].form}" + "\t_" * 8)
            lines.append(f"{at + 1}\t{word}\t_\t_\t_\t_\t{at}\tdep\t_\t_")
        lines.append("")
    return udeval.load_conllu(io.StringIO("\n".join(lines) + "\n"), "", {})


def measure(name: str, tokenizer: Tokenizer, dev: Sequence[Sentence]) -> None:
    started = time.process_time()
    cut = [tokenizer.split_words(sentence.text or "") for sentence in dev]
    speed = sum(len(words.tokens) for words in cut) / (time.process_time() - started)
    scores = udeval.evaluate(
        treebank((sentence.tokens, sentence.multiwords) for sentence in dev),
        treebank((words.tokens, words.multiwords) for words in cut),
    )
    tokens, words = (100 * scores[level].f1 for level in ("Tokens", "Words"))
    print(f"{name:24} tokens F1 {tokens:.2f}   words F1 {words:.2f}   {speed:,.0f} words/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("dev")
    args = parser.parse_args()
    with warnings.catch_warnings(action="ignore"):
        train, dev = (chaintag.read(path, column="upos") for path in (args.train, args.dev))
    unmarked = [replace(sentence, multiwords=()) for sentence in train]
    measure("without multiword tokens", Tokenizer.fit(unmarked), dev)
    measure("with multiword tokens", Tokenizer.fit(train), dev)


if __name__ == "__main__":
    main()
