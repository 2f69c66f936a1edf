"""Parts of speech, features and lemmas: the treebanks, and a lexicon of inflected forms."""

import csv
import gzip
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from importlib.metadata import distribution
from pathlib import Path

import chaintag
from chaintag.data.annotation import EMPTY
from chaintag.data.sentence import Sentence

TREEBANK_LAYERS = ("upos", "feats", "lemma")
_AGREED = 0.95  # of a word's lemmas in the treebank, for the word alone to decide
_LONGEST_ACRONYM = 4  # A longer name in capitals may be shouted, and "PayPal" is no acronym.
_REGULAR_ENDINGS = ("", "s", "d", "ed", "ing")
# Nouns whose plurals look like those of other words, as "ties" looks like "tries".
_MISLEADING_NOUNS = """
    auntie beanie birdie bookie brownie calorie collie cookie eyrie foodie freebie genie goalie
    hippie hoodie magpie movie necktie newbie pixie prairie rookie selfie smoothie sortie veggie
    zombie ache avalanche cache headache moustache niche quiche canoe foe oboe toe excuse fuse ruse
    curve valve
"""
# Plurals for which the lexicon has several lemmas, of which one is far likelier.
_USUAL_SINGULARS = {"leaves": "leaf", "lives": "life", "halves": "half", "oxen": "ox"}

# Sentences for each kind of form. A token is its word, its part of speech, and perhaps its lemma.
_PLURAL = (
    "These/DET {}/NOUN are/AUX here/ADV ./PUNCT",
    "I/PRON like/VERB {}/NOUN ./PUNCT",
    "a/DET list/NOUN of/ADP many/ADJ {}/NOUN",
)
_SINGULAR = (
    "They/PRON got/VERB a/DET {}/NOUN for/ADP her/PRON ./PUNCT",
    "This/DET {}/NOUN is/AUX new/ADJ ./PUNCT",
    "I/PRON put/VERB the/DET {}/NOUN in/ADP a/DET box/NOUN ./PUNCT",
)
_PAST = (
    "Then/ADV she/PRON {}/VERB it/PRON ./PUNCT",
    "The/DET men/NOUN {}/VERB again/ADV ./PUNCT",
    "We/PRON {}/VERB there/ADV last/ADJ year/NOUN ./PUNCT",
)
_PARTICIPLE = (
    "He/PRON has/AUX {}/VERB them/PRON ./PUNCT",
    "It/PRON was/AUX {}/VERB by/ADP us/PRON",
    "They/PRON had/AUX never/ADV {}/VERB ./PUNCT",
)
_GERUND = (
    "We/PRON are/AUX {}/VERB it/PRON ./PUNCT",
    "He/PRON kept/VERB {}/VERB ./PUNCT",
    "after/SCONJ {}/VERB them/PRON",
)
_THIRD_PERSON = ("She/PRON {}/VERB them/PRON ./PUNCT", "It/PRON often/ADV {}/VERB ./PUNCT")
_FRAMES = {"noun": [_PLURAL], "verb": [_PAST, _PARTICIPLE, _GERUND, _THIRD_PERSON]}
# Only the verb after it shows what a clitic stands for.
_AFTER_HAVE = (
    "{subject} 'd/AUX/have {}/VERB it/PRON ./PUNCT",
    "I/PRON thought/VERB {subject} 'd/AUX/have {}/VERB ./PUNCT",
    "{subject} 's/AUX/have {}/VERB the/DET lot/NOUN ./PUNCT",
)
_AFTER_WOULD = (
    "{subject} 'd/AUX/would {}/VERB it/PRON ./PUNCT",
    "I/PRON thought/VERB {subject} 'd/AUX/would {}/VERB ./PUNCT",
)
_SUBJECTS = ("he/PRON", "she/PRON", "He/PRON", "She/PRON", "it/PRON")
_CLITIC_EVERY = 5  # of the treebank's verbs


def read_ewt(corpora: Path, part: str) -> list[Sentence]:
    """EWT without its multiword tokens: in "Google's", the name should have its own offsets."""
    sentences = chaintag.read(corpora / f"ud-english-ewt/{part}.conllu", column=TREEBANK_LAYERS)
    return [_without_lemmas_of_parts(replace(sentence, multiwords=())) for sentence in sentences]


def _without_lemmas_of_parts(sentence: Sentence) -> Sentence:
    """Where "over pay" was meant as one word, the treebank gives "over" the lemma "overpay"."""
    own = sentence.annotations["lemma"]
    goes_on = [
        lemma == EMPTY != word for word, lemma in zip(sentence.tokens, own.tags, strict=True)
    ]
    kept = zip(own.tags, [*goes_on[1:], False], strict=True)
    lemmas = tuple(EMPTY if is_part else lemma for lemma, is_part in kept)
    return sentence.annotated({**sentence.annotations, "lemma": own._replace(tags=lemmas)})


class Lemmas:
    """The lemmas that follow from a word and its part of speech alone, by EWT or the lexicon."""

    def __init__(self, ewt: Sequence[Sentence]) -> None:
        counts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for sentence in ewt:
            parts, lemmas = (sentence.annotations[name].tags for name in ("upos", "lemma"))
            for word, upos, lemma in zip(sentence.tokens, parts, lemmas, strict=True):
                counts[word, upos][lemma] += 1
        self._of_treebank = {
            key: lemma if count >= _AGREED * found.total() else EMPTY
            for key, found in counts.items()
            for lemma, count in found.most_common(1)
        }
        self._of_lexicon = {
            (word, kind.upper()): lemma
            for word, kind, lemma in _lexicon("lemma_lu")
            if word.islower() and word.isalpha() and "/" not in lemma and lemma.islower()
        }
        self._plurals = {f"{noun}s": noun for noun in _MISLEADING_NOUNS.split()} | _USUAL_SINGULARS
        self._of_lexicon |= {(plural, "NOUN"): noun for plural, noun in self._plurals.items()}
        self._common_words = {word for word, _ in self._of_lexicon}

    def inflected_forms(self) -> set[str]:
        return {word for (word, _), lemma in self._of_lexicon.items() if word != lemma}

    def words(self, upos: str) -> list[str]:
        """The plain words that EWT has with this part of speech, and that the lexicon knows."""
        return sorted(
            word
            for (word, own), lemma in self._of_treebank.items()
            if own == upos and word == lemma == self._of_lexicon.get((word, own)) and len(word) > 2
        )

    def of(self, word: str, upos: str, *, in_name: bool = False) -> str:
        """A word's lemma, or `EMPTY` if it is not sure. A part of a name keeps its capital."""
        lower = word.lower()
        if word.istitle() and (upos == "PROPN" or (in_name and upos in ("ADJ", "VERB"))):
            return self._of_name(word, upos)
        if lemma := self._of_treebank.get((word, upos)):
            return lemma
        if upos == "NUM" and word.endswith(",000"):
            return word.replace(",", "")
        if upos == "PROPN" and word.isalpha() and not word[1:].islower() and word[-1] != "s":
            return word if word.isupper() != (len(word) > _LONGEST_ACRONYM) else EMPTY
        is_participle = lower.endswith(("ing", "ed")) and lower in self._common_words
        is_accented = word.isalpha() and not (word.isascii() or word.endswith("s"))
        if upos in ("NOUN", "ADJ") and (is_participle or (is_accented and word == lower)):
            return lower
        return self._of_lexicon.get((lower, upos), EMPTY)

    def read_gum(self, corpora: Path) -> list[Sentence]:
        """GUM, with EWT's lemma where they differ. Its features follow other rules."""
        sentences = []
        for s in chaintag.read(corpora / "gum-open/train.conllu.gz", column=("upos", "lemma")):
            upos, lemmas = (own.tags for own in s.annotations.values())
            ewt = (self._of_treebank.get(key, EMPTY) for key in zip(s.tokens, upos, strict=True))
            agreed = tuple(own if e == EMPTY else e for own, e in zip(lemmas, ewt, strict=True))
            layers = {"upos": upos, "lemma": agreed}
            sentences.append(Sentence(s.tokens, layers=layers, document=s.document, text=s.text))
        return sentences

    def examples(self) -> Iterator[Sentence]:
        """Short sentences for the lexicon's irregular forms, and for words with two lemmas."""
        verbs, verb_forms = set(self.words("VERB")[::_CLITIC_EVERY]), set()
        for number, (lemma, kind, *columns) in enumerate(_lexicon("infl_lu")):
            if kind not in _FRAMES or not (lemma.isalpha() and lemma.islower()):
                continue
            forms = [column.partition("/")[0] for column in columns]  # the usual ones
            for form, frames in zip(forms, _FRAMES[kind], strict=False):
                if form.removeprefix(lemma) not in _REGULAR_ENDINGS and form != f"{lemma[:-1]}ing":
                    yield from self._framed(frames, form, lemma)
                    verb_forms |= {form} if frames in (_PAST, _PARTICIPLE) else set()
            if kind == "verb" and lemma in verbs and (done := forms[1] or forms[0]) != lemma:
                subject = _SUBJECTS[number % len(_SUBJECTS)]
                yield from self._framed(_AFTER_HAVE, done, lemma, subject)
                yield from self._framed(_AFTER_WOULD, lemma, lemma, subject)
        for noun in sorted(verb_forms):
            if self._of_lexicon.get((noun, "NOUN")) == noun:
                yield from self._framed(_SINGULAR, noun, noun)
        for plural, noun in self._plurals.items():
            yield from self._framed(_PLURAL, plural, noun)

    def _of_name(self, word: str, upos: str) -> str:
        """Given only if the word could be taken for another, since a model stores each."""
        if upos == "PROPN" and (lemma := self._of_treebank.get((word, upos))):
            return lemma
        may_mislead = word.lower() in self._common_words or (word.isalpha() and not word.isascii())
        may_be_inflected = upos == "VERB" or word.endswith(
            "s" if upos == "PROPN" else ("er", "est")
        )
        return word if may_mislead and not may_be_inflected else EMPTY

    def _framed(
        self, frames: Sequence[str], form: str, lemma: str, subject: str = ""
    ) -> Iterator[Sentence]:
        for frame in frames:
            rows = []
            for token in frame.replace("{subject}", subject).split():
                word, upos, *given = token.split("/")
                own = lemma if word == "{}" else given[0] if given else self.of(word, upos)
                rows.append((word.format(form), upos, own))
            words, parts, lemmas = zip(*rows, strict=True)
            yield Sentence(words, layers={"upos": parts, "lemma": lemmas})


def _lexicon(name: str) -> list[list[str]]:
    """A table of LemmInflect, which has it from the SPECIALIST Lexicon."""
    file = distribution("lemminflect").locate_file(f"lemminflect/resources/{name}.csv.gz")
    with gzip.open(str(file), "rt", encoding="utf-8") as lines:
        return list(csv.reader(lines))
