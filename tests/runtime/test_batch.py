"""Answers in columns: the native call against the general decoders, and JSON against records."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import chaintag
from chaintag.data.tagset import TagSet
from chaintag.data.write.output import to_json
from chaintag.families.loading import open_tagger
from chaintag.kernels.columns import Column, SpanLegend, answer_table, legend
from chaintag.layers.decoding.chains import Chains
from chaintag.layers.decoding.notation import Notation, Rules
from chaintag.model import read_model_folder
from chaintag.runtime.batch import Results
from chaintag.runtime.tokenized_input import TokenizedInput
from tests.paths import RELEASE_MODELS, STORED
from tests.release.inputs import INVENTED

pytestmark = pytest.mark.native

TAGGER = chaintag.load(STORED, threads=1)
TEXTS = st.text(st.characters() | st.sampled_from('"\\\n\t\b\f\x7f\x85\u202e\u2067\ud800é 🚀'))


def chains_of(scheme, seed, *, constrained=True):
    notation, random = Notation(TagSet(("O", "I-A", "I-B"), scheme)), np.random.default_rng(seed)
    lengths = np.array([3, 0, 600, *random.integers(1, 40, 60)])
    scores = 3 * random.normal(size=(lengths.sum(), 9)).astype(np.float32)
    edges = [random.normal(size=rule.shape).astype(np.float32) for rule in notation.rules]
    if constrained:
        edges = map(np.add, edges, notation.rules)
    return Chains(scores, lengths, Rules(*edges)), notation


@pytest.mark.parametrize("scheme", ["IO", "IOB1", "IOE1", "BIO", "BIOES"])
def test_the_one_native_call_gives_every_bit_of_the_general_decoders_answer(isa, scheme):
    chains, notation = chains_of(scheme, 0)
    found, starts = chains.best(1.7, notation, 2), chains.lengths.cumsum() - chains.lengths
    for rows, posterior in chains:
        places = (starts[rows, None] + np.arange(posterior.mask.shape[1]))[posterior.mask]
        expected = TAGGER._call().decoding.answer(posterior.tempered(1.7), notation)
        for whole, part in zip(found, expected, strict=True):
            np.testing.assert_array_equal(whole[places], part[posterior.mask])


def test_an_illegal_best_path_is_left_to_the_general_decoders(isa):
    chains, notation = chains_of("BIO", 0, constrained=False)
    assert chains.best(1, notation, 1) is None


@given(st.lists(TEXTS | st.lists(TEXTS, max_size=3), min_size=1, max_size=3), TEXTS)
def test_the_json_of_the_columns_is_that_of_the_records(inputs, odd):
    inputs += [f"Bayer{odd} opened an office in Lisbon. Anna Berg left.", ["Anna", "Berg", odd]]
    (results,) = TAGGER.results(inputs, None, {})
    assert results.json() == [to_json(record.as_json()) for record in TAGGER.tag(inputs)]


@pytest.mark.parametrize("name", ["layered", "nested", "lemmas", "plain-tags"])
def test_so_is_the_json_of_layers_nested_entities_and_multiword_tokens(name):
    model = read_model_folder(RELEASE_MODELS / name)
    tokenizer = replace(model.tokenizer, multiwords=frozenset({"del de el"}))
    tagger = open_tagger(replace(model, tokenizer=tokenizer), 1)
    inputs = [*INVENTED, "", [], "Ada saw del Kiel", ["FC", "Kiel", "Arena"]]
    (results,), records = tagger.results(inputs, None, {}), tagger.tag(inputs)
    assert results.json() == [to_json(record.as_json()) for record in records]
    assert records[4].multiwords == ((2, 4, "del"),)


@pytest.mark.parametrize("name", ["layered", "nested", "crf"])
@pytest.mark.parametrize("copies", [1, 4_000], ids=["in one piece", "in many"])
def test_so_is_the_json_of_records_with_paths_and_matches(name, copies, tmp_path):
    tagger = chaintag.load(RELEASE_MODELS / name)
    options = {"nbest": 2}
    if any(layer.tagset.marks_spans for layer in tagger.model.layers):
        (tmp_path / "word.txt").write_text("saw\n")
        options["patterns"] = tmp_path / "word.txt"
    inputs = [*INVENTED, "", [], ["Ada", "saw", "Kiel"], "Ada saw FC Kiel Arena.\n\n" * copies]
    (results,), records = tagger.results(inputs, None, options), tagger.tag(inputs, **options)
    assert results.json() == [to_json(record.as_json()) for record in records]


@given(st.lists(st.floats(0, 1, width=32), min_size=1, max_size=8))
def test_confidences_are_calibrated_and_written_as_python_would(chances):
    notation, knots, values = Notation(TagSet(("O", "B-A"), "BIO")), (0, 0.3, 1), (0, 0.6, 1)
    names = legend(notation.written.tags, "BIO", SpanLegend(notation.roles, 0, ("A",), False))
    inputs = [TokenizedInput(("x",) * len(chances), [(0, len(chances))])]
    paths, chances = notation.lone.repeat(len(chances)), np.float32(chances)
    column = Column(names, paths, chances, chances, knots, values)
    results = Results(answer_table(inputs, [""], [column]), 1, None)
    from_columns, (record,) = results.json(), results.records()
    assert record.confidences == tuple(chances.tolist())
    found = [entity.confidence for entity in record.entities]
    assert found == pytest.approx(np.interp(chances, knots, values), abs=1e-15)
    assert from_columns == [to_json(record.as_json())]
