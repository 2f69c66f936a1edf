"""Which sentences are put to a language model."""

import pytest

from chaintag.data.read.inputs import Input
from chaintag.errors import ChaintagWarning
from chaintag.prompting.labelling import sentences_of, varied

ALIKE = [f"Invoice {number} was paid in full." for number in range(30)]
OTHERS = ["Take aspirin.", "He had a rash.", "Stop lithium now."]


def test_each_distinct_sentence_with_a_letter_is_a_candidate():
    texts = ["It rains. We stay.", "We stay.", "12.5", "", "x" * 2001, ("Go", "home")]
    with pytest.warns(ChaintagWarning, match="over 2,000 characters are left out: 1$"):
        sources = sentences_of(Input(text, "a", line) for line, text in enumerate(texts, 1))
    assert sources == {"It rains.": "a:1", "We stay.": "a:1", "Go home": "a:6"}


def test_near_duplicates_come_last_but_are_not_lost():
    assert set(varied(ALIKE + OTHERS, 4)) > set(OTHERS)
    assert sorted(varied(ALIKE + OTHERS, 100)) == sorted(ALIKE + OTHERS)
    assert sorted(varied(ALIKE + OTHERS, 2, had=[ALIKE[0], OTHERS[0]])) == OTHERS[1:]


def test_the_picks_do_not_depend_on_where_a_sentence_stands():
    assert varied(ALIKE, 5) == varied(reversed(ALIKE), 5) != ALIKE[:5]
