"""Files of every kind of document around some texts, and what other parsers read in them."""

import csv
import email
import email.policy
import html
import io
import json
from email.message import EmailMessage
from html.parser import HTMLParser
from urllib.parse import quote, unquote


def table(rows, delimiter=","):
    csv.writer(out := io.StringIO(), delimiter=delimiter).writerows(rows)
    return out.getvalue().encode()


def mail(name, text, encoding):
    message = EmailMessage()
    message["From"] = email.headerregistry.Address(name, "desk", "example.org")
    message["Subject"] = text
    message["Message-ID"] = "<a.b@mail.example.org>"
    message.set_content(f"Hello,\n\n{text}\n", cte=encoding)
    message.add_alternative(page(name, text).decode(), "html", cte=encoding)
    message.add_attachment(text.encode(), "application", "pdf", filename=f"{name}.pdf")
    return message.as_bytes()


def page(name, text):
    shown = html.escape(text).encode("ascii", "xmlcharrefreplace").decode()
    return (
        f'<html><head><meta name="author" content="{html.escape(name)}"></head><body>'
        f'<p>{shown}</p><a href="/find?q={quote(name)}" title="{shown}">here</a>'
        f'<p>Signed by <b class="x">{html.escape(name[:2])}</b>{html.escape(name[2:])}.</p>'
        f"<!-- {text} --><script>var note = {json.dumps(text)};</script>"
        f'<script type="application/ld+json">{json.dumps({"about": text})}</script></body></html>'
    ).encode()


def pdf(*pages):
    """A page for each text. An empty one stands for a scan."""
    from pypdf import PdfWriter
    from pypdf.generic import DictionaryObject, NameObject, StreamObject

    def named(**entries):
        pairs = ((k, NameObject(f"/{v}") if isinstance(v, str) else v) for k, v in entries.items())
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in pairs})

    writer = PdfWriter()
    font = named(Type="Font", Subtype="Type1", BaseFont="Helvetica", Encoding="WinAnsiEncoding")
    for text in pages:
        sheet, content = writer.add_blank_page(2000, 100), StreamObject()
        sheet[NameObject("/Resources")] = named(Font=named(F1=font))
        content.set_data(f"BT /F1 9 Tf 9 50 Td <{text.encode('cp1252').hex()}> Tj ET".encode())
        sheet.replace_contents(content)
    writer.write(out := io.BytesIO())
    return out.getvalue()


def word(name, text):
    import docx

    document = docx.Document()
    document.add_paragraph(text[:9]).add_run(text[9:]).bold = True
    document.sections[0].footer.paragraphs[0].text = f"Prepared for {name}"
    label, value = document.add_table(1, 2).rows[0].cells
    label.text, value.text = "Customer", name
    document.save(out := io.BytesIO())
    return out.getvalue()


def excel(rows):
    import openpyxl

    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(out := io.BytesIO())
    return out.getvalue()


def _rows(name, text):
    return [["id", "customer", "note"], [1, name, text]]


def _record(name, text):
    return {"id": 1, "customer": {"name": name}, "notes": [f"Hello,\n{text}"], name: True}


# For each file's name, its bytes from a person's name and a text about them.
MAKERS = {
    "a.txt": lambda name, text: f"Customer: {name}\r\n\r\n{text}\r\n".encode(),
    "a.md": lambda name, text: f"**Customer:** {name}\n\n- {text}\n".encode(),
    "a.html": page,
    "a.csv": lambda name, text: table(_rows(name, text)),
    "b.csv": lambda name, text: b"\xef\xbb\xbfExport\r\n\r\n" + table(_rows(name, text), ";"),
    "a.tsv": lambda name, text: table(_rows(name, text), "\t"),
    "a.json": lambda name, text: json.dumps([_record(name, text)], indent=1).encode(),
    "a.jsonl": lambda name, text: (json.dumps(_record(name, text)) + "\n").encode() * 2,
    "a.eml": lambda name, text: mail(name, text, "base64"),
    "b.eml": lambda name, text: mail(name, text, "quoted-printable"),
    "a.pdf": lambda name, text: pdf(f"Customer: {name}", text),
    "a.docx": word,
    "a.xlsx": lambda name, text: excel(_rows(name, text)),
}


class _Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.texts = []
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.texts += [unquote(value or "") for _, value in attributes]

    def handle_data(self, data):
        is_script = self.cdata_elem == "script"
        self.texts.append(data.encode().decode("unicode_escape") if is_script else data)

    handle_comment = handle_data


def decoded(name, content):
    """All the text that the standard library reads in a file. It fails if that does not parse."""
    suffix = name.rpartition(".")[2]
    if suffix == "eml":
        message = email.message_from_bytes(content, policy=email.policy.default)
        texts = []
        for part in message.walk():
            assert not part.defects
            texts += map(str, part.values())
            if not part.is_multipart():
                kind = "a." + part.get_content_subtype()
                texts.append(decoded(kind, part.get_content().encode()))
        return "\n".join(texts)
    text = content.decode()
    if suffix in ("json", "jsonl"):
        values = map(json.loads, text.splitlines() if suffix == "jsonl" else [text])
        return json.dumps(list(values), ensure_ascii=False).replace("\\n", "\n")
    return "\n".join(_Page(text).texts) if suffix == "html" else text
