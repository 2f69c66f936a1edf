"""The UDPipe 1 baseline for treebanks: its default tagger."""

import gzip
from collections.abc import Sequence
from pathlib import Path

from ufal import udpipe

LAYERS = {"upos": "upostag", "xpos": "xpostag", "feats": "feats", "lemma": "lemma"}


def read_treebank(path: str) -> udpipe.Sentences:
    opener = gzip.open if path.endswith(".gz") else open
    reader, sentences = udpipe.InputFormat.newConlluInputFormat(), udpipe.Sentences()
    with opener(path, "rt", encoding="utf-8") as file:
        reader.setText(file.read())
    while reader.nextSentence(sentence := udpipe.Sentence()):
        sentences.append(sentence)
    return sentences


class UDPipe:
    """The model in a file. If there is none yet, it is trained and saved there."""

    def __init__(self, file: Path, train: str, dev: str, iterations: int = 10) -> None:
        if not file.exists():
            corpora = read_treebank(train), read_treebank(dev)
            model = udpipe.Trainer.train(
                "morphodita_parsito", *corpora, "none", f"{iterations=}", "none"
            )
            file.write_bytes(model)
        self.model = udpipe.Model.load(str(file))

    def tag(self, sentences: Sequence[Sequence[str]]) -> list[dict[str, list[str]]]:
        """Each sentence's tags, by layer."""
        answers = []
        for tokens in sentences:
            sentence = udpipe.Sentence()
            words = sentence.words
            for token in tokens:
                sentence.addWord(token)
            self.model.tag(sentence, udpipe.Model.DEFAULT)
            tagged = [words[number] for number in range(1, len(tokens) + 1)]
            answers.append(
                {name: [getattr(w, field) or "_" for w in tagged] for name, field in LAYERS.items()}
            )
        return answers
