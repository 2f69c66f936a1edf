import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.options import ReadOptions
from chaintag.data.read.sniff.format import describe
from chaintag.data.read.source import Source


def test_sniffing_describes_a_table_and_leaves_every_line_to_the_parser(save):
    content = "Exported today\nSentence;Word;Lemma;Tag\n1;Ada;ada;B-PER\n1;wrote;write;O\n"
    with Source(save(content)) as source:
        table, _ = describe(source, ReadOptions(columns=["lemma"]))
        assert "".join(source.lines()) == content
    assert (table.format, table.dialect.separator, table.first_line) == ("csv", ";", 3)
    assert (table.roles.sentence, table.roles.token, table.roles.tags) == (0, 1, {"": 3})
    assert table.features == {"lemma": 2}


def test_cells_that_span_lines_lose_no_row_at_the_samples_end(save):
    rows = "".join(f'{number},"a b\nc {number}"\n' for number in range(3100))
    texts = [given.content for given in read_inputs(save("id,text\n" + rows, "texts.csv"))]
    assert texts == [f"a b\nc {number}" for number in range(3100)]


@pytest.mark.parametrize(("first", "second"), [("B-PER", "O"), ("name", "other")])
def test_format_csv_cuts_at_commas_though_the_cells_hold_tabs(labels, first, second):
    content = f"Ada\tLovelace,{first}\nwrote\tnotes,{second}\n"
    assert labels(content, format="csv") == [f"Ada\tLovelace/{first} wrote\tnotes/{second}"]


@pytest.mark.parametrize(
    ("format", "content"),
    [
        ("csv", "Ada\tB-PER\nwrote\tO\n"),
        ("csv", "Ada\ta,b\tB-PER\nwrote\tc,d\tO\n"),
        ("conll", "Ada,B-PER\nwrote,O\n"),
        ("conll", "Ada, B-PER\nwrote, O\n"),
        ("conll", "Sentence #,Word,Tag\nSentence: 1,Ada,B-PER\nSentence: 1,wrote,O\n"),
    ],
)
def test_a_named_format_gives_way_to_a_separator_that_fits_better(labels, format, content):
    assert labels(content, format=format) == ["Ada/B-PER wrote/O"]
