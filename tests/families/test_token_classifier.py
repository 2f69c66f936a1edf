import itertools
import shutil

import numpy as np
import pytest
import torch
import transformers

import chaintag
from chaintag import ChaintagError
from chaintag.data.tagset import TagSet
from chaintag.integrations.transformers import AutoModelWithCRF
from chaintag.nn.transformer.labels import ClassifierLabels
from tests.commands import base_install, output
from tests.paths import DEV

WORDS = ["Siemens", "left", "Lisbon", "today"]
BIO = ["I-X", "O", "B-X"]


@pytest.fixture
def classifier(encoder, tmp_path):
    def make(names, auto=transformers.AutoModelForTokenClassification):
        torch.manual_seed(0)
        network = auto.from_pretrained(encoder, id2label=dict(enumerate(names)))
        for name, parameter in network.named_parameters():
            if not name.startswith("bert."):
                parameter.data.normal_(std=0.2)
        shutil.copytree(encoder, tmp_path / "classifier")
        network.save_pretrained(tmp_path / "classifier")
        return tmp_path / "classifier", network.eval()

    return make


def encoded(folder):
    """The words as Transformers reads them, and which subwords are their first."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    inputs = tokenizer(WORDS, is_split_into_words=True, return_tensors="pt")
    owners = inputs.word_ids()
    return inputs, [word not in (None, last) for last, word in itertools.pairwise([None, *owners])]


@pytest.mark.parametrize(
    ("scheme", "names"),
    [
        ("BIO", BIO),
        ("BIO", ["[PAD]", "B-X", "O", "B-Y", "I-Y"]),
        ("IOB1", BIO),
        ("IOB1", ["O", "I-X", "I-Y", "B-Y"]),
        ("BIOES", ["O", "B-X", "I-X", "E-X", "S-X"]),
        ("IO", ["O", "I-X"]),
        ("plain", ["NOUN", "VERB"]),
    ],
)
def test_a_sequence_is_as_likely_as_its_softmaxes_among_the_legal_ones(
    classifier, monkeypatch, scheme, names
):
    folder, network = classifier(names)
    tagset = TagSet(tuple(name for name in names if name != "[PAD]"), scheme)
    monkeypatch.setattr(ClassifierLabels, "tagset", lambda *_, **__: tagset)
    inputs, firsts = encoded(folder)
    chances = network(**inputs).logits[0, firsts].softmax(1).numpy(force=True)
    expected = {
        tags: np.prod([chances[at, names.index(tag)] for at, tag in enumerate(tags)])
        for tags in itertools.product(tagset.tags, repeat=4)
        if tagset.is_legal(tags)
    }
    paths = chaintag.load(folder, threads=1).tag_tokens(WORDS, nbest=len(expected)).nbest
    total = sum(expected.values())
    assert {path.tags: path.probability * total for path in paths} == pytest.approx(expected, 1e-3)


@pytest.mark.parametrize(("names", "scheme"), [(5, "IOB1"), (2, "BIO")])
def test_a_few_stray_tags_do_not_change_the_scheme(names, scheme):
    labels = ClassifierLabels("it", transformers.BertConfig(id2label=dict(enumerate(BIO))))
    assert labels.tagset(lambda: np.eye(3)[[1, 0] * names], margin=4).scheme == scheme


def test_a_crf_on_top_keeps_its_scores(classifier):
    folder, network = classifier(BIO, AutoModelWithCRF)
    inputs, firsts = encoded(folder)
    chain = network.chain(**inputs, word_mask=torch.tensor([firsts]))
    expected = (chain.top_k(5)[1] - chain.log_partition())[0].exp().tolist()
    paths = chaintag.load(folder, threads=1).tag_tokens(WORDS, nbest=5).nbest
    assert [path.probability for path in paths] == pytest.approx(expected, abs=1e-4)


def test_a_classifier_on_the_hub_tags_any_length_and_serves_as_any_model(
    classifier, publish, tmp_path, capsys
):
    folder, _ = classifier(["O", "B-LOC", "I-LOC"])
    (folder / "README.md").write_text("---\nlicense: mit\n---\n")
    publish(folder, "someone/bert", branch="v1")
    name, words = "someone/bert@v1", WORDS * 100
    tagger = chaintag.load(name, threads=1)
    tags = tagger.tag_tokens(words).tags
    assert len(tags) == 400 and TagSet(tagger.tags, tagger.scheme).is_legal(tags)
    assert (tagger.info["licence"], tagger.info["epochs"]) == ("mit", [])
    assert "transformer" in output(capsys, "inspect", name)
    output(capsys, "evaluate", name, DEV, "--threads", "1", "--report", tmp_path / "report.html")
    tuned = chaintag.train(DEV, from_model=name, epochs=1, threads=1, quiet=True)
    assert "B-PER" in tuned.tags
    output(capsys, "export", name, tmp_path / "export")
    exported = base_install("tag", tmp_path / "export", "--text", " ".join(words)).stdout
    assert str(list(tagger.tag(" ".join(words)).tags)).replace("'", '"') in exported


def test_an_encoder_alone_is_refused_before_its_weights_are_read(encoder, tmp_path):
    shutil.copy(encoder / "config.json", tmp_path)
    with pytest.raises(ChaintagError, match=r"nor a token classifier.*--recipe transformer"):
        chaintag.load(tmp_path)


def test_a_classifier_with_a_deeper_head_is_refused(encoder, tmp_path):
    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 2, "pad_token_id": 0}
    config = transformers.ModernBertConfig(
        num_hidden_layers=1, id2label=dict(enumerate(BIO)), **sizes
    )
    shutil.copytree(encoder, tmp_path, dirs_exist_ok=True)
    transformers.ModernBertForTokenClassification(config).save_pretrained(tmp_path)
    with pytest.raises(ChaintagError, match="more than a linear layer"):
        chaintag.load(tmp_path)
