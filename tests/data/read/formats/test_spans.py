import json

import pytest

from chaintag.data.read.reading import read
from chaintag.errors import ChaintagError, ChaintagWarning


def marked(text, *spans):
    return json.dumps({"text": text, "label": spans})


def test_a_span_that_cuts_a_word_splits_it_with_a_warning(labels):
    with pytest.warns(ChaintagWarning, match=':1: L "Oslo" cuts a word in "the Oslobased"'):
        assert labels(marked("the Oslobased", (4, 8, "L"))) == ["the/O Oslo/B-L based/O"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("text", "start"), [("#Oslo", 1), ("pro-Oslo", 4), ("我在北京大学里", 2)])
def test_an_edge_at_a_mark_or_in_an_unspaced_script_cuts_no_word(save, text, start):
    (sentence,) = read(save(marked(text, (start, start + 4, "L"))))
    assert sentence.entities[0].text == text[start : start + 4]


@pytest.mark.filterwarnings("error")
def test_a_span_that_is_listed_twice_is_one_entity(labels):
    assert labels(marked("Ada", (0, 3, "P"), (0, 3, "P"))) == ["Ada/B-P"]


def test_spaces_at_a_spans_edges_are_left_out(save):
    (entity,) = read(save(marked("🙂 to  La  Paz now", (5, 14, "L"))))[0].entities
    assert (entity.text, entity.start_char, entity.end_char) == ("La  Paz", 6, 13)


def test_a_text_is_cut_into_sentences_but_never_inside_an_entity(labels):
    assert labels(marked("See Oh! Calcutta. Go", (4, 16, "W"))) == (
        ["See/O Oh/B-W !/I-W Calcutta/I-W ./O", "Go/O"]
    )


def test_of_overlapping_spans_the_longest_wins_and_the_rule_is_reported(labels):
    content = marked("Bank of Japan", (8, 13, "LOC"), (0, 13, "ORG"))
    with pytest.warns(ChaintagWarning, match='LOC "Japan" overlaps ORG .* longest span wins'):
        assert labels(content) == ["Bank/B-ORG of/I-ORG Japan/I-ORG"]
    assert labels(content, map_types={"ORG": None}) == ["Bank/O of/O Japan/B-LOC"]


def test_a_span_over_nothing_is_reported(labels):
    with pytest.warns(ChaintagWarning, match="holds no token"):
        assert labels(marked("a  b", (1, 2, "X"))) == ["a/O b/O"]


@pytest.mark.parametrize(("text", "start"), [("🙂🙂 Ada", 5), ("ab\r\n\r\nAda", 4)])
def test_offsets_counted_in_another_way_are_found_by_the_spans_text(save, text, start):
    span = {"start": start, "end": start + 3, "label": "P", "text": "Ada"}
    assert read(save(marked(text, span)))[-1].entities[0].text == "Ada"


def test_offsets_that_do_not_fit_the_text_are_refused(labels):
    with pytest.raises(ChaintagError, match="not within the text's 3 characters"):
        labels(marked("Ada", (0, 4, "P")))
    with pytest.raises(ChaintagError, match='should be "Ada", but the text there is "o A"'):
        labels(marked("So Ada", {"start": 1, "end": 4, "label": "P", "text": "Ada"}))
