"""A long input is scored and decoded in parts, which changes none of its answers."""

import json
from dataclasses import replace
from itertools import pairwise

import pytest

import chaintag
from chaintag.cli.main import main
from chaintag.data.write.output import to_json
from chaintag.runtime import batching
from chaintag.runtime.recurrent import backend
from tests import treebank


@pytest.fixture(scope="module")
def reader(train, train_set, tmp_path_factory):
    out, settings = tmp_path_factory.mktemp("reader"), {"context_size": 11, "depth": 2}
    documents = [replace(s, document=n // 8) for n, s in enumerate(train_set[:80])]
    train(documents, settings=settings, epochs=3, out=out)
    return out


@pytest.fixture
def both(monkeypatch):
    """Makes a tagger that takes these tests' inputs whole, and one that takes 20 tokens at once."""

    def both(model, **options):
        whole = chaintag.load(model, **options)
        monkeypatch.setattr(batching, "_NATIVE_BATCH_TOKENS", 20)
        return whole, chaintag.load(model, **options)

    return both


def text_of(sentences):
    return "\n\n".join(" ".join(sentence.tokens) for sentence in sentences)


@pytest.mark.native
@pytest.mark.parametrize("precision", ["int8", "bfloat16", "float32"])
@pytest.mark.parametrize("kept_bytes", [0, 9000, 10**9])
def test_context_reaches_across_parts_whichever_states_are_kept(
    isa, both, reader, dev_set, precision, kept_bytes, monkeypatch
):
    monkeypatch.setattr(backend, "_KEPT_STATE_BYTES", kept_bytes)
    whole, in_parts = both(reader, precision=precision)
    texts = ["Lisbon.", "", text_of(dev_set[:40]) + " LISBON lisbon Straße STRASSE", "Bayer."]
    assert in_parts.tag(texts) == whole.tag(texts)
    assert whole.tag(texts[2]).confidences[:3] != whole.tag(text_of(dev_set[:1])).confidences[:3]


def test_paths_and_forced_spans_stay_with_their_sentences(both, model, dev_set):
    whole, in_parts = both(model)
    text = text_of(dev_set[:40])
    last = whole.tag(text).entities[-1]
    options = {"nbest": 3, "forced": [(last.start_char, last.end_char, "O")]}
    assert in_parts.tag(text, **options) == whole.tag(text, **options)


def test_lemmas_and_sets_of_features_are_joined(both, morphology_model, treebank_files):
    whole, in_parts = both(morphology_model)
    text = text_of(chaintag.read(treebank_files[0])[:60])
    assert in_parts.tag(text) == whole.tag(text)


def test_inner_entities_keep_their_places(both, nested_entities_model):
    whole, in_parts = both(nested_entities_model)
    text = text_of(treebank.nested_sentences(40, seed=1))
    record = in_parts.tag(text)
    assert record == whole.tag(text)
    assert any(a.end > b.start > 100 for a, b in pairwise(record.entities))


@pytest.mark.parametrize("name", ["out.jsonl", "out.json"])
def test_a_huge_record_is_written_whole(model, dev_set, tmp_path, name):
    text = (text_of(dev_set[:40]) + " Łódź\n\n") * 150
    (tmp_path / "in.jsonl").write_text(2 * (json.dumps({"id": 1, "text": text}) + "\n"))
    assert main(["tag", str(model), str(tmp_path / "in.jsonl"), "-o", str(tmp_path / name)]) == 0
    written = (tmp_path / name).read_text(encoding="utf-8")
    rows = json.loads(written) if name == "out.json" else map(json.loads, written.splitlines())
    (results,) = chaintag.load(model).results([text], None, {})
    assert len(results.json_pieces()[0]) > 1
    expected = results.records()[0].as_json()
    assert [{key: row[key] for key in expected} for row in rows] == [expected] * 2


@pytest.mark.parametrize("copies", [1, 4_000], ids=["in one piece", "in many"])
def test_a_first_layer_of_entities_is_written_alike_in_both_its_places(mixed_model, copies):
    tagger = chaintag.load(mixed_model, layers=["entities", "upos"], threads=1)
    (results,) = tagger.results(["Ada saw FC Kiel Arena.\n\n" * copies], None, {})
    assert results.json() == [to_json(results.records()[0].as_json())]
