"""Sentence and token F1 of a fitted tokeniser, beside spaCy's blank tokeniser and sentencizer.

python -m benchmarks.accuracy.text TRAIN GOLD --language en

Both files carry their raw text, as CoNLL-U does. A text is the sentences of a paragraph or, where
the file marks none, of a document, joined by spaces. A token or sentence is right if it starts and
ends at the gold one's characters.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from time import process_time

from chaintag.data.read.reading import read
from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer

Spans = list[tuple[int, int]]
# From a text to the characters of its tokens and of its sentences.
Splitter = Callable[[str], tuple[Spans, Spans]]


def gold_texts(path: Path) -> list[tuple[str, Spans, Spans]]:
    """Each text, with its tokens and sentences."""
    lines = enumerate(path.read_text(encoding="utf-8").split("\n"), 1)
    starts = [number for number, line in lines if line.startswith(("# newpar", "# newdoc"))]
    groups: list[list[Sentence]] = [[]]
    for sentence in read(path):
        while starts and starts[0] < sentence.line:
            del starts[0]
            groups.append([])
        if sentence.offsets:
            groups[-1].append(sentence)
    texts = []
    for group in filter(None, groups):
        at, tokens, sentences = 0, [], []
        for sentence in group:
            tokens += [(at + start, at + end) for start, end in sentence.offsets]
            sentences.append((at + sentence.offsets[0][0], at + sentence.offsets[-1][1]))
            at += len(sentence.text) + 1
        texts.append((" ".join(sentence.text for sentence in group), tokens, sentences))
    return texts


def ours(tokenizer: Tokenizer) -> Splitter:
    def split(text: str) -> tuple[Spans, Spans]:
        tokens, sentences = tokenizer.split(text)
        return tokens, [(tokens[first][0], tokens[end - 1][1]) for first, end in sentences]

    return split


def spacy_rules(language: str) -> Splitter:
    import spacy

    nlp = spacy.blank(language)
    nlp.add_pipe("sentencizer")

    def split(text: str) -> tuple[Spans, Spans]:
        sentences = [
            [(token.idx, token.idx + len(token)) for token in sentence if not token.is_space]
            for sentence in nlp(text).sents
        ]
        tokens = [token for sentence in sentences for token in sentence]
        return tokens, [(words[0][0], words[-1][1]) for words in sentences if words]

    return split


def f1(gold: list[Spans], found: list[Spans]) -> float:
    right = sum(len({*a} & {*b}) for a, b in zip(gold, found, strict=True))
    return 200 * right / sum(map(len, gold + found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("gold", type=Path)
    parser.add_argument("--language", required=True, help="spaCy's code for it")
    args = parser.parse_args()
    train = read(args.train)
    texts, tokens, sentences = map(list, zip(*gold_texts(args.gold), strict=True))
    rivals = {
        "chaintag, fitted": ours(Tokenizer.fit(train)),
        "chaintag, not fitted": ours(Tokenizer()),
        "spaCy, blank with sentencizer": spacy_rules(args.language),
    }
    count = sum(map(len, tokens))
    print(f"{len(texts):,} texts, {sum(map(len, sentences)):,} sentences, {count:,} tokens")
    print(f"{'':32}{'sentence F1':>12}{'token F1':>10}{'tokens/s':>12}")
    for name, split in rivals.items():
        began = process_time()
        found = list(map(split, texts))
        speed = count / (process_time() - began)
        found_tokens, found_sentences = map(list, zip(*found, strict=True))
        scores = f"{f1(sentences, found_sentences):12.2f}{f1(tokens, found_tokens):10.2f}"
        print(f"{name:32}{scores}{speed:12,.0f}")


if __name__ == "__main__":
    main()
