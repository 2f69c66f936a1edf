import gzip
import json
import re
from collections import Counter

import pytest

import chaintag
from models.en.rebuild import labelling, rounds, sources
from models.en.rebuild.detokenising import FILINGS, TWEETS, detokenise
from models.en.rebuild.held_out import FILES, WIKIGOLD
from models.en.rebuild.sources import SOURCES, Passage
from tests.making import flat_record

HELD_OUT = "the regiment didn't march to the river until the spring"
PROSE = "It lies near Lisbon, Porto, Faro and Braga, and has {}" + " and many more" * 4 + "."


def columns(*sentences):
    return "".join("".join(f"{word}\tO\n" for word in s.split()) + "\n" for s in sentences)


def conllu(*sentences):
    row = "{}\t{}\t_\tNOUN\t_\t_\t0\troot\t_\t_\n".format
    return "".join(
        f"# text = {text}\n" + "".join(row(n, w) for n, w in enumerate(text.split(), 1)) + "\n"
        for text in sentences
    )


@pytest.fixture
def corpora(tmp_path, monkeypatch):
    monkeypatch.setattr(rounds, "SHARD_CHARACTERS", 150)
    files = {
        name: (conllu if name.endswith("conllu") else columns)("only in the dev set")
        for name in FILES
    }
    files[WIKIGOLD] = columns("The Old Mill is a house .", HELD_OUT.replace("n't", " n't"))
    files["ud-english-ewt/train.conllu"] = conllu("Hi Ada", "Only in the DEV set!", "See Lisbon")
    files["wnut17/train.txt"] = columns("😀 😀 off to Lisbon !", "RT @ada : off to Lisbon")
    files["sec-filings/train.txt"] = columns("Borrower ' s debt")
    files |= {f"btc/{part}.conll": columns(f"@ ada likes {part}") for part in "abefgh"}
    for name, text in files.items():
        (tmp_path / "corpora" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "corpora" / name).write_text(text, encoding="utf-8")
    things = ["walls", "mills", "ships", "goats", "roads", "wells"]
    articles = [(thing, PROSE.format(thing)) for thing in things]
    articles += [("Old Mill (house)", PROSE.format("a rewritten text"))]
    articles += [("War", PROSE.format("a borrowed text") + f"\n\nThen {HELD_OUT}.")]
    (tmp_path / "corpora/wikipedia").mkdir()
    with gzip.open(tmp_path / "corpora/wikipedia/articles.jsonl.gz", "wt") as file:
        for number, (title, text) in enumerate(articles):
            print(json.dumps({"id": number, "title": title, "text": text}), file=file)
    return tmp_path / "corpora"


def teacher(texts):
    return [[(*found.span(), "GPE") for found in re.finditer("Lisbon", text)] for text in texts]


def labelled_ids(work):
    lines = [line for file in work.glob("labels/*") for line in file.read_text().splitlines()]
    return sorted(json.loads(line)["id"] for line in lines)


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


def test_sentences_are_packed_in_order_and_a_long_one_stands_alone():
    parts = sources.packed([200, 200, 200, 900, 10])
    assert [(part.start, part.stop) for part in parts] == [(0, 2), (2, 3), (3, 4), (4, 5)]


def test_held_out_text_and_repeats_are_left_out(corpora):
    passages = sources.read_passages(corpora)
    assert [p.text for p in passages if p.source == "ewt"] == ["Hi Ada\n\nSee Lisbon"]
    assert [p.id for p in passages if p.source == "wikipedia"] == [
        f"wikipedia:{number}:0" for number in range(6)
    ]
    assert Counter(p.source for p in passages)["wnut17"] == 1


def test_each_source_has_its_share_of_any_prefix():
    passages = [Passage(f"{name}:{n}", "x" * 10) for name in SOURCES for n in range(300)]
    for size in (50, 200):
        counts = Counter(passage.source for passage in rounds.interleaved(passages)[:size])
        for name, source in SOURCES.items():
            assert counts[name] == pytest.approx(source.share * size, abs=2)


def test_an_interrupted_labelling_goes_on_and_its_shards_can_be_read(corpora, tmp_path):
    work, asked = tmp_path / "work", []

    def failing(texts):
        asked.append(texts)
        if len(asked) == 3:
            raise KeyboardInterrupt
        return teacher(texts)

    labelling.start_round(corpora, work, 100, None)
    with pytest.raises(KeyboardInterrupt):
        labelling.label(work, failing)
    labelling.label(work, failing)
    assert labelled_ids(work) == sorted(p.id for p in sources.read_passages(corpora))
    shards = list(work.glob("labels/*"))
    assert len(asked) == len(shards) + 1
    entities = [e.text for shard in shards for s in chaintag.read(shard) for e in s.entities]
    assert entities == ["Lisbon"] * 8


def test_two_workers_share_the_shards_and_a_new_round_has_only_the_rest(corpora, tmp_path):
    passages, queue = sources.read_passages(corpora), rounds.Rounds(tmp_path)
    queue.start(passages, 2)
    first, second = queue.claims(), rounds.Rounds(tmp_path).claims()
    (name, shard), (other_name, other_shard) = next(first), next(second)
    assert (name, other_name) == ("00-0000.jsonl", "00-0001.jsonl")
    queue.start(queue.untaken(passages), 100)
    later = [passage for _, claimed in queue.claims() for passage in claimed]
    assert sorted([*shard, *other_shard, *later]) == sorted(passages)


def test_a_students_round_has_the_passage_on_which_it_is_least_sure(corpora, tmp_path, monkeypatch):
    class Student:
        def stream(self, texts):
            for words in map(str.split, texts):
                confidences = [0.5 if word == "ships" else 0.99 for word in words]
                yield flat_record(words, (), confidences, ())

    monkeypatch.setattr(labelling, "_MOST_PICKS", 1)
    labelling.start_round(corpora, tmp_path, 100, Student())
    labelling.label(tmp_path, teacher)
    ids = labelled_ids(tmp_path)
    assert [name for name in ids if name.startswith("wikipedia")] == ["wikipedia:2:0"]
    assert {name.partition(":")[0] for name in ids} == set(SOURCES)
