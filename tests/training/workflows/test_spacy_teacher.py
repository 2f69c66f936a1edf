import numpy as np
import pytest
import spacy

import chaintag
from chaintag.cli.main import main
from chaintag.data.sentence import Sentence
from chaintag.data.text.tokenizer import Tokenizer
from chaintag.errors import ChaintagError
from chaintag.training.workflows.distillation import open_teacher

NAMES = {"Ada Lovelace": "PERSON", "Bayer": "ORG", "Lisbon": "GPE", "New York": "GPE"}


def save_pipeline(folder, names=NAMES, component="entity_ruler", **config):
    nlp = spacy.blank("en")
    patterns = [{"pattern": name, "label": kind} for name, kind in names.items()]
    nlp.add_pipe(component, config=config).add_patterns(patterns)
    nlp.to_disk(folder)
    return str(folder)


def opened(name):
    return open_teacher(name, lambda _: [], Tokenizer())


def best_tags(teacher, *texts):
    """Each text's best path, which must have all the probability."""
    sentences = [Sentence(tuple(text.split())) for text in texts]
    scores, tags = teacher.score(sentences, 1), teacher.tagset.for_training().tags
    lengths, found = np.array([len(sentence.tokens) for sentence in sentences]), {}
    for rows, posterior in teacher.layers[0].posteriors(scores[0], lengths):
        paths, log_chances = posterior.top_k(1)
        assert log_chances == pytest.approx(0, abs=1e-6)
        for row, path in zip(rows, paths[:, 0], strict=True):
            found[row] = " ".join(tags[tag] for tag in path[: lengths[row]])
    return [found[row] for row in range(len(texts))]


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    return save_pipeline(tmp_path_factory.mktemp("pipeline"))


def test_a_student_learns_a_pipelines_entities(pipeline, tmp_path):
    lines = [f"{a} wrote to a {b}-based friend.\n" for a in NAMES for b in NAMES]
    (tmp_path / "text").write_text("".join(lines * 8))
    options = ["--threads", "1", "--set", "hidden_size=24", "--set", "batch_tokens=100"]
    options += ["--epochs", "8", "--set", "learning_rate=0.015", "--out", str(tmp_path / "m")]
    assert main(["distill", pipeline, str(tmp_path / "text"), *options]) == 0
    tagged = chaintag.load(tmp_path / "m").tag("Bayer wrote to a New York-based friend.")
    assert [(e.text, e.type) for e in tagged.entities] == [("Bayer", "ORG"), ("New York", "GPE")]


def test_the_chain_has_only_the_path_of_the_pipelines_entities(pipeline):
    found = best_tags(opened(pipeline), "Ada Lovelace left New York Lisbon", "no", "to Bayer")
    assert found == ["B-PERSON E-PERSON O B-GPE E-GPE S-GPE", "O", "O S-ORG"]


def test_an_entity_gets_whole_tokens_and_a_shared_token_goes_to_the_first(pipeline):
    found = best_tags(opened(pipeline), "a New York-based firm", "Bayer-Lisbon", "Bayer-New York")
    assert found == ["O B-GPE E-GPE O", "S-ORG", "S-ORG S-GPE"]


def test_a_span_ruler_teaches_only_if_it_sets_the_entities(tmp_path):
    setting = save_pipeline(tmp_path / "a", component="span_ruler", annotate_ents=True)
    assert best_tags(opened(setting), "to Bayer") == ["O S-ORG"]
    with pytest.raises(ChaintagError, match="finds no entities"):
        opened(save_pipeline(tmp_path / "b", component="span_ruler"))


def test_the_identity_changes_only_with_the_pipeline(pipeline, tmp_path):
    other = save_pipeline(tmp_path, {**NAMES, "Porto": "GPE"})
    assert opened(pipeline).identity == opened(pipeline).identity != opened(other).identity


def test_an_installed_pipeline_is_found_by_name(pipeline, tmp_path, monkeypatch):
    (tmp_path / "tiny_names.py").write_text(
        f"import spacy\ndef load(**options): return spacy.load({pipeline!r}, **options)"
    )
    (about := tmp_path / "tiny_names-1.dist-info").mkdir()
    (about / "METADATA").write_text("Name: tiny_names\nVersion: 1\n")
    (about / "entry_points.txt").write_text("[spacy_models]\ntiny_names = tiny_names\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert opened("tiny_names").tagset.types == ("GPE", "ORG", "PERSON")


def test_a_missing_or_damaged_pipeline_is_refused(tmp_path):
    (tmp_path / "config.cfg").write_text("[nlp")
    for name in ("zz_core_news_sm", str(tmp_path)):
        with pytest.raises(ChaintagError, match="spaCy cannot load the pipeline"):
            opened(name)


def test_a_type_that_no_component_lists_is_refused(pipeline):
    teacher = opened(pipeline)
    teacher._nlp.get_pipe("entity_ruler").add_patterns([{"pattern": "Monday", "label": "DATE"}])
    with pytest.raises(ChaintagError, match="the type DATE"):
        best_tags(teacher, "on Monday")


def test_a_sentence_over_the_pipelines_limit_is_refused(pipeline):
    with pytest.raises(ChaintagError, match="reads at most 1,000,000"):
        best_tags(opened(pipeline), "a" * 1_000_001)
