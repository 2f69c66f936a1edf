"""The options `patterns` and `types`."""

import json
import random
from dataclasses import replace

import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.data.tagset import TagSet
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.families.loading import open_tagger
from chaintag.runtime.patterns.matching import Matcher
from chaintag.runtime.patterns.reading import Name
from tests.making import with_first_layer
from tests.paths import RELEASE_MODELS, STORED

TEXT = "Marie Curie's trip ended in Lisbon. Write to ada@example.org about the zorblat  widget."
RECORDS = [
    {"label": "EMAIL", "regex": r"\S+@\S+\w"},
    {"label": "ORG", "pattern": [{"LOWER": "zorblat"}, {"lower": "widget"}]},
    {"label": "PRODUCT", "pattern": "widget", "id": "w"},
]


@pytest.fixture(scope="module")
def stored():
    return chaintag.load(STORED, threads=1)


@pytest.fixture
def write(tmp_path):
    def write(content, name="patterns.jsonl"):
        lines = content if isinstance(content, str) else "\n".join(map(json.dumps, content))
        (tmp_path / name).write_bytes(lines.encode())
        return tmp_path / name

    return write


def found(record):
    return [(entity.text, entity.type) for entity in record.entities]


def assert_sound(record, scheme):
    tagset, spans = TagSet((), scheme), [(e.start, e.end, e.type) for e in record.entities]
    assert list(record.tags) == tagset.encode(spans, len(record.tokens))
    for entity in record.entities if record.text else ():
        assert record.text[entity.start_char : entity.end_char] == entity.text


def test_patterns_force_known_types_add_new_ones_and_the_longer_match_wins(stored, write):
    record = stored.tag(TEXT, patterns=write(RECORDS), nbest=3)
    assert found(record)[-2:] == [("ada@example.org", "EMAIL"), ("zorblat  widget", "ORG")]
    assert {("Marie Curie", "PER"), ("Lisbon", "LOC")} <= set(found(record))
    assert [entity.confidence for entity in record.entities[-2:]] == pytest.approx([1, 1], abs=1e-5)
    assert record.nbest[0].tags == record.tags and all("B-EMAIL" in p.tags for p in record.nbest)
    assert_sound(record, "BIO")


@pytest.mark.parametrize("name", ["crf", "iob1", "features", "history", "transformer-crf", "onnx"])
def test_patterns_work_with_every_family_on_texts_and_tokens(name, write):
    tagger, patterns = chaintag.load(RELEASE_MODELS / name, threads=1), write(RECORDS)
    text = "a widget widget for Zorblat Widget zorblat widget"
    for record in tagger.tag([text, text.split()], patterns=patterns):
        assert {(1, 2, "PRODUCT"), (2, 3, "PRODUCT"), (4, 6, "ORG"), (6, 8, "ORG")} <= {
            (e.start, e.end, e.type) for e in record.entities
        }
        assert_sound(record, tagger.scheme)


def test_matches_that_touch_stay_two_entities_where_the_scheme_cannot_part_them(stored, write):
    tagset = TagSet(("O", "I-LOC", "I-ORG", "I-PER"), "IO")
    tagger = open_tagger(with_first_layer(stored.model, tagset=tagset), 1)
    record = tagger.tag("acme acme", patterns=write("acme", "org.txt"))
    assert (found(record), record.tags) == ([("acme", "ORG")] * 2, ("I-ORG", "I-ORG"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("firm.txt", "\ufeff\r\nAcme, Inc.\r\n\r\n"),
        ("a.tsv", "Acme, Inc.\tFIRM\t\n"),
        ("a.csv", 'Name,Type\n"Acme, Inc.",FIRM\n'),
        ("a.csv", "label;pattern\nFIRM;Acme, Inc.\n;\n"),
        ("a.json", '[\n {"label": "FIRM",\n  "pattern": "Acme , Inc."}\n]'),
        ("a.txt", '{"label": "FIRM", "pattern": [{"ORTH": "Acme,"}, {"TEXT": "Inc."}]}\n\n'),
        ("a.txt", '[\n{"label": "FIRM", "pattern": "Acme, Inc."}]'),
        ("a.csv", "Acme, Inc.;FIRM\n"),
        ("a.csv", "sep=;\nAcme, Inc.;FIRM\n"),
        ("a.csv", 'Our clients\n\nid,Type,Name,note\n7,FIRM, "Acme, Inc.",old\n'),
        ("a.tsv", "Acme, Inc.\tFIRM\nname\ttype\nZorblat\tFIRM"),
        ("a.tsv", '\t"Acme, Inc."\t"FIRM"\n'),
        ("a.tsv", "FIRM\tAcme, Inc.\nFIRM\tZorblat\n"),
        ("a.txt", '"Acme, Inc.",FIRM\nZorblat,FIRM\n'),
        ("firm.csv", 'name,email\n"Acme, Inc.",js@example.org\n,ir@example.org\n'),
        ("firm.txt", 'name,email\n"Acme, Inc.",js@example.org\n'),
        ("firm.csv", "Clients\nID;Company name;CITY\n7;Acme, Inc.;Ulm\n"),
        ("a.csv", "Report name;Clients\nname;type\nAcme, Inc.;FIRM\n"),
        ("firm.tsv", "Name\tID\nAcme, Inc.\tA\n"),
        ("firm.csv", 'They sued them\n"Acme, Inc."\n'),
        ("a.csv", '```csv\nname,type\n"Acme, Inc.",FIRM\n```\n'),
        ("firm.txt", "Here are some:\n\n1. Zorblat\n2. Acme, Inc.\n"),
        ("firm.md", "- **Acme, Inc.**\n"),
        ("firm.txt", "• Acme, Inc.\n* Zorblat\n"),
        ("firm.txt", "1.\tZorblat\n2.\tAcme, Inc.\n"),
    ],
)
def test_a_list_of_names_reads_alike_however_it_was_saved(stored, write, name, content):
    record = stored.tag("They sued Acme, Inc. today", patterns=write(content, name), types="FIRM")
    assert found(record) == [("Acme, Inc.", "FIRM")]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("at Café O'Neil's door", ["Café O'Neil"]),
        ("at Cafe\u0301\nO’Ne\u00adil", ["Cafe\u0301\nO’Ne\u00adil"]),
        ("Café\n\nO'Neil, café o'neil, Café O'Neill, www.Café", []),
        ("到東京去", ["東京"]),
    ],
)
def test_a_name_matches_whole_tokens_in_its_own_case_and_any_typography(
    stored, write, text, expected
):
    record = stored.tag(text, patterns=write("Café O'Neil\n東京", "x.txt"), types=["X"])
    assert [entity.text for entity in record.entities] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<p>AT&amp;T and <b>Jos&eacute;</b>\n Moe</p>", ["AT&amp;T", "Jos&eacute;</b>\n Moe"]),
        ("\u200eJosé\u200e Moe² of A\u2060T&T", ["José\u200e Moe", "A\u2060T&T"]),
        ('<li>José<li>Moe <a title="AT&T" href="mailto:a@b.org">', []),
        ("<td>a&#64;b.org</td><td>c@d\u00ad.org</td>", ["a&#64;b.org", "c@d\u00ad.org"]),
        ("<i>O’Neil</i> of Acme Inc., not Acme Inc.com", ["O’Neil", "Acme Inc"]),
        (["José\u200e", "Moe\u200e", "AT&amp;T"], ["José\u200e Moe\u200e", "AT&amp;T"]),
    ],
)
def test_html_and_invisible_characters_hide_no_match(stored, write, text, expected):
    tagger = open_tagger(replace(stored.model, tokenizer=Tokenizer()), 1)
    records = [{"label": "X", "pattern": name} for name in ("AT&T", "José Moe", "Acme Inc")]
    records += [{"label": "X", "regex": expression} for expression in (r"\S+@\S+", r"O’\w+")]
    (record,) = tagger.tag([text], patterns=write(records), types=["X"])
    assert [entity.text for entity in record.entities] == expected
    assert_sound(record, "BIO")


def test_the_header_of_a_list_is_no_name_and_initials_are_no_types(stored, write):
    for name, content in ("x.csv", "name\nIBM"), ("a.tsv", "IBM\tX\nSAP\tY"):
        record = stored.tag("the name IBM", patterns=write(content, name), types="X")
        assert found(record) == [("IBM", "X")]


@pytest.mark.parametrize(
    "names",
    [
        ["1. FC Köln", "1. FC Union"],
        ["1. FC Köln", "2. Bundesliga", "Ajax", "Porto"],
        ["Austin, TX", "Boston, MA"],
        ["Acme, LLC", "Zorblat, INC"],
    ],
)
def test_a_names_own_number_is_no_bullet_and_its_own_ending_no_type(stored, write, names):
    patterns = write("\n".join(["```text", *names, "```"]), "x.txt")
    record = stored.tag(f"``` {' and '.join(names)} ```", patterns=patterns, types="X")
    assert [entity.text for entity in record.entities] == names


@pytest.mark.parametrize(
    "content",
    [
        "company,ticker\nApple,AAPL\nTesla,TSLA",
        "word,ner\nApple,ORG\nTesla,ORG\nBosch,ORG",
        "Customer,City\nJo,Ulm\nAl,Ulm\nBo,Ulm",
        "".join(f"{name},{name.lower()}\n" for name in ("Al", "Bo", "Cy", "Di", "Ed", "Jo")),
    ],
)
def test_a_second_column_under_an_unknown_title_or_of_codes_has_no_types(stored, write, content):
    with pytest.raises(ChaintagError, match=r"a\.csv:1: the second column should have types"):
        stored.tag(TEXT, patterns=write(content, "a.csv"))


@pytest.mark.parametrize(
    "name", [r"\d+", "[A-Z]{2}", "INV-.*", "colou?r", "(cat|dog)", "(?i)acme", "^Dr", "x{3}"]
)
def test_a_regular_expression_in_a_list_is_refused(stored, write, name):
    with pytest.raises(ChaintagError, match=r'a\.txt:2: .* "regex"'):
        stored.tag(TEXT, patterns=write(f"Acme\n{name}", "a.txt"))


@pytest.mark.parametrize("name", ["benzo[a]pyrene", "[Cu(NH3)4]+", "C++", "Who?", "E*Trade"])
def test_a_name_may_have_marks(stored, write, name):
    record = stored.tag(f"on {name} now", patterns=write(name, "x.txt"), types="X")
    assert found(record) == [(name, "X")]


def test_a_regular_expression_in_the_place_of_a_json_name_is_pointed_out(stored, write):
    with pytest.warns(chaintag.ChaintagWarning, match=r'jsonl:1: .* as "regex"'):
        stored.tag(TEXT, patterns=write([{"label": "ID", "pattern": r"\d+"}]))


@pytest.mark.parametrize(
    "record", [{"regex": "(a|aa)+$"}, {"pattern": [{"TEXT": {"REGEX": "(a|aa)+$"}}]}]
)
def test_an_endless_regular_expression_is_stopped_and_named(stored, write, record, monkeypatch):
    monkeypatch.setattr("chaintag.runtime.patterns.expressions._SECONDS", 0.01)
    with pytest.raises(ChaintagError, match=r"jsonl:1: the regular expression .\(a\|aa.* stopped"):
        stored.tag("a" * 60 + "b", patterns=write([{"label": "X"} | record]))


def test_a_lists_name_in_lower_case_matches_in_any_case(stored, write):
    patterns = write("aspirin\tDRUG\nNO\tDRUG\napple\tFOOD\nApple\tFIRM", "a.tsv")
    text = "Aspirin, ASPIRIN, no NO, Apple APPLE"
    assert found(stored.tag(text, patterns=patterns, types=["DRUG", "FOOD", "FIRM"])) == [
        *[("Aspirin", "DRUG"), ("ASPIRIN", "DRUG"), ("NO", "DRUG")],
        *[("Apple", "FIRM"), ("APPLE", "FOOD")],
    ]


def test_a_regular_expression_may_cut_a_text_but_not_the_callers_tokens(stored, write):
    options = {"patterns": write([{"label": "ID", "regex": r"\u200b| ?\d*"}]), "types": ["ID"]}
    text, tokens = stored.tag(["\u200b order ab12 or 34", ["order", "ab12", "or", "34"]], **options)
    assert (found(text), found(tokens)) == ([("12", "ID"), ("34", "ID")], [("34", "ID")])


def test_what_the_caller_forces_wins_and_the_type_o_keeps_entities_out(stored, write):
    patterns = write("Lisbon\tO\nMarie Curie\tORG", "a.tsv")
    record = stored.tag(TEXT[:35], patterns=patterns, forced=[(0, 5, "LOC")])
    assert ("Marie", "LOC") in found(record) and "Lisbon" not in dict(found(record))
    record = stored.tag_tokens(["Marie", "Curie"], patterns=patterns, forced=["B-PER", None])
    assert record.entities[0].type == "PER"


def test_types_drops_the_other_entities_and_changes_nothing_else(stored, dev_set):
    pairs = zip(stored.tag(dev_set), stored.tag(dev_set, types=["PER", "LOC"]), strict=True)
    for whole, kept in pairs:
        assert kept.entities == tuple(e for e in whole.entities if e.type != "ORG")
        assert kept.confidences == whole.confidences
        assert_sound(kept, "BIO")


def test_a_changed_file_is_read_again(stored, write):
    for name in "trip", "ended in":
        record = stored.tag(TEXT, patterns=write(name, "x.txt"), types=["X"])
        assert found(record) == [(name, "X")]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", " \n", r"a\.txt: this file has no patterns"),
        ("a.tsv", "Ada\tPER\nBob\n", r"a\.tsv:2: expected a name and its type"),
        ("a.csv", "name,type\nAcme, Inc.,ORG", r"a\.csv:2: .* more cells than the header"),
        ("a.csv", "Ida Roth,ir@example.org", r"a\.csv:1: the second column should have types"),
        ("a.txt", "Ida Roth,ir@example.org", r"a\.txt:1: the second column should have types"),
        ("a.csv", "Roth,Ida\nMoe,Jan", r"a\.csv:1: the second column should have types"),
        ("a.txt", "x" * 2000, r"a\.txt:1: a name must have"),
        ("a.csv", 'Ada,PER\n"Bob,PER', r"a\.csv:2: "),
        ("a.jsonl", '\n{"label": "X"', r"a\.jsonl:2: this is not JSON"),
        ("a.jsonl", '{"text": "Ada"}', r'a\.jsonl:1: expected a "label"'),
        ("a.jsonl", '{"label": "X", "regex": "("}', "no regular expression"),
        ("a.jsonl", '{"label": "X", "pattern": [{"DEP": "nsubj"}]}', r"a\.jsonl:1: .*DEP"),
        ("a.jsonl", '{"label": " ", "pattern": "Ada"}', "has no type"),
    ],
)
def test_a_bad_file_is_refused_by_line(stored, write, name, content, message):
    with pytest.raises(ChaintagError, match=message):
        stored.tag(TEXT, patterns=write(content, name))


def test_bad_options_are_refused(stored):
    with pytest.raises(ChaintagError, match=r"'PERSON'\. Choose among: LOC, ORG, PER"):
        stored.tag(TEXT, types=["PERSON"])
    with pytest.raises(ChaintagError, match=r"absent\.txt"):
        stored.tag(TEXT, patterns="absent.txt")
    with pytest.raises(ChaintagError, match="mark none"):
        chaintag.load(RELEASE_MODELS / "plain-tags").tag(TEXT, types=["CAP"])


@pytest.mark.parametrize("seed", range(20))
def test_the_matches_are_those_of_trying_every_name_everywhere(seed):
    chance = random.Random(seed)
    names = {" ".join(chance.choices("abc", k=chance.randint(1, 4))) for _ in range(5)}
    text = " ".join(chance.choices("abc", k=30))
    every = [(at, at + len(n), n) for n in names for at in range(59) if text.startswith(n, at)]
    expected = []
    for span in sorted(every, key=lambda span: (-len(span[2]), span[0])):
        if all(span[1] <= start or end <= span[0] for start, end, _ in expected):
            expected.append(span)
    matcher = Matcher([Name(name, ((name, True),)) for name in names])
    tokens = [(at, at + 1) for at in range(0, 59, 2)]
    assert matcher.find(text, tokens, [], may_cut=False) == sorted(expected)


@pytest.mark.parametrize("layers", ["entities,upos,lemma", "upos,lemma,entities"])
def test_patterns_read_the_models_layers_and_apply_to_its_entities_in_any_place(layers, write):
    tagger, text = chaintag.load("en", layers=layers, threads=1), "Marie Curie bought two red cars."
    purchase = [{"LEMMA": "buy"}, {"LIKE_NUM": True}, {"POS": "ADJ", "OP": "*"}, {"POS": "NOUN"}]
    opening = [{"IS_SENT_START": True}]
    patterns = write([{"label": "SALE", "pattern": purchase}, {"label": "ORG", "pattern": opening}])
    for given in text, tagger.tag(text).tokens:
        (record,) = tagger.tag([given], patterns=patterns, types=["SALE", "ORG"], nbest=2)
        entities = record.layer("entities")
        assert found(entities) == [("Marie", "ORG"), ("bought two red cars", "SALE")]
        assert record.layers["upos"] == tagger.tag(text).layers["upos"]
        assert record.nbest[0].tags == record.tags
    assert found(tagger.tag(text, types="PERSON").layer("entities")) == [("Marie Curie", "PERSON")]


def test_a_pattern_that_needs_a_layer_which_the_model_lacks_is_refused(stored, write):
    with pytest.raises(ChaintagError, match=r"asks for POS, .* upos"):
        stored.tag([], patterns=write([{"label": "X", "pattern": [{"POS": "NOUN"}]}]))
