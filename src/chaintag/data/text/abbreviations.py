"""The abbreviations that every tokeniser starts with, and what a corpus adds to them."""

from collections import Counter
from collections.abc import Iterable, Sequence

from chaintag.data.sentence import Sentence
from chaintag.errors import ChaintagError

# Something always follows these, so they never end a sentence.
_TITLES = (
    "Mr. Mrs. Ms. Messrs. Mme. Mlle. Dr. Drs. Prof. Rev. Fr. Hon. Pres. Gov. Sen. Rep. Reps. Gen. "
    "Adm. Brig. Capt. Cmdr. Col. Cpl. Lt. Maj. Pvt. Sgt. Supt. Insp. Mt. Ft. Sra. Dra. "
    "v. vs. cf. e.g. i.e. viz. approx. incl. excl. P.S."
)
# These may also be the last word of a sentence.
_OTHERS = (
    "St. Ste. Jr. Sr. Esq. Inc. Corp. Co. Cos. Ltd. Pty. Pte. Bhd. Bros. Assn. Dept. Univ. Intl. "
    "Ave. Blvd. Rd. etc. Jan. Feb. Apr. Aug. Sep. Sept. Oct. Nov. Dec. Calif. Fla."
)
# These are abbreviations only before a number: "No. 5", but "He said no. Then".
_BEFORE_NUMBERS = "no nos nr art ch chap ext fig figs mar jun jul para pp sec tel vol vols ca est"
# With a capital, these words are the first of a sentence, and not part of a name.
_OPENERS = (
    "A According After All Also Although An And As At Because Before Both But By During Each For "
    "From He Her Here His How However I If In It Its Many Meanwhile Most My Now On Our Please She "
    "Since So Some Such That The Their Then There These They This Those Thus To We What When Where "
    "While Why With Yet You Your"
)
_LONGEST = 30

BEFORE_NUMBERS = frozenset(_BEFORE_NUMBERS.split())
OPENERS = frozenset(_OPENERS.split())


def in_any_case(abbreviations: Iterable[str]) -> frozenset[str]:
    """Each as it is written, in lower case, in capitals and capitalised."""
    return frozenset(
        spelling
        for word in abbreviations
        for spelling in (word, word.lower(), word.upper(), word[0].upper() + word[1:])
    )


_LISTED = frozenset(f"{_TITLES} {_OTHERS}".split())
DEFAULTS = in_any_case(_LISTED)
# In lower case a title may be another word, as in "5 ms.", and so may "V." be an initial.
TITLES = frozenset(f"{_TITLES} {_TITLES.upper()}".split()) - {"V."}


def from_user(abbreviations: Iterable[str]) -> frozenset[str]:
    """A user's abbreviations, each with its full stop. "z. B." gives two, and "et al." one."""
    if isinstance(abbreviations, str) or not isinstance(abbreviations, Iterable):
        raise ChaintagError(f"abbreviations must be a list of strings, not {abbreviations!r:.80}")
    found = set()
    for given in abbreviations:
        if not isinstance(given, str) or not any(map(str.isalnum, given)):
            raise ChaintagError(f'an abbreviation must be a word such as "Abt.", not {given!r:.80}')
        *first, last = given.split()
        found |= {word for word in first if word.endswith(".")} | {last.removesuffix(".") + "."}
    return in_any_case(found)


class Stops:
    """Counts how a corpus uses full stops, and which words start its sentences."""

    def __init__(self, sentences: Sequence[Sentence], tokens: Counter[str]) -> None:
        self._tokens = tokens
        self._first = Counter(sentence.tokens[0] for sentence in sentences if sentence.tokens)
        # These three count a word and the stop after it, where they are two tokens.
        self._final: Counter[str] = Counter()
        self._inner: Counter[str] = Counter()
        self._in_entities: Counter[str] = Counter()
        for number, sentence in enumerate(sentences):
            self._count(sentence, sentences[number + 1 : number + 2])

    def abbreviations(self, whole_words: Iterable[str]) -> frozenset[str]:
        """The defaults, the corpus's whole words that end in a stop, and those inside entities."""
        learnt = {word for word in whole_words if word[-1] == "." and word[:-1].isalpha()}
        learnt |= {
            word
            for word, count in self._in_entities.items()
            if 2 * count >= self._tokens[word[:-1]] or word[-1] != "."
        }
        # "Sat." must not make an abbreviation of "sat.", which a corpus may well never show.
        spellings = {
            spelling
            for word in learnt
            for spelling in in_any_case([word])
            if len(word) > 3 and not self._tokens[word[:-1].lower()]
        }
        other_cases = {word for word in DEFAULTS if not self.is_also_word(word)}
        return frozenset(learnt | spellings | other_cases | _LISTED)

    def is_also_word(self, abbreviation: str) -> bool:
        """Whether the corpus has it only as a word with no stop, as Dutch has "Jan".

        Sentences that end in it prove nothing alone: many a corpus was split wrongly at "Gov.".
        """
        stopped = self._final[abbreviation] + self._inner[abbreviation]
        elsewhere = self._tokens[abbreviation[:-1]] - stopped
        return not self._tokens[abbreviation] and self._final[abbreviation] >= 2 and elsewhere >= 5

    def is_cut(self, abbreviation: str) -> bool:
        """Whether the corpus cuts off its stop even inside a sentence, as in "Mr . Lee"."""
        return self._inner[abbreviation] > self._tokens[abbreviation]

    def openers(self) -> frozenset[str]:
        """The defaults, and the commonest words, if they have a capital mostly at the start."""
        common = max(self._tokens.total() / 1000, 5)
        return OPENERS | {
            word
            for word, count in self._first.items()
            if word.istitle() and word.isalpha() and self._tokens[word.lower()] >= common
            if count >= 3 and count > 2 * (self._tokens[word] - count)
        }

    def _count(self, sentence: Sentence, following: Sequence[Sentence]) -> None:
        tokens = sentence.tokens
        stops = [at for at, token in enumerate(tokens) if at and token in (".", "!", "?")]
        if not stops:
            return
        inside = _inside_entities(sentence, following)
        for at in stops:
            word = tokens[at - 1] + tokens[at]
            goes_on = any(token[:1].isalnum() for token in tokens[at + 1 : at + 4])
            (self._inner if goes_on else self._final)[word] += 1
            if at in inside and word[0].isalpha() and len(word) <= _LONGEST:
                self._in_entities[word] += 1


def _inside_entities(sentence: Sentence, following: Sequence[Sentence]) -> set[int]:
    """The tokens that have more of their entity on both sides.

    An entity's last token counts if the sentence was wrongly ended there: the next one starts with
    an entity of the same type, or with no capital.
    """
    entities = sentence.entities
    inside = {at for entity in entities for at in range(entity.start + 1, entity.end - 1)}
    if entities and entities[-1].start + 1 < entities[-1].end == len(sentence.tokens):
        for after in following:
            starts = {(entity.start, entity.type) for entity in after.entities}
            initial = "".join(after.tokens[:1])[:1]
            if (0, entities[-1].type) in starts or initial.islower() or initial in (",", "-"):
                inside.add(len(sentence.tokens) - 1)
    return inside
