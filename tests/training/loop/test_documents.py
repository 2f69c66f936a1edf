"""The default recipe reads documents where a corpus has them."""

import json
from dataclasses import replace

import numpy as np
import pytest

import chaintag
from chaintag import Sentence
from chaintag.cli.main import main
from chaintag.model.settings.sections import OptimiserSettings
from chaintag.runtime import batching
from chaintag.runtime.recurrent.batch import NumberedSentences
from chaintag.runtime.recurrent.lexicon import Lexicon
from chaintag.training.loop.schedule import shuffled_passages
from chaintag.training.recipe import Recipe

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


def test_both_commands_read_a_file_by_documents_of_which_the_first_has_no_mark(
    reader, tmp_path, capsys
):
    reader.save(tmp_path / "m")
    rows = [
        "-DOCSTART- O\n\n" * (place % 4 == 0 and place > 0)
        + "".join(f"{token} {tag}\n" for token, tag in zip(s.tokens, s.tags, strict=True))
        for place, s in enumerate(TEST)
    ]
    (tmp_path / "test.conll").write_text("\n".join(rows))
    assert main(["evaluate", str(tmp_path / "m"), str(tmp_path / "test.conll"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["f1"] > 0.97
    assert main(["tag", str(tmp_path / "m"), str(tmp_path / "test.conll"), "--to", "jsonl"]) == 0
    lines = map(json.loads, capsys.readouterr().out.splitlines())
    for line, record in zip(lines, reader.tag(TEST), strict=True):
        assert line["confidences"] == pytest.approx(record.confidences, abs=1e-4)


def test_one_long_sentence_does_not_pad_a_whole_document(reader):
    sentences = [["a"]] * 3000 + [["a"] * 1000] + [["a"]] * 3000
    lexicon = Lexicon(reader.model.vocabularies, None)
    for documents in [0] * len(sentences), [place // 50 for place in range(len(sentences))]:
        numbered = NumberedSentences(sentences, lexicon, documents)
        batches = numbered.in_order()
        assert sorted(np.concatenate(batches)) == list(range(len(sentences)))
        assert sum(numbered.batch(rows).mask.size for rows in batches) < 50_000


def test_a_document_too_large_for_the_memory_is_refused(reader, monkeypatch):
    asked = []
    monkeypatch.setattr(batching, "check_memory", lambda size, job, _: asked.append((size, job)))
    reader.tag([Sentence(("a",) * 10, document=0)] * 1700)
    ((size, job),) = asked
    assert job == "a document of 16,390 tokens" and size > 16_390 * 4 * 2 * 64


def test_another_family_takes_no_context_from_the_default_recipe(tmp_path):
    (tmp_path / "mine.toml").write_text('family = "features"')
    recipe = Recipe.load(tmp_path / "mine.toml", {})
    assert not recipe.settings(tokens=9, vectors=True, spans=True, documents=True).reads_documents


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
