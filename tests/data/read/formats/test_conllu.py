import pytest

from chaintag.data.read.reading import read
from chaintag.errors import ChaintagError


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
