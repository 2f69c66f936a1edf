"""Finds the edit rules that turn a corpus's words into their lemmas."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from difflib import SequenceMatcher
from itertools import takewhile

from chaintag.kernels.lemmas import LONGEST_ENDING, EditRule, Reach

# A rule that cuts this many endings with one first letter is taken to cut any that has that letter.
_ENDINGS_TO_OPEN = 5
_SHORTEST_INNER_STEM = 3
# A rule that only adds, as from "Feb" to "February", fits every word and slows them all. So it
# stays a rule of its own words, unless it has this many.
_WORDS_TO_ADD = 3


def lowered(word: str) -> str:
    """The word in lower case, letter for letter, as the kernel has it."""
    return "".join(letter.lower()[0] for letter in word)


def edit_rules(pairs: Iterable[tuple[str, str]]) -> list[EditRule]:
    """Rules that give each of these words its lemma, among other candidates."""
    made = {pair: rule_for(*pair) for pair in pairs}
    words = Counter(rule for _, rule in {(lowered(word), rule) for (word, _), rule in made.items()})
    rules = dict.fromkeys(
        _whole(*pair) if _only_adds(rule) and words[rule] < _WORDS_TO_ADD else rule
        for pair, rule in made.items()
    )
    families = defaultdict(list)
    for rule in rules:
        if len(rule.ending) <= LONGEST_ENDING:
            is_open = rule.reach == Reach.EXACT and rule.ending
            key = rule._replace(reach=Reach.OPEN, ending=rule.ending[0]) if is_open else rule
            families[key].append(rule)
    return [
        rule
        for key, members in families.items()
        for rule in ([key] if len(members) >= _ENDINGS_TO_OPEN else members)
    ]


def rule_for(word: str, lemma: str) -> EditRule:
    """The rule that keeps the longest stem, from the word in any of its three cases."""
    lower = lowered(word)
    capitalised = word[:1].upper()[:1] + lower[1:]
    stems = {form: _stem(form, lemma) for form in (lower, word, capitalised)}
    form = max(stems, key=lambda form: stems[form][2])
    start, lemma_start, size = stems[form]
    if not size:
        return _whole(word, lemma)
    return EditRule(
        Reach.EXACT,
        form not in (lower, word),
        form[:start],
        lemma[:lemma_start],
        form[start + size :],
        lemma[lemma_start + size :],
    )


def _whole(word: str, lemma: str) -> EditRule:
    return EditRule(Reach.WHOLE, False, "", "", lowered(word), lemma)


def _only_adds(rule: EditRule) -> bool:
    return not (rule.old_prefix or rule.ending) and bool(rule.new_prefix or rule.addition)


def _stem(word: str, lemma: str) -> tuple[int, int, int]:
    """Where the letters that both share start in each, and how many they are.

    A stem that does not start both must be clearly the longer, or it is a coincidence.
    """
    shared = len(list(takewhile(bool, map(str.__eq__, word, lemma))))
    shortest = max(shared + 1, _SHORTEST_INNER_STEM)
    if shortest > min(len(word), len(lemma)) - shared or len(word) > 4 * LONGEST_ENDING:
        return 0, 0, shared
    found = SequenceMatcher(None, word, lemma[: 4 * LONGEST_ENDING], False).find_longest_match()
    return found if found.size >= shortest else (0, 0, shared)
