"""A transformer model and its int8 export, beside the `transformers` pipeline on its encoder."""

import argparse
import time

import torch
import transformers

import chaintag
from chaintag.model import read_model_folder
from chaintag.model.weights import Weights
from chaintag.nn.transformer.encoder import load_encoder


def pipeline_of(model: str):
    """The same encoder under an untrained classifier, which takes as long as a trained one."""
    stored = read_model_folder(model)
    encoder = load_encoder(stored, Weights(stored.weights, stored.name)).network
    encoder.config.id2label = dict(enumerate(stored.layers[0].tagset.tags))
    network = transformers.AutoModelForTokenClassification.from_config(encoder.config)
    weights = encoder.state_dict()  # with a pooler, which a token classifier lacks
    network.base_model.load_state_dict(
        {key: weights[key] for key in network.base_model.state_dict()}
    )
    with torch.no_grad():
        network.classifier.bias[0] = 100  # so it has no entities to build
    tokenizer = transformers.AutoTokenizer.from_pretrained(stored.settings.transformer.model)
    options = {"aggregation_strategy": "first", "device": "cpu"}
    return transformers.pipeline("ner", network.eval(), tokenizer=tokenizer, **options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("export")
    parser.add_argument("test")
    parser.add_argument("--every", type=int, default=8, help="time one sentence in this many")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    sentences = chaintag.read(args.test)[:: args.every]
    texts = [" ".join(sentence.tokens) for sentence in sentences]
    source, export = (
        chaintag.load(path, threads=args.threads) for path in (args.model, args.export)
    )
    pipeline = pipeline_of(args.model)
    rivals = {
        "int8 export": export.tag,
        "source, in PyTorch": source.tag,
        "pipeline, as it comes": pipeline,
        "pipeline, sorted into batches": lambda texts: pipeline(
            sorted(texts, key=len), batch_size=16
        ),
    }
    seconds = dict.fromkeys(rivals, 0.0)
    for tag in rivals.values():
        tag(texts[:2])
    for half in texts[::2], texts[1::2]:
        for name, tag in rivals.items():
            began = time.perf_counter()
            tag(half)
            seconds[name] += time.perf_counter() - began
    tokens = sum(len(sentence.tokens) for sentence in sentences)
    for name, taken in seconds.items():
        ratio = taken / seconds["int8 export"]
        print(f"{name:32}{tokens / taken:7,.0f} tokens/s  {ratio:5.2f} times the export's time")


if __name__ == "__main__":
    main()
