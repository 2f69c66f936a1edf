import csv
import io
import json

import numpy as np
import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read, read_corpus
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError, ChaintagWarning

pytestmark = pytest.mark.filterwarnings("error")

SENTENCES = [
    (["Eva", "'s", '"', "a,b", "\\", "😀", "[", "]"] * 5, ["B-PER", *["O"] * 7] * 5),
    (["Köln"], ["B-LOC"]),
    (["Ali", "Khan", "waits"], ["B-PER", "I-PER", "O"]),
]
CLEAN = [" ".join(map("/".join, zip(*pair, strict=True))) for pair in SENTENCES]
PRINTERS = {
    "spaces": " ".join,
    "Python": repr,
    "JSON": json.dumps,
    "tight JSON": lambda items: json.dumps(items, separators=",:"),
    "NumPy's str": lambda items: str(np.array(items)),
    "NumPy's repr": lambda items: repr(np.array(items, dtype=object)),
    "NumPy's scalars": lambda items: repr(list(np.array(items))),
    "data frame": lambda items: f"[{', '.join(items)}]",
}


def table(printer, header=("", "tokens", "ner_tags"), delimiter=","):
    out = io.StringIO()
    rows = [(at, *map(printer, pair)) for at, pair in enumerate(SENTENCES)]
    csv.writer(out, delimiter=delimiter).writerows([header, *rows] if header else rows)
    return out.getvalue()


@pytest.mark.parametrize("header", [("", "tokens", "ner_tags"), ("Nr", "Satz", "Etiketten"), None])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("way", PRINTERS)
def test_a_sentence_reads_the_same_however_its_cells_were_printed(labels, way, delimiter, header):
    assert labels(table(PRINTERS[way], header, delimiter)) == CLEAN


def test_a_quotation_mark_between_tabs_may_be_a_token(labels):
    content = '" Eva waits\tO B-PER O\nHe said "\tO O O\n'
    assert labels(content) == ['"/O Eva/B-PER waits/O', 'He/O said/O "/O']


def test_columns_are_found_and_chosen_as_in_a_table_of_tokens(save, labels):
    content = "Batch 2\n\nner,pos,sentence,note\nB-PER O,NNP VBZ,Eva waits,not yet checked\n"
    assert labels(content) == ["Eva/B-PER waits/O"]
    assert labels(content, column="pos") == ["Eva/NNP waits/VBZ"]
    assert read(save(content), columns=["pos"])[0].columns == {"pos": ("NNP", "VBZ")}


def test_gold_and_predictions_may_share_a_row(save):
    path = save("words,gold,pred\nEva waits,B-PER O,O O\n")
    for side, tags in ("gold", ("B-PER", "O")), ("predicted", ("O", "O")):
        with Source(path) as source:
            assert read_corpus(source, side=side).sentences[0].tags == tags


def test_integer_tags_take_the_names_that_are_given(labels):
    content = "tokens,ner_tags\n['Eva' 'waits'],[1 0]\n"
    assert labels(content, tag_names=["O", "B-PER"]) == ["Eva/B-PER waits/O"]
    with pytest.warns(ChaintagWarning, match="--tag-names"):
        labels(content)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("['a' 'b'],['O']", "has 1 items, for 2 tokens"),
        ("['a' 'b']", "not a whole list"),
        ("['a' ... 'b'],['O' ... 'O']", "not a whole list"),
        ("['a' 'b,['O' 'O']", "not a whole list"),
        ("['\\ud83d'],['O']", "not a whole list"),
        ("['a' ''],['O' 'O']", "an empty item"),
    ],
)
def test_a_faulty_row_is_refused_at_its_line_or_skipped(labels, row, message):
    content = f"tokens,tags\n['Eva'],['B-PER']\n{row}\n['Ali'],['B-PER']\n"
    with pytest.raises(ChaintagError, match=f"(?s):3: .*{message}.*--skip-bad"):
        labels(content)
    with pytest.warns(ChaintagWarning, match="skipped"):
        assert labels(content, skip_bad=True) == ["Eva/B-PER", "Ali/B-PER"]


@pytest.mark.parametrize(
    ("content", "given"),
    [
        ("id,tokens\n7,['Eva' 'waits']\n", ("Eva", "waits")),
        ("Eva waits\tB-PER O\n", ("Eva", "waits")),
        ("text,labels\nEva waits,B-PER O\n", "Eva waits"),
        ("Eva waits, Ali runs\n", "Eva waits, Ali runs"),
        ("[laughs]\n", "[laughs]"),
        ("See pages, 12 13\n", "See pages, 12 13"),
    ],
)
def test_tagging_takes_tokens_only_where_the_file_shows_them(save, content, given):
    assert [one.content for one in read_inputs(save(content))] == [given]


def test_span_tags_may_be_joined_by_commas(labels):
    content = 'sentence,word_labels\n"Ada , Bo","B-PER,O,B-PER"\nin Oslo,"O,B-LOC"\n'
    assert labels(content, "a.csv") == ["Ada/B-PER ,/O Bo/B-PER", "in/O Oslo/B-LOC"]


@pytest.mark.parametrize("before", [1, 60, 3100])
def test_quotation_marks_between_tabs_are_words_wherever_they_first_come(labels, before):
    content = "Ada ran\tB-PER O\n" * before + '"Oslo" won\tB-LOC O\n" Bo "\tO B-PER O\n'
    assert labels(content, "a.tsv")[before:] == ['"Oslo"/B-LOC won/O', '"/O Bo/B-PER "/O']


@pytest.mark.parametrize("header", ["", "text\tlabels\n"])
def test_a_text_and_a_sequence_of_tags_are_never_one_token_and_its_tag(labels, header):
    with pytest.raises(ChaintagError, match="no column has a tag for each of its words"):
        labels(header + "北京很大\tB-LOC I-LOC O O\n上海也大\tB-LOC I-LOC O O\n", "a.tsv")
