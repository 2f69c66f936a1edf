import pytest

from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.reading import read
from chaintag.errors import ChaintagError, ChaintagWarning

pytestmark = pytest.mark.filterwarnings("error")


@pytest.mark.parametrize("mark", "/|_")
def test_the_last_separator_parts_a_word_from_its_tag(save, mark):
    path = save(
        f"\tEva{mark}np  a{mark}b{mark}nn {mark}{mark}sym .{mark}.\r\n\r\nGo{mark}vb .{mark}."
    )
    first, second = read(path)
    assert first.tokens == ("Eva", f"a{mark}b", mark, ".")
    assert (first.tags, second.line_of(1)) == (("np", "nn", "sym", "."), 3)
    assert [given.content for given in read_inputs(path)] == [first.tokens, second.tokens]


def test_the_parts_of_a_word_are_numbered_like_columns(save, labels):
    content = "\nEva|NNP|I-PER and/or|CC|O ||SYM|O\n"
    assert labels(content) == ["Eva/I-PER and/or/O |/O"]
    assert labels(content, column=2) == ["Eva/NNP and/or/CC |/SYM"]
    assert read(save(content), columns=[2])[0].columns == {"2": ("NNP", "CC", "SYM")}


def test_the_penn_treebanks_escaped_slash_is_a_slash(labels):
    assert labels("ate/VBD 1\\/2/CD\n") == ["ate/VBD 1/2/CD"]


def test_a_title_is_skipped_with_a_warning(labels):
    with pytest.warns(ChaintagWarning, match=":1: skipped as a title"):
        assert labels("My tagged text\n\nEva/B_PER waits/O\n") == ["Eva/B-PER waits/O"]


def test_a_word_without_its_tag_is_refused_at_its_line_or_skipped(labels):
    content = "Eva/NNP waits/VBZ ./.\nAli/NNP runs ./.\nGo/VB on/RP\n"
    with pytest.raises(
        ChaintagError, match=r':2: expected word/TAG, but found "runs"\n.*--skip-bad'
    ):
        labels(content)
    with pytest.warns(ChaintagWarning, match="skipped"):
        assert labels(content, skip_bad=True) == ["Eva/NNP waits/VBZ ./.", "Go/VB on/RP"]


@pytest.mark.parametrize(
    "text",
    [
        "He/she and/or they drove 90 km/h.",
        "and/or he/she his/her",
        "https://example.org/a https://example.org/b",
        "1/2/2020 3/4/2021",
        "I/O A/B w/o",
        "src/main.py ./setup.py",
        "./configure ./build",
        "snake_case other_name",
        "Home|News About|Contact",
    ],
)
def test_prose_with_slashes_stays_text(save, text):
    assert [given.content for given in read_inputs(save(f"{text}\n" * 3))] == [text] * 3
