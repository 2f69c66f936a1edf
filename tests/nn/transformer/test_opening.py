import json
import shutil
from types import SimpleNamespace

import pytest
import transformers

import chaintag
from chaintag import ChaintagError
from chaintag.integrations.transformers import AutoModelWithCRF
from chaintag.nn.transformer.hub import Pretrained
from chaintag.nn.transformer.labels import ClassifierLabels
from chaintag.training.vectors import open_vectors


def read_labels(labels):
    config = SimpleNamespace(id2label=dict(enumerate(labels.split())))
    config.num_labels = len(config.id2label)
    return ClassifierLabels("classifier", config).numbers


@pytest.mark.parametrize(
    ("labels", "tags"),
    [
        ("0 B-PER I-PER", "O B-PER I-PER"),
        ("B-PER Other I-PER", "B-PER O I-PER"),
        ("O PER LOC", "O I-PER I-LOC"),
        ("PER other", "I-PER O"),
        ("O PER Other", "O I-PER I-Other"),
        ("O PER-B PER-I", "O B-PER I-PER"),
        ("o b_per i_per [PAD] X", "O B-per I-per"),
        ("NOUN VERB X O", "NOUN VERB X O"),
        ("0 . , ?", "0 . , ?"),
    ],
)
def test_a_classifiers_labels_are_read_as_the_pipeline_groups_them(labels, tags):
    assert read_labels(labels) == {tag: number for number, tag in enumerate(tags.split())}


@pytest.mark.parametrize("labels", ["O B-PER I-PER DATE", "Rest B-PER I-PER"])
def test_a_bare_label_among_span_tags_is_refused(labels):
    with pytest.raises(ChaintagError, match="unclear what it marks"):
        read_labels(labels)


@pytest.fixture
def asking_for_kernels(encoder, tmp_path, monkeypatch):
    """An encoder whose configuration names kernels on the Hub, which is offline."""
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    config = shutil.copytree(encoder, tmp_path / "encoder") / "config.json"
    named = {"attn_implementation": "someone/kernels", "id2label": {"0": "O", "1": "I-X"}}
    config.write_text(json.dumps(json.loads(config.read_text()) | named))
    return str(config.parent)


def test_no_configuration_chooses_the_kernels(asking_for_kernels):
    networks = (
        Pretrained(asking_for_kernels).network,
        AutoModelWithCRF.from_pretrained(asking_for_kernels),
    )
    assert [network.config._attn_implementation for network in networks] == ["sdpa", "sdpa"]


def test_nor_does_that_of_a_stored_model(transformer, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    expected, make = chaintag.load(transformer).tag("Ada left."), transformers.AutoConfig.for_model
    named = {"attn_implementation": "someone/kernels"}
    monkeypatch.setattr(transformers.AutoConfig, "for_model", lambda **own: make(**own | named))
    assert chaintag.load(transformer).tag("Ada left.") == expected


def test_an_encoder_under_a_folder_that_exists_is_never_sought_on_the_hub(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("huggingface_hub.model_info", lambda *_, **__: pytest.fail("asked"))
    (tmp_path / "runs").mkdir()
    with pytest.raises(ChaintagError, match="no such folder"):
        Pretrained("runs/ner")
    with pytest.raises(ChaintagError, match="runs/ner"):
        open_vectors("runs/ner")


def test_vectors_take_a_revision(encoder, publish):
    publish(encoder, "someone/encoder", branch="v1")
    assert open_vectors("someone/encoder@v1").table.shape == open_vectors(encoder).table.shape
