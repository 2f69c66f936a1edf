"""The UDPipe 1 baseline for treebanks: its default tagger, trained for ten iterations."""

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

    def __init__(self, file: Path, train: str, dev: str) -> None:
        if not file.exists():
            corpora = read_treebank(train), read_treebank(dev)
            model = udpipe.Trainer.train(
                "morphodita_parsito", *corpora, "none", "iterations=10", "none"
            )
            file.write_bytes(model)
        self.model = udpipe.Model.load(str(file))

    def prepared(self, sentences: Sequence[Sequence[str]]) -> list[udpipe.Sentence]:
        """The sentences as UDPipe's own objects, whose making is not timed."""
        prepared = [udpipe.Sentence() for _ in sentences]
        for sentence, tokens in zip(prepared, sentences, strict=True):
            for token in tokens:
                sentence.addWord(token)
        return prepared

    def tag(self, sentences: Sequence[udpipe.Sentence]) -> None:
        for sentence in sentences:
            self.model.tag(sentence, udpipe.Model.DEFAULT)

    @staticmethod
    def layer(sentences: Sequence[udpipe.Sentence], name: str) -> list[list[str]]:
        """The tags that `tag` has given in one layer."""
        return [
            [getattr(word, LAYERS[name]) or "_" for word in list(sentence.words)[1:]]
            for sentence in sentences
        ]
