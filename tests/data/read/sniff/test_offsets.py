import json
import random

import pytest

from chaintag.data.read.reading import read, read_corpus
from chaintag.data.read.source import Source
from chaintag.errors import ChaintagError, ChaintagWarning

pytestmark = pytest.mark.filterwarnings("error")

COUNTS = {
    "characters": len,
    "UTF-16 units": lambda text: len(text.encode("utf-16-le")) // 2,
    "characters with CRLF as one": lambda text: len(text.replace("\r\n", "\n")),
    "UTF-16 units with CRLF as one": lambda text: (
        len(text.replace("\r\n", "\n").encode("utf-16-le")) // 2
    ),
}


def line(before, name, after="", unit="UTF-16 units", **fields):
    span = [COUNTS[unit](before), COUNTS[unit](before + name), "X"]
    return json.dumps({"text": before + name + after, "label": [span], **fields}) + "\n"


def names(path, **options):
    return [entity.text for sentence in read(path, **options) for entity in sentence.entities]


@pytest.mark.parametrize("unit", COUNTS)
@pytest.mark.parametrize("seed", range(5))
def test_spans_without_their_text_are_read_in_the_unit_that_fits(save, unit, seed):
    chance = random.Random(seed)

    def words():
        return "".join(chance.choices(["we ", "saw ", "😀 ", "👍🏽", "so\r\n", "I ", ", "], k=6))

    wanted = chance.choices(["Ada", "New York", "Zürich", "𝐁𝐨"], k=20)
    path = save("".join(line(words(), name, " " + words(), unit) for name in wanted))
    assert names(path) == wanted
    with Source(path) as source:
        assert read_corpus(source).columns.get("offsets", "characters") == unit


def test_other_texts_settle_one_that_fits_both_units(save):
    assert names(save(line("😀 ", "北京", "很大") + line("😀 in ", "Oslo"))) == ["北京", "Oslo"]


@pytest.mark.parametrize(("fields", "name"), [({}, "京很"), ({"Comments": []}, "北京")])
def test_a_tie_is_reported_and_goes_to_the_tools_own_unit(save, fields, name):
    with pytest.warns(ChaintagWarning, match=":1: the offsets are ambiguous") as caught:
        assert names(save(line("😀我在", "北京", "很好", **fields))) == [name]
    assert '"北京"' in str(caught[0].message) and '"京很"' in str(caught[0].message)


@pytest.mark.parametrize("unit", ["characters", "UTF-16 units"])
def test_a_record_may_state_its_unit(save, unit):
    assert names(save(line("😀我在", "北京", "很好", unit, offset_unit=unit))) == ["北京"]


def test_a_text_that_counts_otherwise_than_its_file_is_reported(save):
    content = line("😀 in ", "Oslo", " now") * 3 + line("😀 in ", "Rome", " now", "characters")
    with pytest.warns(ChaintagWarning) as caught:
        read(save(content))
    assert ":4: the offsets are ambiguous" in str(caught[0].message)


def test_one_span_outside_its_text_does_not_shift_the_others(save):
    content = line("😀 in ", "Oslo", " now", "characters") * 3 + line("😀 in ", "Rome")
    with pytest.raises(ChaintagError, match=r":4: .*not within the text's 9 characters"):
        read(save(content))
