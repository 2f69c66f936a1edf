import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read
from chaintag.errors import ChaintagError, ChaintagWarning

FIRST = (
    "7|t|Gout and a|b\n7|a|Zinc eased type   II   pain.\n"
    "7\t0\t4\tGout\tDisease\tD1\t\n"
    "7\t13\t17\tZinc\tChemical\n"
    '7\t24\t40\ttype " II " pain\tDisease\tD2|D3\ta|b\n'
    "7\tCID\tD4\tD1\n7\tPositive_Correlation\t11\tD1\tNovel\n"
)
SECOND = "71|t|Mumps\n71|a|\n71\t0\t5\tMumps\tDisease\tD5\n"
ENTITIES = [["Gout"], ["Zinc", "type   II   pain"], ["Mumps"]]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "content",
    [f"\n{FIRST}\n\n{SECOND}\n", FIRST + SECOND, f"{FIRST}\n{SECOND}".replace("\n", "\r\n")],
)
def test_offsets_run_from_the_title_on_into_the_abstract(save, content):
    sentences = read(save(content))
    assert [[entity.text for entity in s.entities] for s in sentences] == ENTITIES
    assert [(s.document, s.id) for s in sentences] == [(0, "7"), (0, "7"), (1, "71")]


@pytest.mark.parametrize("start", [5, 7])
def test_spaces_after_a_title_count_if_the_mentions_say_so(labels, start):
    content = f"7|t|Gout  \n7|a|Zinc\n7\t{start}\t{start + 4}\tZinc\tX \n"
    assert labels(content) == ["Gout/O", "Zinc/B-X"]


def test_an_article_is_one_text_to_tag_and_keeps_its_id(save):
    given = list(read_inputs(save(FIRST + SECOND)))[1]
    assert (given.content, given.fields) == ("Mumps\n", {"id": "71"})


@pytest.mark.parametrize(
    "bad",
    ["7\t1\t5\tGout\tDisease", "7\t0\t4\tGout", "8\t0\t4\tGout\tX", "7\tO\t4\tGout\tX", "8|a|Lost"],
)
def test_a_bad_line_is_named_and_can_be_skipped(save, bad):
    path = save(f"{FIRST}{bad}\n\n{SECOND}")
    with pytest.raises(ChaintagError, match=r"(?s):8: .*--skip-bad"):
        read(path)
    with pytest.warns(ChaintagWarning, match="skipped"):
        assert len(read(path, skip_bad=True)) == (3 if "|a|" in bad else 1)
