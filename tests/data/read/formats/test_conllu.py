import io
from types import SimpleNamespace

import pytest

from chaintag.cli.main import main
from chaintag.data.annotation import Annotation
from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read
from chaintag.data.write.layout import OutputLayout
from chaintag.errors import ChaintagError, ChaintagWarning
from tests.answers import write_answers
from tests.data import layered

pytestmark = pytest.mark.filterwarnings("error")


def word(number, form, upos="_", xpos="_"):
    return f"{number}\t{form}\t_\t{upos}\t{xpos}\t_\t_\t_\t_\t_\n"


TREEBANK = (
    "# newdoc id = a\n# text = We're  #1\n"
    + word("1-2", "We're")
    + word(1, "We", "PRON", "PRP")
    + word(2, "'re", "AUX", "VBP")
    + word("2.1", "are", "AUX")
    + word(3, "#1", "NUM", "CD")
    + "\n# newdoc id = b\n# text = au\n"
    + word(1, "à", "ADP", "IN")
    + word(2, "le", "DET", "DT")
)


@pytest.mark.parametrize("name", ["a.conllu", "a.conll", "a.txt"])
def test_ranges_and_empty_nodes_are_not_tokens(labels, name):
    assert labels(TREEBANK, name) == ["We/PRON 're/AUX #1/NUM", "à/ADP le/DET"]


def test_the_column_is_chosen_by_its_name(labels):
    assert labels(TREEBANK, column="XPOS")[1] == "à/IN le/DT"
    with pytest.raises(ChaintagError, match="no such column among id, form"):
        labels(TREEBANK, column="ner")


def test_tokens_have_offsets_where_they_spell_the_text(save):
    first, second = read(save(TREEBANK))
    assert (first.offsets, first.lines, first.document) == (((0, 2), (2, 5), (7, 9)), (4, 5, 7), 0)
    assert (second.offsets, second.document) == (None, 1)


def test_universal_ner_has_its_tag_third(labels):
    content = "# text = 10 000 Faro\n1\t10 000\tO\t-\t-\n2\tFaro\tB-LOC\t-\tannotator\n"
    assert labels(content) == labels(content, "a.iob2") == ["10 000/O Faro/B-LOC"]


def test_a_short_row_or_an_empty_tag_column_is_refused(labels):
    with pytest.raises(ChaintagError, match=":12: expected a word's number and 9 more"):
        labels(TREEBANK.replace(word(2, "le", "DET", "DT"), "2\tle\n"), "a.conllu")
    with pytest.raises(ChaintagError, match='holds only "_"'):
        labels(word(1, "a"))


@pytest.mark.parametrize("rest", ["B-LOC#O\ts", "-\tb", "-\t-\ts", "B-ORG\tB-ORG"])
def test_universal_ner_has_its_tag_third_whatever_follows(labels, rest):
    content = f"1\tin\tO\t{rest}\n2\tFaro\tB-LOC\t{rest}\n3\t.\tO\t\t\n"
    assert labels(content, "a.iob2") == ["in/O Faro/B-LOC ./O"]


def test_conllu_plus_is_read_by_its_further_column(labels):
    names = "ID FORM LEMMA UPOS XPOS FEATS HEAD DEPREL DEPS MISC NER"
    rows = word(1, "Ada", "X").replace("\n", "\tB-PER\n") + word(2, "ran", "X")[:-1] + "\tO\n"
    assert labels(f"# global.columns = {names}\n{rows}", "a.conllu") == ["Ada/B-PER ran/O"]


@pytest.mark.filterwarnings("error")
def test_a_word_with_no_features_is_not_warned_of(labels):
    content = word(1, "We", xpos="Number=Plur") + word(2, ".")
    assert labels(content, "a.conllu", column="xpos") == ["We/Number=Plur ./_"]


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
    record = SimpleNamespace(annotations={"": Annotation(("T",) * len(before))})
    answer = SimpleNamespace(record=lambda: record)
    write_answers(
        [(given, answer)], out := io.StringIO(), to=None, layout=OutputLayout(chosen=[column])
    )
    assert out.getvalue() == treebank(*after)


def test_a_layer_that_was_written_to_misc_is_read_by_its_name(tmp_path):
    table, treebank = tmp_path / "a.tsv", tmp_path / "a.conllu"
    table.write_text("token\tupos\tner\tgloss\nAda\tPROPN\tB-PER\tname\nran\tVERB\tO\trun\n\n")
    assert main(["convert", str(table), str(treebank), "--column", "upos,ner,gloss"]) == 0
    (before,), (after,) = (read(path, column="upos,ner,gloss") for path in (table, treebank))
    assert after.layers == before.layers


def test_a_name_that_is_no_column_and_no_key_is_refused(tmp_path):
    (path := tmp_path / "a.conllu").write_text(layered.TREEBANK)
    assert read(path, column="upos,ner", nested=True)[1].spans == ((0, 3, "ORG"), (2, 3, "LOC"))
    with pytest.raises(ChaintagError, match="chunk: no such column"):
        read(path, column="upos,chunk")
