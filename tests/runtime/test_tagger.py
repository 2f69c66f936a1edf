import dataclasses
import itertools
import multiprocessing
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import chaintag
from chaintag import ChaintagError
from chaintag.data.tagset import TagSet
from chaintag.families import open_backend
from chaintag.model import Calibration
from chaintag.runtime import batching
from tests.making import with_first_layer

TEXT = "\U0001f680  Marie Curie\u00a0worked in\tParis.\nSiemens opened an office in Lisbon!"
TOKENS = ["Siemens", "opened", "an", "office", "in", "Lisbon", "."]


def test_it_learns_the_example_corpus(tagger, dev_set):
    assert chaintag.score(dev_set, tagger.tag(dev_set)).f1 > 0.7
    assert tagger.tag_tokens(TOKENS).tags[1:] == ("O", "O", "O", "O", "B-LOC", "O")


def test_one_text_gives_a_record_and_a_list_gives_a_list(tagger):
    records = tagger.tag([TEXT, "", TOKENS, [], "  "])
    assert records[0] == tagger.tag(TEXT) and records[2] == tagger.tag_tokens(TOKENS)
    assert [len(record.tags) for record in records[1:]] == [0, 7, 0, 0]
    assert tagger.tag([]) == []
    with pytest.raises(dataclasses.FrozenInstanceError):
        records[0].tags = ()


def test_offsets_index_the_raw_text(tagger):
    record = tagger.tag(TEXT)
    assert len(record.sentences) == 2 and record.entities[-1].text == "Lisbon"
    assert tuple(TEXT[a:b] for a, b in record.offsets) == record.tokens
    for entity in record.entities:
        assert TEXT[entity.start_char : entity.end_char] == entity.text
        assert (entity.start_char, entity.end_char) == (
            record.offsets[entity.start][0],
            record.offsets[entity.end - 1][1],
        )


@pytest.mark.parametrize("decode", ["viterbi", "marginal", "f1", "greedy", "beam"])
def test_a_record_never_depends_on_its_company_or_the_threads(
    isa, model, dev_set, decode, monkeypatch
):
    tagger = chaintag.load(model, threads=1)
    together = tagger.tag(dev_set, decode=decode)
    assert together[::6] == [tagger.tag(sentence, decode=decode) for sentence in dev_set[::6]]
    monkeypatch.setattr(batching, "_BATCH_TOKENS", 60)
    assert chaintag.load(model, threads=3).tag(dev_set, decode=decode) == together
    tagset = TagSet(tagger.tags, tagger.scheme)
    for record in together:
        assert tagset.is_legal(record.tags)
        assert [(e.start, e.end, e.type) for e in record.entities] == tagset.spans(record.tags)


@pytest.mark.parametrize("threads", [1, 2])
def test_a_stream_is_lazy(model, threads):
    stream = chaintag.load(model, threads=threads).stream(itertools.cycle([TOKENS, TEXT]))
    assert [record.text for record in itertools.islice(stream, 3)] == [None, TEXT, None]


def test_nothing_is_truncated(tagger):
    tokens = [*TOKENS * 14_286, "x" * 10_000]
    record = tagger.tag_tokens(tokens)
    assert len(record.tags) == len(record.confidences) == 100_003
    assert record.entities[-1].start > 99_990 and min(record.confidences) > 0


def test_nbest_ranks_whole_readings_of_a_text(tagger):
    first, second = (tagger.tag(part, nbest=5).nbest for part in TEXT.split("\n"))
    record = tagger.tag(TEXT, nbest=5)
    joined = sorted(
        ((a.probability * b.probability, a.tags + b.tags) for a in first for b in second),
        reverse=True,
    )
    assert [r.tags for r in record.nbest] == [tags for _, tags in joined[:5]]
    assert [r.probability for r in record.nbest] == pytest.approx([p for p, _ in joined[:5]])
    assert record.nbest[0].tags == record.tags
    assert sum(r.probability for r in tagger.tag_tokens(["Oslo"], nbest=50).nbest) == pytest.approx(
        1
    )


def test_a_threshold_drops_just_the_less_confident_entities(tagger, dev_set):
    every = [e for record in tagger.tag(dev_set) for e in record.entities]
    records = tagger.tag(dev_set, threshold=0.9)
    kept = [e for record in records for e in record.entities]
    assert kept == [e for e in every if e.confidence >= 0.9] and 0 < len(kept) < len(every)
    assert sum(tag.startswith("B-") for record in records for tag in record.tags) == len(kept)


def test_theta_trades_precision_for_recall(tagger, dev_set):
    low, high = (
        chaintag.score(dev_set, tagger.tag(dev_set, theta=theta)) for theta in (0.02, 0.95)
    )
    assert low.recall > high.recall and low.precision < high.precision


def test_calibration_changes_confidences_and_never_tags(tagger, dev_set):
    # The fitted temperature may well be 1.
    bundle = with_first_layer(tagger.model, calibrations=(Calibration(temperature=1.5),))
    tagger = chaintag.Tagger(bundle, open_backend(bundle))
    raw, calibrated = tagger.tag(dev_set, calibrated=False), tagger.tag(dev_set)
    assert [r.tags for r in raw] == [r.tags for r in calibrated]
    assert raw[0].confidences != calibrated[0].confidences


def test_forced_spans_and_tags_hold_and_the_rest_is_decoded_around_them(tagger):
    record = tagger.tag_tokens(TOKENS, forced=[(2, 4, "PER"), (0, 1, "O")])
    assert record.tags == ("O", "O", "B-PER", "I-PER", "O", "B-LOC", "O")
    assert record.entities[0].confidence == pytest.approx(1)
    assert (
        tagger.tag_tokens(TOKENS, forced=[*[None] * 3, "I-ORG", *[None] * 3]).tags[2][2:] == "ORG"
    )
    text = "They are proAjax. Fans left Lisbon."
    free, forced = tagger.tag([text, text], forced=[None, [(12, 22, "ORG")]])
    assert free == tagger.tag(text) and len(forced.sentences) == 1
    assert ("ORG", "Ajax. Fans") in [(e.type, e.text) for e in forced.entities]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda t: t.tag([3]), "a text or a list of tokens"),
        (lambda t: t.tag([["a", None]]), "each a string"),
        (lambda t: t.tag([{"text": "a"}]), "a text or a list of tokens"),
        (lambda t: t.tag("a", nbest=2.5), "nbest must be"),
        (lambda t: t.tag(None), "a text, or a list"),
        (lambda t: t.tag_tokens("a text"), "use tag"),
        (lambda t: t.tag("a", decode="best"), "viterbi, marginal"),
        (lambda t: t.tag("a", theta=0), "theta must be from"),
        (lambda t: t.tag("a", decode="marginal", theta=0.3), "belongs to the f1"),
        (lambda t: t.tag("a", nbest=10**6), "nbest must be from"),
        (lambda t: t.tag("a b", forced=[(0, 9, "PER")]), "within the 3 characters"),
        (lambda t: t.tag("a b", forced=[(1, 2, "PER")]), "white space"),
        (lambda t: t.tag("a b", forced=[(0, 1, "DATE")]), "LOC, ORG, PER"),
        (lambda t: t.tag("a b", forced=[(0, 3, "PER"), (2, 3, "LOC")]), "overlap"),
        (lambda t: t.tag_tokens(["a", "b"], forced=["O", "I-PER"]), "no legal tag sequence"),
        (lambda t: t.tag_tokens(["a", "b"], forced=["O"]), "2 tokens, but 1"),
        (lambda t: t.tag(["a", "b"], forced=[None]), "shorter"),
    ],
)
def test_a_bad_request_is_refused_with_the_cause(tagger, call, message):
    with pytest.raises(ChaintagError, match=message):
        call(tagger)


def test_threads_may_share_a_tagger(model, dev_set):
    tagger = chaintag.load(model, threads=2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(tagger.tag, [dev_set] * 8)) == [tagger.tag(dev_set)] * 8


def test_a_tagger_survives_pickling(tagger):
    assert pickle.loads(pickle.dumps(tagger)).tag(TEXT) == tagger.tag(TEXT)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_tagger_that_has_used_threads_survives_fork(model, dev_set):
    tagger, inputs = chaintag.load(model, threads=2), dev_set * 80
    expected = tagger.tag(inputs)
    child = multiprocessing.get_context("fork").Process(
        target=lambda: exit(tagger.tag(inputs) != expected), daemon=True
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


@pytest.mark.parametrize(
    "options",
    [{"decode": d} for d in ("greedy", "beam", "marginal", "f1")]
    + [{"threshold": 1}, {"theta": 0.99}],
)
def test_what_is_forced_holds_under_every_decoder(tagger, options):
    spans = iter([(np.int64(1), np.int64(4), "PER")])
    assert tagger.tag_tokens(TOKENS, forced=spans, **options).tags[1:4] == (
        "B-PER",
        "I-PER",
        "I-PER",
    )
    if options.get("decode") in ("greedy", "beam"):
        assert (
            tagger.tag_tokens(TOKENS, forced=[*[None] * 6, "I-PER"], **options).tags[6] == "I-PER"
        )
