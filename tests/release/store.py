"""Stores what a release writes, for later releases to open: `python -m tests.release.store FOLDER`.

Run it once for each new format, with that release installed, and commit the folder. It gets a tiny
model of every kind, unfinished trainings, their answers, and the public interface.
"""

import contextlib
import json
import pickle
import shutil
import sys
from pathlib import Path
from unittest import mock

import numpy as np
import torch
import transformers

import chaintag
from chaintag.cli.main import main
from chaintag.sklearn import CRF
from tests import treebank
from tests.release import interface
from tests.release.inputs import TEXTS, ask, features_of

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"

# float32, so that the answers are the same on every processor.
RECURRENT = (
    "--set precision=float32 --set hidden_size=8 --set word_size=4 --set shape_size=2 "
    "--set affix_size=2 --set character_size=4 --set character_filters=4 --set learning_rate=0.05"
)
TRANSFORMER = (
    "--recipe transformer --set precision=float32 --set model=inputs/encoder --set window=24 "
    "--set learning_rate=0.03 --set encoder_learning_rate=0.01"
)
FEATURES = "--recipe features --set c1=0.3"
BIO = "train inputs/train.conll --dev inputs/dev.conll"
VECTORS = "--vectors inputs/vectors.txt"
LAYERS = f"train inputs/treebank.conllu --dev inputs/treebank.conllu --column {treebank.COLUMNS}"
DEEP = "--set depth=2 --set subwords=inputs/encoder --set subword_size=4 --set noise_by_word=true"
NESTED = "train inputs/nested.jsonl --dev inputs/nested.jsonl --nested"

MODELS = {
    "crf": f"{BIO} {RECURRENT} {VECTORS}",
    "ma-hovy": f"{BIO} --recipe ma-hovy {RECURRENT} {VECTORS}",
    "independent": f"{BIO} {RECURRENT} --set head=independent --set encoder=rnn "
    "--set characters=none --set constrain=false",
    "history": f"{BIO} {RECURRENT} --set head=history --set history_size=4",
    "iob1": f"train inputs/iob1.conll {RECURRENT} --set head=pair-crf",
    "plain-tags": f"train inputs/plain.conllu --column xpos {RECURRENT}",
    "subword-vectors": f"{BIO} {RECURRENT} --vectors inputs/encoder",
    "features": f"{BIO} {FEATURES} {VECTORS} --set gazetteers=inputs/cities.txt",
    "transformer-crf": f"{BIO} {TRANSFORMER} --set context=true",
    "transformer-pair-crf": f"{BIO} {TRANSFORMER} --set head=pair-crf",
    "transformer-independent": f"{BIO} {TRANSFORMER} --set head=independent",
    "transformer-history": f"{BIO} {TRANSFORMER} --set head=history --set history_size=4",
    "documents": f"train inputs/documents.conll {RECURRENT}",
    "layered": f"{LAYERS} {RECURRENT}",
    "lemmas": f"train inputs/treebank.conllu --column lemma {RECURRENT}",
    "nested": f"{NESTED} {RECURRENT}",
    "deep": f"train inputs/documents.conll {RECURRENT} {DEEP}",
    "history-layered": f"{LAYERS} {RECURRENT} --set head=history --set history_size=4",
    "pair-crf-nested": f"{NESTED} {RECURRENT} --set head=pair-crf",
    "transformer-layered": f"{LAYERS} {TRANSFORMER}",
}
DERIVED = {
    "onnx": "export models/transformer-crf models/onnx",
    "onnx-int8": "export models/transformer-crf models/onnx-int8 --int8",
    "compact": "compact models/crf models/compact",
    "compact-deep": "compact models/deep models/compact-deep",
    "compact-layered": "compact models/layered models/compact-layered",
}
CHECKPOINTS = {
    "recurrent": f"{BIO} {RECURRENT} {VECTORS}",
    "deep": f"{BIO} {RECURRENT} {DEEP}",
    "missed-entities": f"{BIO} {RECURRENT} --set unknown_o=true --set entity_ratio=0.4",
    "fine-tuned": f"{BIO} --from models/crf",
    "distilled": f"distill models/crf inputs/train.conll --dev inputs/dev.conll {RECURRENT}",
    "features": f"{BIO} {FEATURES}",
    "transformer": f"{BIO} {TRANSFORMER}",
    "layered": f"{LAYERS} {RECURRENT}",
    "nested": f"{NESTED} {RECURRENT}",
}


def write_inputs(folder):
    folder.mkdir()
    train = chaintag.read(EXAMPLES / "train.conll")[:40]
    for name, sentences in ("train", train), ("dev", chaintag.read(EXAMPLES / "dev.conll")[:10]):
        rows = ["\n".join(map("\t".join, zip(s.tokens, s.tags, strict=True))) for s in sentences]
        (folder / f"{name}.conll").write_text("\n\n".join(rows) + "\n")
        if name == "train":
            documents = ["-DOCSTART- O\n\n" + "\n\n".join(rows[n : n + 4]) for n in range(0, 40, 4)]
            (folder / "documents.conll").write_text(
                "\n\n".join(documents).replace("\t", " ") + "\n"
            )
    treebank.write_treebank(folder / "treebank.conllu", 60)
    write_nested(folder / "nested.jsonl", treebank.nested_sentences(60))
    run(f"convert {folder}/train.conll {folder}/iob1.conll --scheme IOB1")
    with (folder / "plain.conllu").open("w") as file:
        for sentence in train:
            for number, token in enumerate(sentence.tokens, 1):
                shape = "CAP" if token.istitle() else "LOW" if token.isalpha() else "SYM"
                print(number, token, "_", "X", shape, *"_" * 5, sep="\t", file=file)
            print(file=file)
    (folder / "cities.txt").write_text("Berlin\nLisbon\nNew York\n")
    words = sorted({token.lower() for sentence in train for token in sentence.tokens})
    table = np.random.default_rng(0).normal(size=(len(words), 3)).round(2)
    lines = [" ".join([word, *map(str, row)]) for word, row in zip(words, table, strict=True)]
    (folder / "vectors.txt").write_text("\n".join(lines) + "\n")
    write_encoder(folder / "encoder", train)


def write_nested(path, sentences):
    with path.open("w") as file:
        for sentence in sentences:
            spans = [[start, end - 1, kind] for start, end, kind in treebank.spans_of(sentence)]
            print(json.dumps({"tokenized_text": sentence.tokens, "ner": spans}), file=file)


def write_encoder(folder, sentences):
    tokens = {token for sentence in sentences for token in sentence.tokens}
    letters = sorted(set("".join(tokens)))
    names = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
    names += sorted({token[:3] for token in tokens} - {*letters})
    vocabulary = {name: number for number, name in enumerate(names)}
    transformers.BertTokenizer(vocabulary, do_lower_case=False).save_pretrained(folder)
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 32}
    config = transformers.BertConfig(
        vocab_size=len(names), num_hidden_layers=1, num_attention_heads=1, **sizes
    )
    torch.manual_seed(0)
    transformers.BertModel(config).save_pretrained(folder)


def run(command, status=0):
    assert main(command.split()) == status, command


def store_model_answers(name):
    return ask(chaintag.load(f"models/{name}", threads=1), name)


def store_checkpoint(name, command):
    """Stops the training after two epochs of four, and notes how a resumed one ends."""
    command, replace, saves = f"{command} --epochs 4 --threads 1", Path.replace, []

    def replace_and_interrupt(path, target):
        replace(path, target)
        saves.append(target)
        if saves.count(Path(f"checkpoints/{name}/checkpoint.safetensors")) == 3:
            raise KeyboardInterrupt

    with mock.patch.object(Path, "replace", replace_and_interrupt):
        run(f"{command} --out checkpoints/{name}", status=130)
    shutil.copytree(f"checkpoints/{name}", "resumed")
    run(f"{command} --out resumed --resume")
    epochs = json.loads(Path("resumed/model.json").read_text())["training"]["epochs"]
    shutil.rmtree("resumed")
    return {"command": command, "losses": [epoch["loss"] for epoch in epochs]}


def store_estimator():
    sentences = chaintag.read("inputs/train.conll")
    items, tags = [features_of(s.tokens) for s in sentences], [list(s.tags) for s in sentences]
    crf = CRF(c1=0.1, c2=0.1, constrain=True, pair_features=["title"]).fit(items, tags)
    crf.save("estimator")
    Path("estimator.pickle").write_bytes(pickle.dumps(crf))
    items = [features_of(text.split()) for text in TEXTS]
    return {
        "tags": [list(tags) for tags in crf.predict(items)],
        "marginals": [list(marginals) for marginals in crf.predict_marginals(items)],
    }


def store():
    write_inputs(Path("inputs"))
    for name, command in MODELS.items():
        epochs = 2 if name == "features" else 12
        run(f"{command} --out models/{name} --epochs {epochs} --threads 1")
    for command in DERIVED.values():
        run(command)
    stored = {
        "answers": {name: store_model_answers(name) for name in [*MODELS, *DERIVED]},
        "checkpoints": {name: store_checkpoint(name, line) for name, line in CHECKPOINTS.items()},
        "estimator": store_estimator(),
        "python": interface.documented_names(),
        "commands": interface.commands(),
        "routes": interface.routes("models/crf"),
    }
    for name, value in stored.items():
        items = value.items() if isinstance(value, dict) else None
        lines = [f"{json.dumps(key)}: {json.dumps(item)}" for key, item in items or ()]
        text = "{\n" + ",\n".join(lines) + "\n}" if items else json.dumps(value)
        Path(f"{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        store()
