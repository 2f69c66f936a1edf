import copy
import pickle
import subprocess
import sys

import pytest
import torch
import transformers

from chaintag import ChaintagError
from chaintag.data.tagset import TagSet
from chaintag.integrations.transformers import AutoModelWithCRF

NAMES = ["O", "B-LOC", "I-LOC", "B-ORG", "I-ORG", "B-PER", "I-PER"]


@pytest.fixture(scope="module")
def trained(encoder, train_set, tmp_path_factory):
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    rows = []
    for sentence in train_set[:64]:
        encoding = tokenizer(list(sentence.tokens), is_split_into_words=True)
        words = encoding.word_ids()
        labels = [
            -100 if word in (None, before) else NAMES.index(sentence.tags[word])
            for before, word in zip([None, *words], words, strict=False)
        ]
        rows.append({**encoding, "labels": labels})
    model = AutoModelWithCRF.from_pretrained(encoder, id2label=dict(enumerate(NAMES)))
    assert not model.crf.transitions.any()
    folder = tmp_path_factory.mktemp("trainer")
    options = {"learning_rate": 0.01, "num_train_epochs": 6, "use_cpu": True, "report_to": []}
    collator = transformers.DataCollatorForTokenClassification(tokenizer)
    arguments = transformers.TrainingArguments(folder, save_strategy="no", **options)
    trainer = transformers.Trainer(model, arguments, collator, rows)
    trainer.train()
    trainer.save_model()
    return trainer, folder, collator(rows[:8])


def test_a_trainers_predictions_are_legal_and_learnt(trained):
    trainer, _, _ = trained
    logits, labels, _ = trainer.predict(trainer.train_dataset)
    paths, words = logits.argmax(-1), labels != -100
    assert (paths == labels)[words].mean() > 0.85
    tagset = TagSet.from_names(NAMES)
    assert all(tagset.is_legal([NAMES[t] for t in p[w]]) for p, w in zip(paths, words, strict=True))


def test_transitions_and_constraints_survive_saving(trained):
    trainer, folder, batch = trained
    loaded = AutoModelWithCRF.from_pretrained(folder)
    assert loaded.crf.transitions.any()
    assert torch.equal(loaded.crf.transitions, trainer.model.crf.transitions)
    assert loaded(**batch).loss.item() == pytest.approx(trainer.model.eval()(**batch).loss.item())
    inputs = {"input_ids": batch["input_ids"], "attention_mask": batch["attention_mask"]}
    words = batch["labels"] != -100
    assert torch.equal(loaded(**inputs, word_mask=words).logits, loaded(**batch).logits)
    assert not loaded.chain(**inputs, word_mask=words).marginals()[:, 1, NAMES.index("I-LOC")].any()


def test_the_hubs_options_reach_the_weights(trained):
    trainer, folder, _ = trained
    loaded = AutoModelWithCRF.from_pretrained(folder.parent, subfolder=folder.name)
    assert torch.equal(loaded.crf.transitions, trainer.model.crf.transitions)


def test_it_does_not_guess_which_subwords_are_words(trained):
    trainer, _, batch = trained
    with pytest.raises(ChaintagError, match="word_mask"):
        trainer.model(batch["input_ids"])


def test_a_pickled_model_opens_in_a_process_that_has_made_none(trained):
    _, folder, batch = trained
    model = AutoModelWithCRF.from_pretrained(folder)
    script = "import pickle, sys; m, b = pickle.load(sys.stdin.buffer); print(m(**b).loss.item())"
    printed = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps((model, dict(batch)))
    )
    assert float(printed) == pytest.approx(model(**batch).loss.item())
    assert type(copy.deepcopy(model)) is type(model)
