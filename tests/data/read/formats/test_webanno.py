import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read
from chaintag.errors import ChaintagError, ChaintagWarning

pytestmark = pytest.mark.filterwarnings("error")

ENTITY = "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value"
POS = "#T_SP=de.tudarmstadt.ukp.dkpro.core.api.lexmorph.type.pos.POS|PosValue"
LABEL = "#T_SP=custom.Span|label"


def export(layers, *rows):
    body = (row if row[:1] in "#" else row.replace(" ", "\t") + "\t" for row in rows)
    return "\n".join(["#FORMAT=WebAnno TSV 3.3", *layers, "", "", *body, ""])


def entities(path, **options):
    return [(e.text, e.type) for sentence in read(path, **options) for e in sentence.entities]


def test_ids_join_tokens_and_part_neighbours(save):
    rows = ["1-1 0-3 Eva *[1] PER[1]", "1-2 4-7 Roy *[1] PER[1]", "1-3 8-11 Ali * PER"]
    rows += ["1-4 12-14 Bo Q1 PER", "1-5 14-15 . _ _"]
    path = save(export([ENTITY], "#Sentence.id=s1", "#Text=Eva", "#Text=Roy Ali Bo.", *rows))
    with pytest.warns(ChaintagWarning, match=r"NamedEntity.value was read"):
        assert entities(path) == [("Eva\nRoy", "PER"), ("Ali", "PER"), ("Bo", "PER")]
    assert entities(path, column="value") == entities(path, column=5)
    assert next(read_inputs(path)).content == ("Eva", "Roy", "Ali", "Bo", ".")


def test_of_stacked_spans_the_outermost_is_read(save):
    path = save(export([LABEL], "1-1 0-4 Riga LOC[1]|ORG[2]", "1-2 5-9 Port ORG[2]"))
    with pytest.warns(ChaintagWarning, match=':5: LOC "Riga" overlaps ORG "Riga Port"'):
        assert entities(path) == [("Riga Port", "ORG")]


def test_escapes_are_undone_in_tokens_and_labels(labels):
    rows = [r"1-1 0-3 a\_b WORK\_OF\|ART\[1\]", r"1-2 4-5 \; \*", "1-3 6-7 _ _", r"1-4 8-10 \n _"]
    assert labels(export([LABEL], *rows)) == [r"a_b/B-WORK_OF|ART[1] ;/B-* _/O \n/O"]


def test_a_sub_token_splits_its_token_by_utf16_offsets(save):
    rows = ["1-1 20-25 😀New _", "1-1.1 22-25 New LOC[4]", "1-2 26-33 Yorkers _"]
    with pytest.warns(UserWarning, match="cuts a word"):
        (sentence,) = read(save(export([LABEL], *rows, "1-2.1 26-30 York LOC[4]")))
    assert sentence.tokens == ("😀", "New", "York", "ers")
    assert (sentence.tags, sentence.lines) == (("O", "B-LOC", "I-LOC", "O"), (5, 5, 7, 7))


def test_a_span_without_a_label_is_reported_unless_its_layer_has_none(save):
    rows = ["1-1 0-3 Eva *", "1-2 4-7 Ali PER"]
    with pytest.warns(ChaintagWarning, match=':5: the span "Eva" has no label'):
        assert entities(save(export([LABEL], *rows))) == [("Ali", "PER")]
    assert entities(save(export(["#T_SP=custom.Name|"], rows[0]))) == [("Eva", "Name")]


def test_entities_are_preferred_among_layers_and_any_other_can_be_chosen(labels):
    frame = "#T_SP=custom.Frame|ROLE_custom.Frame:roles_custom.Link|custom.Span"
    relation = "#T_RL=custom.Relation|label|BT_custom.Span"
    rows = ["1-1 0-3 Eva NNP _ _ PER agent 1-2", "1-2 4-9 waits VBZ who 1-1 _ _ _"]
    content = export([POS, frame, LABEL, relation], *rows)
    with pytest.warns(ChaintagWarning, match=r"Span.label was read.*another of POS.PosValue$"):
        assert labels(content) == ["Eva/B-PER waits/O"]
    assert labels(content, column="POS.PosValue") == ["Eva/NNP waits/VBZ"]
    with pytest.raises(ChaintagError, match=r"no such feature among POS.PosValue, Span.label"):
        labels(content, column="lemma")


def test_exports_that_are_joined_are_documents(save):
    one = export([LABEL], "1-1 0-3 Eva PER", "2-1 4-7 Ali PER")
    assert [sentence.document for sentence in read(save(one * 2))] == [0, 0, 1, 1]


def test_joined_exports_may_declare_different_layers_in_any_order(save):
    documents = [
        export([POS], "1-1 0-2 Go VB"),
        export([ENTITY], "1-1 0-3 Eva * PER"),
        "\ufeff" + export([POS, ENTITY], "1-1 0-4 Oslo NNP * LOC"),
        export([ENTITY, POS], "1-1 0-3 Ali * PER NNP"),
    ]
    path = save("".join(documents))
    sentences = read(path, column="NamedEntity")
    assert [s.tags for s in sentences] == [("O",), ("B-PER",), ("B-LOC",), ("B-PER",)]
    assert [s.document for s in sentences] == [0, 1, 2, 3]
    with pytest.warns(ChaintagWarning, match="no annotation of POS"):
        both = read(path, column="POS,NamedEntity")
    assert [s.layers["POS"] + s.layers["NamedEntity"] for s in both] == [
        ("VB", "O"),
        ("NNP", "B-LOC"),
        ("NNP", "B-PER"),
    ]


def test_a_joined_document_that_nobody_annotated_is_no_gold(labels):
    content = export([], "1-1 0-3 Ali") + export([LABEL], "1-1 0-3 Eva PER")
    with pytest.warns(ChaintagWarning, match=":1: skipped: the document has no annotation"):
        assert labels(content) == ["Eva/B-PER"]


@pytest.mark.parametrize("row", ["2-2 8-10 Bo", "2-2 8 Bo _", "2-2 8-8  _", "2-1.1 5-9 li _"])
def test_a_faulty_row_is_refused_at_its_line_or_its_sentence_skipped(labels, row):
    content = export([LABEL], "1-1 0-3 Eva PER", "", "2-1 4-7 Ali PER", row)
    with pytest.raises(ChaintagError, match=r"(?s):8: .*--skip-bad"):
        labels(content)
    with pytest.warns(ChaintagWarning, match="skipped"):
        assert labels(content, skip_bad=True) == ["Eva/B-PER"]
