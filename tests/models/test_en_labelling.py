import gzip
import json
import re

import pytest

from chaintag.data.text.tokenizer import Tokenizer
from models.en.rebuild import labelling
from models.en.rebuild.detokenising import FILINGS, TWEETS, detokenise
from models.en.rebuild.held_out import FILES, WIKIGOLD, HeldOut
from models.en.rebuild.sources import SOURCES

HELD_OUT = "the regiment didn't march to the river until the spring"


def columns(*sentences):
    return "".join("".join(f"{word}\tO\n" for word in s.split()) + "\n" for s in sentences)


def conllu(*sentences):
    row = "{}\t{}\t_\tNOUN\t_\t_\t0\troot\t_\t_\n".format
    return "".join(
        f"# text = {text}\n" + "".join(row(n, w) for n, w in enumerate(text.split(), 1)) + "\n"
        for text in sentences
    )


def json_lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


@pytest.fixture
def corpora(tmp_path):
    files = {
        name: (conllu if name.endswith("conllu") else columns)("only in the dev set")
        for name in FILES
    }
    files[WIKIGOLD] = columns("The Old Mill is a house .", HELD_OUT.replace("n't", " n't"))
    files["ud-english-ewt/train.conllu"] = conllu("Hi Ada", "Only in the DEV set!", "See Lisbon")
    files["gum-open/train.conllu.gz"] = conllu("Lisbon is old")
    files["wnut17/train.txt"] = columns("off to Lisbon !", "a tweet of section f")
    files["sec-filings/train.txt"] = columns("Borrower ' s debt")
    files |= {f"btc/{part}.conll": columns(f"a tweet of section {part}") for part in "abefg"}
    files["btc/h.conll"] = columns("the first of h", "the second of h")
    for name in SOURCES.keys() - {"ewt", "tweets", "gum", "sec", "wikipedia"}:
        files[f"english-text/{name}.jsonl.gz"] = json_lines({"text": "Lisbon", "spans": []})
    files["wikipedia/articles.jsonl.gz"] = json_lines(
        {"title": "Porto", "text": "Porto is not Lisbon.", "spans": [[0, 5, "LOC"]]},
        {"title": "Faro", "text": "Faro is not Lisbon."},
        {"title": "Old Mill (house)", "text": "It was rewritten."},
        {"title": "War", "text": f"Then {HELD_OUT}."},
    )
    for name, text in files.items():
        (file := tmp_path / "corpora" / name).parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(gzip.compress(text.encode()) if name.endswith("gz") else text.encode())
    return tmp_path / "corpora"


def teacher(texts):
    """It knows Lisbon, and cannot read a text with "endless" in it."""
    return [
        None if "endless" in text else [(*m.span(), "GPE") for m in re.finditer("Lisbon", text)]
        for text in texts
    ]


def texts_of(corpora, source):
    return [document.text for document in SOURCES[source](corpora, HeldOut(corpora))]


@pytest.mark.parametrize(
    ("tokens", "rules", "text"),
    [
        ('I ca n\'t see " Up " ( 2009 ) . . .', (), 'I can\'t see "Up" (2009)...'),
        ("@ ada 's # win &amp; $ 5 !", TWEETS, "@ada's #win & $5!"),
        ('Bank \' s $ 50 , 000 . 10 ( the " Loan ").', FILINGS, 'Bank\'s $50,000.10 (the "Loan").'),
        ("non - U . S . banks", FILINGS, "non-U.S. banks"),
    ],
)
def test_tokens_are_joined_as_they_were_written(tokens, rules, text):
    assert detokenise(tokens.split(), rules) == text


def test_held_out_sentences_and_articles_are_left_out(corpora):
    assert texts_of(corpora, "ewt") == ["Hi Ada\n\nSee Lisbon"]
    assert texts_of(corpora, "wikipedia") == ["Porto is not Lisbon.", "Faro is not Lisbon."]


def test_the_broad_twitter_corpus_loses_its_dev_and_test_sets(corpora):
    sections = [f"a tweet of section {part}" for part in "abeg"]
    assert texts_of(corpora, "tweets") == [*sections, "the first of h", "off to Lisbon!"]


def test_labels_are_taken_as_they_are_and_text_without_any_is_labelled(corpora, tmp_path):
    labelling.label_sources(corpora, tmp_path, lambda: teacher)
    assert list(labelling.read_labelled(tmp_path, "wikipedia")) == [
        ("Porto is not Lisbon.", [(0, 5, "LOC")]),
        ("Faro is not Lisbon.", [(12, 18, "GPE")]),
    ]
    assert list(labelling.read_labelled(tmp_path, "wikinews")) == [("Lisbon", [])]


def test_a_stopped_labelling_goes_on_with_the_sources_that_it_lacks(corpora, tmp_path):
    labelling.label_sources(corpora, tmp_path, lambda: teacher)
    (tmp_path / "labelled/gum.jsonl").unlink()
    asked = []
    labelling.label_sources(corpora, tmp_path, lambda: lambda t: asked.extend(t) or teacher(t))
    assert asked == ["Lisbon is old"]


def test_a_long_text_is_read_in_passages_and_loses_one_that_is_too_long(monkeypatch):
    monkeypatch.setattr(labelling, "PASSAGE_CHARACTERS", 30)
    text = "We left Lisbon. It rained. It was an endless, endless day. Lisbon was dry."
    assert list(labelling.passages_of(text, Tokenizer())) == [
        "We left Lisbon. It rained. ",
        "It was an endless, endless day. ",
        "Lisbon was dry.",
    ]
    (document,) = labelling.labelled([text], teacher)
    assert document.text == "We left Lisbon. It rained.\n\nLisbon was dry."
    assert document.spans == [(8, 14, "GPE"), (28, 34, "GPE")]
