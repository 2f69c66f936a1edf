"""A random treebank, and a system's faulty answers for it."""

import random

from chaintag.data.annotation import Annotation
from chaintag.data.sentence import Sentence

# Typo and Number[psor] are not among the features that the CoNLL 2018 script compares.
FEATURES = {
    "Case": ("Nom", "Acc"),
    "Number": ("Sing", "Plur"),
    "Number[psor]": ("Sing",),
    "PronType": ("Int", "Int,Rel"),
    "Typo": ("Yes",),
}


def in_layers(tokens, **layers):
    """A sentence with these layers of plain tags."""
    annotations = {name: Annotation(tuple(tags), scheme="plain") for name, tags in layers.items()}
    return Sentence(tuple(tokens), annotations=annotations)


def treebank():
    """The gold sentences and the predicted. Only `random()` is the same in every Python."""
    chance = random.Random(0).random

    def pick(choices):
        return choices[int(chance() * len(choices))]

    def word():
        features = [f"{name}={pick(values)}" for name, values in FEATURES.items() if chance() < 0.4]
        return {
            "upos": pick(["NOUN", "VERB", "PRON"]),
            "xpos": pick(["NN", "VB", "I", "B-X"]),
            "feats": "|".join(pick([features, features[::-1]])) or "_",
            "lemma": pick(["go", "Go", "B-52", "I", "_"]),
        }

    def sentence(words):
        return in_layers(["w"] * len(words), **{k: [w[k] for w in words] for k in words[0]})

    gold = [[word() for _ in range(5)] for _ in range(200)]
    predicted = [
        [{k: w[k] if chance() < 0.7 else other for k, other in word().items()} for w in words]
        for words in gold
    ]
    return list(map(sentence, gold)), list(map(sentence, predicted))
