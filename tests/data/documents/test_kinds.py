"""Each kind of document gives its text decoded, and takes changed text back."""

import csv
import email
import email.policy
import io
import json
import sys

import pytest

from chaintag import ChaintagError
from chaintag.data.documents.document import Edit, ReadingOptions
from chaintag.data.documents.kinds import load_document
from tests.documents import MAKERS, decoded, excel, pdf, table

NAME, TEXT = "José O'Neil", 'She said "a < b, & so on" to José O\'Neil.'


@pytest.fixture
def load(tmp_path):
    def load(name, content, fields=None, **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return load_document(str(tmp_path / name), ReadingOptions(fields=fields), **options)

    return load


def replaced(document, old, new):
    places = {piece: piece.text.find(old) for piece in document.pieces()}
    return document.write({p: [Edit(a, a + len(old), new)] for p, a in places.items() if a >= 0})


def places(document):
    return [(p.text, p.line, p.field, p.id) for p in document.pieces() if p.is_content]


@pytest.mark.parametrize("name", MAKERS)
def test_every_kind_has_its_text_decoded(load, name):
    texts = [piece.text for piece in load(name, MAKERS[name](NAME, TEXT)).pieces()]
    assert any(TEXT in text for text in texts)


@pytest.mark.parametrize("name", [n for n in MAKERS if n[2:] not in ("eml", "pdf", "docx", "xlsx")])
def test_a_text_format_with_no_edits_is_written_as_it_was(load, name):
    content = MAKERS[name](NAME, TEXT)
    assert load(name, content).write({}).encode() == content


@pytest.mark.parametrize("name", ["a.html", "a.json", "a.jsonl", "a.eml", "b.eml"])
def test_new_text_is_escaped_as_its_format_needs(load, name):
    new = 'Zoë "Z" <b>&amp;'
    written = replaced(load(name, MAKERS[name]("Ida Roth", "A note.")), "Ida Roth", new)
    assert new in decoded(name, written.encode()).replace('\\"', '"')


@pytest.mark.parametrize("separator", ",;\t|")
def test_a_cell_has_its_line_column_and_row_id_under_a_title(load, separator):
    rows = [["Open tickets"], [], ["who", "ticket_id"], ['Ida\n"R"', "7"], [], ["Bo, Jr", "8"]]
    document = load("a.csv", table(rows, separator))
    assert places(document)[1:4] == [
        ('Ida\n"R"', 4, "who", "7"),
        ("7", 4, "ticket_id", "7"),
        ("Bo, Jr", 7, "who", "8"),
    ]
    written = replaced(document, "8", f'"{separator}')
    assert list(csv.reader(io.StringIO(written), delimiter=separator))[-1][1] == f'"{separator}'


def test_a_first_row_that_may_be_data_is_content(load):
    assert places(load("a.csv", "Ida Roth,Oslo\nBo Berg,Rome"))[:2] == [
        ("Ida Roth", 1, "", None),
        ("Oslo", 1, "", None),
    ]


def test_json_keeps_its_numbers_and_all_its_keys(load):
    source = '{"a": {"Ida A": 1.50, "Ida B": 1e400}, "n": 12345678901234567890, "id": "x"}'
    document = load("a.json", source)
    assert places(document)[2] == ("12345678901234567890", 1, "n", "x")
    edits = {p: [Edit(0, 5, "[P]")] for p in document.pieces() if p.text.startswith("Ida")}
    assert document.write(edits) == source.replace("Ida A", "[P]").replace("Ida B", "[P] (2)")
    assert (
        json.loads(replaced(load("a.json", source), "12345678901234567890", "[ID]"))["n"] == "[ID]"
    )


@pytest.mark.parametrize("name", ["a.csv", "a.xlsx", "a.json"])
def test_fields_are_chosen_in_any_case_and_a_slip_is_refused(load, name):
    content = MAKERS[name](NAME, TEXT)
    assert [text for text, *_ in places(load(name, content, ["Customer"]))] == [NAME]
    with pytest.raises(ChaintagError, match=r'no field "custmer". It has: id, customer'):
        load(name, content, ["id", "custmer"])


def test_a_block_of_html_is_one_text_whatever_tags_cut_it(load):
    document = load(
        "a.html", '<p>To <a href="/">I</a>da&nbsp;<i>Roth</i>,\n<Bo Berg></p><p>&eacute;'
    )
    assert [text for text, *_ in places(document)] == ["To Ida\xa0Roth, <Bo Berg>", "é"]
    assert replaced(document, "Ida\xa0Roth", "[P]") == (
        '<p>To <a href="/">[P]</a><i></i>,\n<Bo Berg></p><p>&eacute;'
    )


def test_the_names_in_xml_and_the_titles_of_html_tables_are_fields(load):
    assert places(load("a.xml", "<r><owner>Ida</owner></r>")) == [("Ida", 1, "owner", None)]
    page = "<table><tr><th>A<th>Owner</tr><tr><td>1<td>Ida</tr></table>"
    assert places(load("a.html", page))[-1] == ("Ida", 1, "Owner", None)


def test_an_attachment_is_named_and_left_out(load):
    document = load("a.eml", MAKERS["a.eml"]("Ida Roth", "A note."))
    assert document.left_out == ['the attachment "Ida Roth.pdf"']
    message = email.message_from_string(document.write({}), policy=email.policy.default)
    kinds = [part.get_content_type() for part in message.walk() if not part.is_multipart()]
    assert kinds == ["text/plain", "text/html", "text/plain"]


def test_a_mailbox_keeps_its_messages_and_mail_is_known_under_any_name(load):
    one = MAKERS["a.eml"]("Ida Roth", "From here on.")
    box = load("inbox.txt", (b"From ida@example.org Mon Mar  3 10:00:00 2025\n" + one + b"\n") * 2)
    written = box.write({})
    assert written.count("\nFrom ") == 1 and written.count("\n>From here on.") == 2
    assert "ida@" not in written
    assert "From here on." in load("a.txt", one, format="text").write({})


def test_a_space_after_the_name_of_an_encoding_hides_no_text(load):
    document = load("a.eml", "Content-Transfer-Encoding: base64 \n\nSWRhIFJvdGg= \n")
    assert [piece.text for piece in document.pieces()] == ["Ida Roth"]


def test_a_page_without_text_is_named(load):
    document = load("a.pdf", pdf("Hello", ""))
    assert document.becomes_text and "page 2" in document.left_out[0]


def test_a_long_number_in_a_workbook_keeps_its_digits(load):
    written = load("a.xlsx", excel([["card", "n"], [4111111111111111.0, 0], [0, 0]])).write({})
    assert written == "Sheet\ncard\tn\n4111111111111111\t0\n0\t0\n"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", r"{\rtf1 Jos\'e9}", "RTF"),
        ("a.pdf", pdf(""), "may be a scan"),
        ("a.pdf", b"%PDF-1.7 cut short", "PDF file cannot be read"),
        ("a.docx", b"PK\x03\x04 cut short", "Word file cannot be read"),
        ("a.pptx", b"PK\x03\x04", "ZIP"),
        ("a.txt", b"\x89PNG\r\n", "image"),
        ("a.jsonl", '{"a": 1}\n{"a": \n{"a": 1]\n', "a.jsonl:3: this is not JSON"),
        ("a.json", "[" * 100_000, "nested too deeply"),
        ("a.conll", "Ida B-PER\n", "--format text"),
        ("a.eml", b"Content-Type: text/plain; charset=x-none\n\nHello", "x-none"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 30 else "",
)
def test_what_cannot_be_read_is_refused_with_its_cause(load, name, content, cause):
    with pytest.raises(ChaintagError, match=cause):
        load(name, content)


def test_a_missing_library_is_named_with_the_file(load, monkeypatch):
    content = pdf("Hello")
    monkeypatch.setitem(sys.modules, "pypdf", None)
    with pytest.raises(ChaintagError, match=r"a\.pdf: .*chaintag\[documents\]"):
        load("a.pdf", content)
