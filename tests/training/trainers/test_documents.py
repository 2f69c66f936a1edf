"""The default recipe reads documents where a corpus has them."""

import json
from dataclasses import replace

import numpy as np
import pytest

import chaintag
from chaintag import Sentence
from chaintag.bundle.settings.optimiser import OptimiserSettings
from chaintag.cli.main import main
from chaintag.training.trainers.batches import shuffled_passages

CLEAR = {"PER": ("Ms", "{}", "spoke", "."), "LOC": ("We", "flew", "to", "{}", ".")}
UNCLEAR = ("All", "liked", "{}", ".")


def corpus(documents, seed):
    """Each document has a new person and a new place, each once clear and once unclear."""
    random, sentences = np.random.default_rng(seed), []
    for document in range(documents):
        names = ["".join(random.choice(list("abcdeiklmnorstu"), 6)).title() for _ in CLEAR]
        mentions = [
            (template, name, kind)
            for name, kind in zip(names, CLEAR, strict=True)
            for template in (CLEAR[kind], UNCLEAR)
        ]
        for place in random.permutation(len(mentions)):
            template, name, kind = mentions[place]
            tokens = tuple(token.format(name) for token in template)
            tags = tuple(f"B-{kind}" if token == name else "O" for token in tokens)
            sentences.append(Sentence(tokens, tags, document=document))
    return sentences


TRAIN, DEV, TEST = corpus(300, 0), corpus(20, 1), corpus(40, 2)


@pytest.fixture(scope="module")
def reader(train):
    return train(TRAIN, dev=DEV, epochs=12)


def test_a_clear_mention_settles_the_others(reader):
    assert chaintag.score(TEST, reader.tag(TEST)).f1 > 0.97
    # Alone, half of the unclear mentions are a toss-up.
    assert chaintag.score(TEST, reader.tag([s.tokens for s in TEST])).f1 < 0.85


def test_a_lone_sentence_is_still_tagged_well(reader):
    clear = [sentence for sentence in TEST if sentence.tokens[0] != UNCLEAR[0]]
    assert chaintag.score(clear, reader.tag([s.tokens for s in clear])).f1 > 0.97


def test_a_raw_text_is_one_document_and_mentions_may_differ_in_case(reader):
    for text, kind in [("Ms Dolira spoke.", "PER"), ("We flew to Dolira.", "LOC")]:
        for name in "Dolira", "DOLIRA":
            entities = reader.tag(f"All liked {name}. {text}").entities
            assert [entity.type for entity in entities] == [kind, kind]


def test_a_documents_tags_depend_on_no_other_and_on_no_threads(reader, tmp_path):
    reader.save(tmp_path / "m")
    alone = [record for first in range(0, 160, 4) for record in reader.tag(TEST[first : first + 4])]
    many = [replace(s, document=40 * copy + s.document) for copy in range(30) for s in TEST]
    assert chaintag.load(tmp_path / "m", threads=2).tag(many) == alone * 30


def test_the_command_reads_a_file_by_its_documents(reader, tmp_path, capsys):
    reader.save(tmp_path / "m")
    rows = [
        "-DOCSTART- O\n\n" * (place % 4 == 0)
        + "".join(f"{token} {tag}\n" for token, tag in zip(s.tokens, s.tags, strict=True))
        for place, s in enumerate(TEST)
    ]
    (tmp_path / "test.conll").write_text("\n".join(rows))
    assert main(["evaluate", str(tmp_path / "m"), str(tmp_path / "test.conll"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["f1"] > 0.97


@pytest.mark.parametrize(
    ("documents", "settings", "reads"),
    [
        (lambda place: place // 4, {}, True),
        (lambda place: place // 4, {"context_size": 0}, False),
        (lambda place: None, {}, False),
        (lambda place: place, {}, False),
        (lambda place: 0, {}, False),
        (lambda place: None, {"context_size": 8}, True),
        (lambda place: place // 4, {"head": "history"}, True),
    ],
)
def test_context_is_on_where_the_corpus_has_documents(train, documents, settings, reads):
    sentences = [replace(s, document=documents(place)) for place, s in enumerate(TRAIN[:60])]
    tagger = train(sentences, dev=None, epochs=1, settings=settings)
    together, apart = tagger.tag(TEST[:4]), tagger.tag([s.tokens for s in TEST[:4]])
    differences = [
        np.subtract(a.confidences, b.confidences) for a, b in zip(together, apart, strict=True)
    ]
    assert (np.abs(np.concatenate(differences)).max() > 1e-6) == reads


def test_fine_tuning_keeps_the_context_and_adds_a_type(reader, train, tmp_path):
    reader.save(tmp_path / "m")
    added = [replace(s, tags=(*s.tags[:-1], "B-END")) for s in TRAIN[:200]]
    tuned = chaintag.train(added, from_model=tmp_path / "m", epochs=2, threads=1, quiet=True)
    assert "B-END" in tuned.tags
    assert chaintag.score(TEST, tuned.tag(TEST, types=["PER", "LOC"])).f1 > 0.95


@pytest.mark.parametrize("size", [{"batch_tokens": 20}, {"batch_sentences": 3}])
def test_an_epoch_has_each_sentence_once_and_a_passages_sentences_together(size):
    random = np.random.default_rng(0)
    passages, lengths = np.split(np.arange(60), [1, 2, 9, 40, 44]), random.integers(1, 9, 60)
    batches = shuffled_passages(passages, lengths, OptimiserSettings(**size), random)
    assert sorted(np.concatenate(batches)) == list(range(60))
    assert all(lengths[rows].sum() < 20 + 8 for rows in batches)
    assert sum(np.count_nonzero(np.diff(rows) != 1) for rows in batches) < len(passages)
