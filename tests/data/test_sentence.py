import pytest

from chaintag.data.annotation import Entity
from chaintag.data.sentence import Sentence
from chaintag.errors import ChaintagError
from tests.making import flat_record


def test_an_entity_has_the_raw_text_between_its_offsets():
    sentence = Sentence(("in", "New", "York"), ("O", "B-L", "I-L"))
    assert sentence.entities == (Entity("L", "New York", 1, 3),)
    raw = Sentence(sentence.tokens, sentence.tags, ((0, 2), (3, 6), (8, 12)), text="in New  York")
    assert raw.entities == (Entity("L", "New  York", 1, 3, None, 3, 12),)


def test_plain_tags_mark_no_entities_even_where_they_look_like_prefixes():
    assert Sentence(("a", "b"), ("B", "I"), scheme="plain").entities == ()
    assert Sentence(("a", "b"), ("B", "NOUN")).entities == ()


def test_there_is_a_tag_for_each_token():
    with pytest.raises(ChaintagError, match="2 tokens but 1 tags"):
        Sentence(("a", "b"), ("O",))


def test_only_raw_text_has_offsets_in_its_json():
    assert flat_record(("a",), ("O",), (0.5,), ()).as_json() == (
        {"tokens": ["a"], "tags": ["O"], "confidences": [0.5], "entities": []}
    )
    entity = Entity("X", "a", 0, 1, 0.5, 0, 1)
    raw = flat_record(("a",), ("B-X",), (0.5,), (entity,), "a", ((0, 1),), ((0, 1),)).as_json()
    assert (raw["text"], raw["offsets"], raw["sentences"]) == ("a", [[0, 1]], [[0, 1]])
    assert raw["entities"][0]["start_char"] == 0
