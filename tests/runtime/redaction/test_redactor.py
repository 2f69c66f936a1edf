"""`Tagger.redact`, with the English model and with a small one."""

import pickle
import re
from itertools import pairwise

import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.data.documents.document import ReadingOptions
from chaintag.data.documents.kinds import load_document
from tests import treebank
from tests.paths import RELEASE_MODELS, STORED


@pytest.fixture(scope="module")
def en():
    return chaintag.load("en", threads=1)


@pytest.fixture(scope="module")
def small():
    return chaintag.load(STORED, threads=1)


@pytest.mark.parametrize(
    "example",
    [
        "Write to {Ida Roth}'s office.\t{Ida}\t{Roth}",
        "It was sent by Mr {Ander-\nson} and Mrs {Mary\nGreen}, who both signed it.",
        "<{Mark}> is {zoltan} here?\n<{zoltan}> yes, {mark}",
        "Customer: {Hope Banks}\nI hope you will. Hope this helps. Ask {hope}, or {HOPE}.",
        "Name: {Will Price}\nWill you come? It will rain. The price is low. Thanks {will}!",
        "Name: {Will Price}\nwe spoke to {will price} again, and we will ask {Price}",
        "To: {Will Banks}; {Hope Adeyemi}\nThen {Hope} will call. When will {Adeyemi} come?",
        "Customer: {Hope Adeyemi}\nSee {Adeyemi_Hope}.pdf, {hadeyemi} and {HopeAdeyemi}.",
        "Customer: {José Núñez}\nSee /u/{jose-nunez} and ?q={Jos%C3%A9%20N%C3%BA%C3%B1ez}",
        'level=info user="{Priya Raman}" msg="Hello,\\n{Jos\\u00e9 Raman} called"',
        '<a title="{Priya Raman}"><b>{Priya}</b> {Raman}</a> and {Pri\u200bya}',
        "user \x1b[32m{Priya Raman}\x1b[0m left",
        "Customer: {Björn Aas}\nsent from {bjorns}-laptop",
        "first\tlast\n{will}\t{long}",
        'Name: {Nancy Roth}\nmsg="to\\n{roth}\\tdone" in "C:\\\\Users\\\\{nancy}" or a\\{nancy}',
        "[10:01] {Summer Day}: hi\n[10:02] {Chase}: ok",
        "| Employee | Item |\n|---|---|\n| {Summer Long} | 3 |",
    ],
)
def test_just_the_marked_names_go(en, example):
    text, key = re.sub("[{}]", "", example), {}
    assert en.redact(text, types=["PERSON"]) == re.sub(r"(?s)\{.*?\}", "[PERSON]", example)
    assert chaintag.restore(en.redact(text, key=key), key) == text


def test_identifiers_go_with_any_model_unless_the_types_leave_them_out(small):
    text = "ask ir@example.org about 4111 1111 1111 1111"
    assert small.redact(text).endswith("[EMAIL] about [CARD]")
    assert small.redact(text, types=["CARD"]) == "ask ir@example.org about [CARD]"


def test_a_number_that_a_label_showed_goes_where_it_has_none(small):
    redacted = small.redact(["MRN: 44-32. Pull 4432.", "Pull 4432."], types=["ID"])
    assert redacted == ["MRN: [ID]. Pull [ID].", "Pull 4432."]


def test_patterns_only_add(en, tmp_path):
    (tmp_path / "person.txt").write_text("Smith\nbluebird\n")
    text = "From: John Smith <john.smith@example.org>, known as bluebird"
    redacted = en.redact(text, patterns=tmp_path / "person.txt")
    assert redacted == "From: [PERSON] <[EMAIL]>, known as [PERSON]"


def test_a_word_goes_by_its_chance_of_being_in_any_entity(small):
    """The marginals that `Tagger.marginals` gives are checked against enumeration elsewhere."""
    tokens = ["yesterday", "zorblat", "met", "Quux", "near", "old", "brimley", "Works"]
    table = small.marginals([chaintag.Sentence(tuple(tokens))])[0]
    chances = sum(
        row for row, tag in zip(table, small.tags, strict=True) if tag[2:] in ("LOC", "ORG")
    )
    ordered = sorted(chances)
    for theta in ((low + high) / 2 for low, high in pairwise(ordered)):
        redacted = small.redact(" ".join(tokens), types=["LOC", "ORG"], theta=float(theta))
        kept = [token for token, chance in zip(tokens, chances, strict=True) if chance < theta]
        assert theta > 0.95 or re.sub(r"\[\w+\]", " ", redacted).split() == kept


def test_a_long_text_is_redacted_to_its_end(en):
    text = "The board met Ida Roth again. " * 700 + "Then it wrote to Priya Raman."
    assert en.redact(text) == text.replace("Ida Roth", "[PERSON]").replace(
        "Priya Raman", "[PERSON]"
    )


def test_a_word_alone_in_a_cell_is_judged_by_its_column(en, tmp_path):
    (tmp_path / "a.csv").write_text("id,colour,seen\n1,Black,Priya Raman\n2,red,Dawn\n")
    document = load_document(str(tmp_path / "a.csv"), ReadingOptions())
    (findings,) = en.redactor().find([document])
    assert [piece.text for piece in findings.removals] == ["Priya Raman", "Dawn"]


def test_a_column_of_names_loses_those_that_are_common_words_too(en, tmp_path):
    (tmp_path / "a.csv").write_text(
        "id,seen\n1,Priya Raman\n2,long day\n3,Ida Roth\n4,John Smith\n"
    )
    (findings,) = en.redactor(types=["PERSON"]).find(
        [load_document(str(tmp_path / "a.csv"), ReadingOptions())]
    )
    assert [spans for p, spans in findings.removals.items() if p.line == 3] == [[(0, 8, "PERSON")]]


def test_the_first_row_of_a_form_is_no_header(en, tmp_path):
    (tmp_path / "a.csv").write_text("Customer,Hope Price\nMRN,4471\n")
    document = load_document(str(tmp_path / "a.csv"), ReadingOptions())
    (findings,) = en.redactor(types=["PERSON", "ID"]).find([document])
    removed = {piece.text: spans for piece, spans in findings.removals.items()}
    assert removed["Hope Price"] == [(0, 10, "PERSON")] and removed["4471"] == [(0, 4, "ID")]


def test_vital_signs_are_no_address(en):
    text = "Admitted with CHF. BP 142/88, HR 96, EF 35%. Stage T2N0M0."
    assert en.redact(text, types=["ADDRESS"]) == text


def test_a_layer_of_addresses_serves_redaction_and_types_and_is_in_no_record(tmp_path):
    rows = "Ida B-PER O\nis O O\nat O O\nquux O B-ADDRESS\nvale O I-ADDRESS\n\n"
    rows += "Ida B-PER O\nsat O O\n\n"
    (tmp_path / "a.conll").write_text(
        "token entities addresses\n".replace(" ", "\t") + rows.replace(" ", "\t") * 40
    )
    options = {"column": "entities,addresses", "epochs": 15, **treebank.OPTIONS}
    chaintag.train(tmp_path / "a.conll", out=tmp_path / "first", **options)
    chaintag.load(tmp_path / "first").save(tmp_path / "saved")
    tagger, text = (
        pickle.loads(pickle.dumps(chaintag.load(tmp_path / "saved"))),
        "Ida is at quux vale",
    )
    assert tagger.layers == () and tagger.tag(text).layers is None
    assert tagger.redact(text) == "[PER] is at [ADDRESS]"
    record = tagger.tag(text, types=["ADDRESS"])
    assert record.tags == ("O", "O", "O", "B-ADDRESS", "I-ADDRESS") and record.layers is None
    assert chaintag.load(tmp_path / "saved", layers=["addresses"]).tag(text).tags == record.tags


def test_encoded_data_never_passes(small):
    text = "see ![](data:image/png;base64,iVBORw0K) and UHJpeWEgUmFtYW4gY2FsbGVk now"
    assert small.redact(text, types=["CARD"]) == "see ![]([DATA]) and [DATA] now"


def test_prose_in_another_language_is_refused_but_not_a_list_of_hard_words(en):
    spanish = (
        "María vive en Madrid y trabaja con Juan desde hace tres años, pero ayer no podía venir."
    )
    with pytest.raises(ChaintagError, match=r"texts\[1\]: the model does not know this language"):
        en.redact(["Hello.", spanish])
    assert en.redact(spanish + " ana@example.org", types=["EMAIL"]) == spanish + " [EMAIL]"
    terms = "denies fever, chills, dyspnea, nausea, vomiting, syncope, cough, rash, headache, edema"
    assert en.redact(terms, types=["PERSON"]) == terms


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"texts": [["tokens"]]}, "a text, or a list of texts"),
        ({"texts": "a", "types": ["MAIL"]}, "EMAIL, IBAN"),
        ({"texts": "a", "key": {"[A_1]": 1}}, "a key maps"),
        ({"texts": "a", "theta": 0}, "theta"),
    ],
)
def test_bad_arguments_are_refused(small, arguments, cause):
    with pytest.raises(ChaintagError, match=cause):
        small.redact(**arguments)


@pytest.mark.parametrize("name", ["history", "features"])
def test_models_without_a_network_or_exact_marginals_redact_too(name):
    tagger = chaintag.load(RELEASE_MODELS / name, threads=1)
    text = "Bayer opened an office in Lisbon."
    entities = tagger.tag(text).entities
    assert entities and not any(entity.text in tagger.redact(text) for entity in entities)


def test_tagging_gives_identifiers_only_where_the_types_name_them(en):
    text = "Ida Roth of 14 Maple Street paid with 4111 1111 1111 1111 (ir@example.org)."
    assert not {"CARD", "ADDRESS"} & {entity.type for entity in en.tag(text).entities}
    record = en.tag(text, types=["PERSON", "CARD", "ADDRESS"])
    assert [(entity.type, entity.text) for entity in record.entities] == [
        ("PERSON", "Ida Roth"),
        ("ADDRESS", "14 Maple Street"),
        ("CARD", "4111 1111 1111 1111"),
    ]
    assert en.tag_tokens(["at", "ir@example.org"], types=["EMAIL"]).tags == ("O", "B-EMAIL")
