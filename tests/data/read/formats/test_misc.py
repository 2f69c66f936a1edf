import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.data.write.columns import fill
from chaintag.errors import ChaintagError, ChaintagWarning

pytestmark = pytest.mark.filterwarnings("error")


def treebank(*cells, upos="X"):
    words = (
        f"{at}\tw{at}\t_\t{upos}\t_\t_\t0\tdep\t_\t{cell}\n" for at, cell in enumerate(cells, 1)
    )
    return "1-2\tww\t_\t_\t_\t_\t_\t_\t_\t_\n" + "".join(words) + "\n"


CELLS = ("NE=B-PER|Lang=en", "SpaceAfter=No|NE=I-PER", "_", "Chunk=B|OldNE=x")
ENTITIES = ["w1/B-PER w2/I-PER w3/O w4/O"]


@pytest.mark.parametrize("column", ["misc:NE", "MISC:ne", "misc", 10])
def test_a_word_without_the_key_is_outside_every_entity(labels, column):
    assert labels(treebank(*CELLS), column=column) == ENTITIES


def test_a_key_may_hold_plain_tags(labels):
    with pytest.warns(ChaintagWarning, match="empty column"):
        assert labels(treebank(*CELLS), column="misc:Lang") == ["w1/en w2/_ w3/_ w4/_"]


def test_entities_are_found_by_themselves_only_where_upos_is_empty(labels):
    assert labels(treebank(*CELLS, upos="_")) == ENTITIES
    with pytest.warns(ChaintagWarning, match="pass --column misc:NE$"):
        assert labels(treebank(*CELLS)) == ["w1/X w2/X w3/X w4/X"]
    with pytest.raises(ChaintagError, match="Pass --column misc:A or --column misc:B"):
        labels(treebank("A=B-X|B=B-Y", upos="_"))


def test_a_key_that_no_word_has_is_refused_with_those_there_are(labels):
    with pytest.raises(ChaintagError, match=r"no word has name= .*Lang, NE, OldNE"):
        labels(treebank(*CELLS), column="misc:name")


@pytest.mark.parametrize(
    ("column", "before", "after"),
    [
        ("misc:NE", CELLS, ["NE=T|Lang=en", "SpaceAfter=No|NE=T", "NE=T", "Chunk=B|OldNE=x|NE=T"]),
        ("misc", CELLS[:2], ["NE=T|Lang=en", "SpaceAfter=No|NE=T"]),
        ("misc", ["SpaceAfter=No", "_"], ["SpaceAfter=No|NER=T", "NER=T"]),
        ("10", ["B-PER|SpaceAfter=No", "O"], ["T|SpaceAfter=No", "T"]),
    ],
)
def test_tagging_changes_nothing_but_the_keys_value(save, column, before, after):
    (given,) = read_inputs(save(treebank(*before)), column=column)
    assert fill(given.frame, ["T"] * len(before)) == treebank(*after)
