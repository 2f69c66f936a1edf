import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import safetensors.numpy

import chaintag
from chaintag import ChaintagError, Sentence
from chaintag.data.tagset import TagSet

pytestmark = pytest.mark.filterwarnings("ignore:.*subwords for a word")


def test_it_learns_and_the_saved_model_needs_no_encoder_folder(
    fine_tune, encoder, train_set, dev_set, tmp_path
):
    shutil.copytree(encoder, tmp_path / "encoder")
    # Training leaves this table alone, and at BERT's initial scale the tuned positions drown it.
    weights = safetensors.numpy.load_file(encoder / "model.safetensors")
    weights["embeddings.word_embeddings.weight"] *= 50
    safetensors.numpy.save_file(weights, tmp_path / "encoder" / "model.safetensors")
    tagger = fine_tune(out=tmp_path / "m", epochs=20, settings={"model": tmp_path / "encoder"})
    shutil.rmtree(tmp_path / "encoder")
    loaded = chaintag.load(tmp_path / "m", threads=1)
    assert loaded.tag(dev_set) == tagger.tag(dev_set)
    training, f1 = loaded.model.training, chaintag.score(dev_set, loaded.tag(dev_set)).f1
    assert f1 > 0.25 and f1 == pytest.approx(training.epochs[training.best - 1].dev, abs=0.02)
    assert chaintag.score(train_set, loaded.tag(train_set)).f1 > 0.5


@pytest.mark.parametrize(
    "settings",
    [
        {"head": "independent", "objective": "max-margin"},
        {"head": "pair-crf", "objective": "softmax-margin"},
        {"head": "history", "objective": "raml"},
        {"objective": "risk", "precision": "bfloat16", "accumulate": 3},
    ],
)
def test_every_head_and_objective_gives_a_legal_tag_for_each_word(fine_tune, train_set, settings):
    tagger = fine_tune(train_set[:40], settings=settings)
    inputs = [["\u200b", "[SEP]", "x" * 90, "Lisbon"] * 30, [], ["Oslo"]]
    records = tagger.tag(inputs)
    assert [len(record.tags) for record in records] == [120, 0, 1]
    assert TagSet(tagger.tags, tagger.scheme).is_legal(records[0].tags)


@pytest.mark.parametrize(
    ("settings", "moved"),
    [({}, True), ({"tune_encoder": False}, False)],
)
def test_a_frozen_encoder_keeps_its_weights(fine_tune, encoder, train_set, settings, moved):
    name = "encoder.layer.0.output.dense.weight"
    before = safetensors.numpy.load_file(encoder / "model.safetensors")[name]
    after = fine_tune(train_set[:40], settings=settings).model.weights[f"encoder.network.{name}"]
    assert np.array_equal(before, after) != moved


def test_frozen_layers_are_the_lowest():
    import transformers

    from chaintag.nn.transformer.encoder import SubwordEncoder

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_attention_heads": 1, "vocab_size": 20}
    encoder = SubwordEncoder(
        transformers.BertModel(transformers.BertConfig(num_hidden_layers=3, **sizes))
    )
    encoder.freeze(2)
    encoder.freeze_idle()
    tuned = [name for name, weight in encoder.named_parameters() if weight.requires_grad]
    assert len(tuned) == 16 and all(".layer.2." in name for name in tuned)


def test_context_comes_from_a_sentences_own_document_alone(transformer, dev_set):
    tagger = chaintag.load(transformer, threads=1)
    first, second, third = dev_set[:3]

    def confidences(*documents):
        inputs = map(replace_document, (first, second, third), documents)
        return tagger.tag(list(inputs))[0].confidences

    def replace_document(sentence, document):
        return replace(sentence, document=document)

    alone = tagger.tag_tokens(first.tokens).confidences
    assert confidences(0, 1, 1) == pytest.approx(alone, abs=1e-5)
    assert confidences(None, None, None) == pytest.approx(alone, abs=1e-5)
    assert confidences(0, 0, 1) != pytest.approx(alone, abs=1e-5)
    text = tagger.tag(" ".join(first.tokens + second.tokens))
    assert text.confidences[: len(alone)] == pytest.approx(confidences(0, 0, 1), abs=1e-5)


def test_with_context_whole_documents_are_held_out(train_set):
    from chaintag.training.supervision.dev_set import hold_out

    sentences = [replace(s, document=place // 5) for place, s in enumerate(train_set[:300])]
    held = hold_out(sentences, range(300), 0, documents=True)
    assert len(held) == 30 and len({place // 5 for place in held}) == 6


def test_it_goes_on_from_a_model_with_a_new_type(transformer, train_set, dev_set):
    new = [Sentence(("Take", "aspirin"), ("O", "B-DRUG"))] * 20
    new += [Sentence(s.tokens, ("O",) * len(s.tokens)) for s in train_set[::3]]
    options = {"epochs": 10, "threads": 1, "quiet": True, "settings": {"learning_rate": 0.05}}
    tagger = chaintag.train(new, from_model=transformer, **options)
    assert tagger.tag_tokens(["Take", "aspirin"]).tags[1] == "B-DRUG"
    assert {"PER", "LOC"} <= {e.type for record in tagger.tag(dev_set) for e in record.entities}


def test_what_cannot_serve_is_refused_before_training(fine_tune, encoder, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    shutil.copytree(encoder, tmp_path / "bare", ignore=shutil.ignore_patterns("tok*"))
    shutil.copytree(tmp_path / "bare", tmp_path / "slow")
    (tmp_path / "slow/tokenizer_config.json").write_text('{"tokenizer_class": "CanineTokenizer"}')
    shutil.copytree(encoder, tmp_path / "remote")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}
    (tmp_path / "remote/config.json").write_text(json.dumps(config))
    (tmp_path / "remote/own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    for settings, cause in [
        ({"model": "no-such/encoder"}, "no folder has that name"),
        ({"model": tmp_path / "bare"}, "has no tokenizer"),
        ({"model": tmp_path / "slow"}, "cannot align subwords"),
        ({"model": tmp_path / "remote"}, "cannot open"),
        ({"frozen_layers": 1}, "leaves nothing of this encoder"),
        ({"window": 65}, "at most 64 subwords"),
    ]:
        with pytest.raises(ChaintagError, match=cause):
            fine_tune(settings=settings, out=tmp_path / "m")
    assert not (tmp_path / "m").exists() and not (tmp_path / "ran").exists()


def test_only_a_recipe_that_takes_vectors_advises_them(fine_tune, train, capsys):
    english = [(["the", "cat", "and", "the", "dog"], ["O", "B-X", "O", "O", "B-X"])] * 9
    train(english, dev=english, epochs=1, quiet=False)
    assert "--vectors en" in capsys.readouterr().err
    fine_tune(english, dev=english, quiet=False)
    assert "--vectors" not in capsys.readouterr().err
