"""A tiny invented language, as corpora with layers and with nested entities."""

import random

from chaintag import Sentence
from chaintag.data.annotation import levels_of
from chaintag.data.tagset import TagSet

COLUMNS = "upos,feats,lemma"
SMALL = {"hidden_size": 16, "character_filters": 16, "word_size": 8, "learning_rate": 0.02}
OPTIONS = {"settings": SMALL | {"lower_case": 0, "upper_case": 0}, "threads": 1, "quiet": True}

_NUMBERS = {"": "Number=Sing", "lar": "Number=Plur"}
_CASES = {"": "Case=Nom", "da": "Case=Loc", "dan": "Case=Abl"}
_TENSES = {"iyor": "Tense=Pres", "ecek": "Tense=Fut"}
_TOWNS, _PEOPLE = ("Bonn", "Kiel", "Graz", "Ulm"), ("Ada", "Eva", "Max", "Ida")


def rows(count, seed=0):
    """Sentences of (word, upos, feats, lemma). The stems are new for each seed."""
    chance = random.Random(seed)
    stems = [
        "".join(chance.choice(c) for c in ("bgmst", "ou", "bmpst", "ou", "mps")) for _ in range(60)
    ]

    def noun():
        stem, number, case = map(chance.choice, (stems, [*_NUMBERS], [*_CASES]))
        return stem + number + case, "NOUN", f"{_CASES[case]}|{_NUMBERS[number]}", stem

    def verb():
        stem, tense = map(chance.choice, (stems, [*_TENSES]))
        return stem + tense, "VERB", _TENSES[tense], stem + "mek"

    stop = (".", "PUNCT", "_", ".")
    return [[*(noun() for _ in range(chance.randint(1, 3))), verb(), stop] for _ in range(count)]


def write_treebank(path, count, seed=0):
    lines = (
        "".join(
            f"{n}\t{word}\t{lemma}\t{upos}\t_\t{feats}\t_\t_\t_\t_\n"
            for n, (word, upos, feats, lemma) in enumerate(sentence, 1)
        )
        for sentence in rows(count, seed)
    )
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def nested_sentences(count, seed=0):
    """People, towns, clubs that are named after towns, and their stadiums, which lie three deep."""
    chance, sentences = random.Random(seed), []
    for _ in range(count):
        person, town = chance.choice(_PEOPLE), chance.choice(_TOWNS)
        tokens, spans = chance.choice(
            [
                (["visited", town], [(2, 3, "LOC")]),
                (["joined", "FC", town], [(2, 4, "ORG"), (3, 4, "LOC")]),
                (["saw", "FC", town, "Arena"], [(2, 5, "FAC"), (2, 4, "ORG"), (3, 4, "LOC")]),
                (["said", town, "won"], [(2, 3, "ORG"), (2, 3, "TEAM")]),
            ]
        )
        tokens, spans = (person, *tokens, "."), ((0, 1, "PER"), *spans)
        tags = TagSet((), "BIO").encode(levels_of(spans)[0], len(tokens))
        sentences.append(Sentence(tokens, tuple(tags), scheme="BIO", spans=spans))
    return sentences


def spans_of(record):
    return [(entity.start, entity.end, entity.type) for entity in record.entities]
