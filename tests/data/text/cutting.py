"""A tokeniser's answers as strings that are easy to read."""

from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer


def cut(text, tokenizer=None):
    """Tokens between spaces, and sentences between bars."""
    offsets, sentences = (tokenizer or Tokenizer()).split(text)
    return " | ".join(" ".join(text[a:b] for a, b in offsets[i:j]) for i, j in sentences)


def seen(text, tokenizer=None):
    """As `cut`, with the words that a model sees."""
    tokenizer = tokenizer or Tokenizer()
    offsets, sentences = tokenizer.split(text)
    words = tokenizer.normalise([text[a:b] for a, b in offsets])
    return " | ".join(" ".join(words[i:j]) for i, j in sentences)


def corpus(*lines):
    """Sentences of words between spaces. "Oslo/B-LOC" has a tag, and other words have O."""
    rows = [[(*word.split("/"), "O")[:2] for word in line.split()] for line in lines]
    return [Sentence(*zip(*row, strict=True)) for row in rows]


def fitted(*lines):
    return Tokenizer.fit(corpus(*lines) * 9)
