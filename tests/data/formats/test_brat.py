import pytest

from chaintag.data import read, read_inputs
from chaintag.errors import ChaintagError, ChaintagWarning

TEXT = "A title\nAda saw Rome"
STANDOFF = "T1\tPER 8 11\tAda\nR1\tSaw Arg1:T1 Arg2:T2\nT2\tLOC 16 20\tRome\n#1\tNote T1\tcheck\n"


@pytest.mark.parametrize("name", ["a.ann", "a.txt", "."])
def test_a_pair_is_read_by_either_name_or_its_folder(save, name):
    save(TEXT, "a.txt")
    path = save(STANDOFF, "a.ann").parent / name
    assert [(s.line, s.tags) for s in read(path)] == [(1, ("O", "O")), (2, ("B-PER", "O", "B-LOC"))]
    assert "\n".join(given.content for given in read_inputs(path)) == TEXT


def test_a_span_with_gaps_is_read_as_its_fragments(save, labels):
    save(TEXT, "a.txt")
    with pytest.warns(ChaintagWarning, match="a.ann:1: the X span has gaps"):
        assert labels("T1\tX 8 11;16 20\tAda Rome\n", "a.ann")[1] == "Ada/B-X saw/O Rome/B-X"


def test_a_missing_text_or_a_damaged_line_is_refused(save, labels):
    with pytest.raises(ChaintagError, match=r"a\.txt"):
        labels(STANDOFF, "a.ann")
    save(TEXT, "a.txt")
    with pytest.raises(ChaintagError, match=r"a\.ann:5: expected T1"):
        labels(STANDOFF + "T3\tPER 8\n", "a.ann")
