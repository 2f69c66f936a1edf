import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read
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


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("gap", ["\n", "\r\n"])
@pytest.mark.parametrize("edges", ["3 6;7 11\tNew York", "3 6;7 11", "7 11;3 6\tYork New"])
def test_fragments_that_only_white_space_parts_are_one_entity(save, labels, gap, edges):
    save(f"In New{gap}York{gap}Rain", "a.txt")
    assert labels(f"T1\tLOC {edges}\n", "a.ann") == ["In/O New/B-LOC York/I-LOC", "Rain/O"]


def test_two_spans_that_white_space_parts_stay_two(save, labels):
    save("Ada\nBo", "a.txt")
    assert labels("T1\tP 0 3\tAda\nT2\tP 4 6\tBo\n", "a.ann") == ["Ada/B-P", "Bo/B-P"]


@pytest.mark.parametrize("bad", ["T3\tPER 8\n", "T3\tPER 0 1\tZ\n"])
def test_a_document_with_a_bad_line_is_left_out_whole(save, bad):
    for name, standoff in ("a", STANDOFF + bad), ("b", STANDOFF):
        save(TEXT, f"{name}.txt")
        folder = save(standoff, f"{name}.ann").parent
    with pytest.warns(ChaintagWarning, match="skipped"):
        assert {s.file for s in read(folder, skip_bad=True)} == {str(folder / "b.txt")}
