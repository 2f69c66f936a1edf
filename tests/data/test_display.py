from xml.etree import ElementTree

from chaintag import Entity, Sentence
from tests.making import flat_record


def outline(record):
    """The record's HTML as text, with square brackets for its marks and | before a label."""

    def walk(element):
        inner = (element.text or "") + "".join(walk(c) + (c.tail or "") for c in element)
        return {"mark": "[{}]", "bdi": "|{}", "rt": "/{}", "ruby": "{}", "div": "{}"}[
            element.tag
        ].format(inner)

    return walk(ElementTree.fromstring(record._repr_html_()))


def test_a_text_keeps_its_spacing_around_its_entities(tagger):
    record = tagger.tag(" Siemens  left\r\nLisbon. ", forced=[(1, 8, "ORG"), (16, 22, "LOC")])
    assert outline(record) == " [Siemens|ORG]  left\n[Lisbon|LOC]. "


def test_nested_entities_are_marked_inside_one_another():
    spans = (2, 3, "LOC"), (0, 3, "ORG"), (2, 3, "GPE"), (0, 1, "X"), (3, 4, "X")
    tags = "B-ORG", "I-ORG", "I-ORG", "B-X"
    sentence = Sentence(("Bank", "of", "China", "says"), tags, spans=spans)
    assert outline(sentence) == "[[Bank|X] of [[China|GPE]|LOC]|ORG] [says|X]"


def test_plain_tags_stand_above_their_tokens():
    assert outline(Sentence(("<b>", "bark"), ("NOUN", "<i>"))) == "<b>/NOUN bark/<i>"
    assert outline(Sentence(("dogs", "bark"))) == "dogs bark"
    assert outline(Sentence(())) == ""


def test_text_and_types_stay_text():
    tokens, kind = ("<script>", "&amp;", "$5\ud800", "\u202e"), '"><img src=x>'
    record = flat_record(tokens, ("O",) * 4, (1.0,) * 4, (Entity(kind, "", 0, 1, 0.5),))
    assert outline(record) == f"[<script>|{kind}] &amp; $5\\ud800 \\u202e"
    assert "mathjax_ignore" in record._repr_html_()
