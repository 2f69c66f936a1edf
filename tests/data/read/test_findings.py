"""Bad records are left out only when asked, always counted, and never most of a file."""

import pytest

import chaintag
from chaintag.data.read.inputs import read_inputs
from chaintag.data.read.record import Record
from chaintag.data.read.registry import FORMATS, Format
from chaintag.errors import ChaintagError, ChaintagWarning


def parse_words(source, description, options, found):
    for number, line in enumerate(source.lines(), 1):
        with found.skippable():
            if line.startswith("bad"):
                raise source.error(number, "a bad word\nMend it.")
            if line.startswith("fatal"):
                raise source.error(None, "a bad file")
            yield Record(source.name, number, [line.strip()], ["N"])


@pytest.fixture
def words(tmp_path, monkeypatch):
    monkeypatch.setitem(FORMATS, "words", Format(parse_words, suffixes=("words",)))

    def write(text):
        path = tmp_path / "a.words"
        path.write_bytes(text.replace(" ", "\n").encode("latin-1"))
        return path

    return write


def test_bad_records_are_left_out_and_counted(words):
    with pytest.warns(ChaintagWarning) as caught:
        sentences = chaintag.read(words("a bad b bad c"), skip_bad=True)
    assert [s.tokens for s in sentences] == [("a",), ("b",), ("c",)]
    assert "skipped 2 of 5 records" in str(caught[0].message)
    assert "a.words:2: skipped: a bad word" in str(caught[1].message)


def test_the_first_error_names_the_flag_where_it_would_help(words):
    with pytest.raises(ChaintagError, match=r"(?s)a.words:2: a bad word.*2 of 5.*--skip-bad"):
        chaintag.read(words("a bad b bad c"))


@pytest.mark.parametrize(
    "text", ["bad", "bad a bad", "a bad b fatal", "a bad " + "b " * 9000 + "\xff c"], ids=len
)
@pytest.mark.parametrize("skip_bad", [False, True])
def test_the_flag_is_not_named_where_it_would_fail(words, text, skip_bad):
    with pytest.raises(ChaintagError) as caught:
        chaintag.read(words(text), skip_bad=skip_bad)
    assert "--skip-bad" not in str(caught.value)


def test_nothing_is_left_out_of_a_file_that_is_to_be_tagged(words):
    with pytest.raises(ChaintagError, match=r"a bad word\nMend it\.$"):
        list(read_inputs(words("a bad b")))
