"""How far the runtime can be trusted: beside PyTorch, in its confidences, and from raw text."""

import argparse
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

import chaintag
from chaintag import Sentence, Tagged
from chaintag.families import open_backend
from chaintag.families.loading import open_tagger
from chaintag.kernels import machine
from chaintag.model import Model, read_model_folder
from chaintag.nn.recurrent.network import RecurrentNetwork
from chaintag.runtime.recurrent.batch import NumberedSentences
from chaintag.runtime.recurrent.lexicon import Lexicon
from chaintag.scoring.reliability import calibration_error
from chaintag.training.calibration import calibrate


def agreement(stored: Model, test: Sequence[Sentence]) -> None:
    """The reference is the PyTorch model in float32, with PyTorch's own recurrent network."""
    settings, lexicon = stored.settings.changed({"precision": "float32"}), Lexicon.of_model(stored)
    network = RecurrentNetwork(settings, lexicon, stored.layers).eval().requires_grad_(False)
    network.load_state_dict({name: torch.tensor(x) for name, x in stored.weights.items()})
    network.encoder.forward = network.encoder.forward_in_pytorch
    sentences = [s.tokens for s in test]
    corpus, reference = NumberedSentences(sentences, lexicon), []

    def best(rows: np.ndarray) -> np.ndarray:
        mask = torch.from_numpy((batch := corpus.batch(rows)).mask)
        return network.head.distribution(0, 0, network(batch), mask).best()[0].numpy()

    for isa in machine.SUPPORTED:
        machine.native = machine.load_build(isa)
        backend = open_backend(stored)
        (scores,), lengths = backend.prepare(sentences)(1)
        groups = list(backend.layers[0].posteriors(scores, lengths))
        reference = reference or [best(rows) for rows, _ in groups]
        differing = sum(
            (posterior.best() != paths).sum()
            for (_, posterior), paths in zip(groups, reference, strict=True)
        )
        same = 1 - differing / sum(map(len, sentences))
        print(f"  {isa}: the same tags as PyTorch on {same:.3%} of tokens")


def precisions(model: str, dev: Sequence[Sentence], test: Sequence[Sentence]) -> None:
    for precision in "float32", "int8":
        tagger = chaintag.load(model, precision=precision)
        on_dev, on_test = (100 * chaintag.score(part, tagger.tag(part)).f1 for part in (dev, test))
        print(f"  {precision}: F1 {on_dev:.2f} on dev, {on_test:.2f} on test")


def outcomes(records: Sequence[Tagged], gold: Sequence[Sentence]) -> list[tuple[float, bool]]:
    truths = [{(e.start, e.end, e.type) for e in sentence.entities} for sentence in gold]
    return [
        (e.confidence, (e.start, e.end, e.type) in truth)
        for record, truth in zip(records, truths, strict=True)
        for e in record.entities
    ]


def confidences(stored: Model, dev: Sequence[Sentence], test: Sequence[Sentence]) -> None:
    def error(pairs: list[tuple[float, bool]]) -> str:
        return f"{calibration_error(*map(np.array, zip(*pairs, strict=True))):.4f}"

    tagger, halves, crossed = (
        open_tagger(stored, None),
        (dev[: len(dev) // 2], dev[len(dev) // 2 :]),
        [],
    )
    for fitted, scored in halves, halves[::-1]:
        backend = open_backend(stored)
        found = calibrate(backend.layers[0], backend.scores(fitted, 1).layers[0], fitted, 1)
        refitted = replace(stored, layers=(replace(stored.layers[0], calibrations=found),))
        crossed += outcomes(open_tagger(refitted, None).tag(scored), scored)
    raw = [error(outcomes(tagger.tag(part, calibrated=False), part)) for part in (dev, test)]
    print(f"  calibration error on dev: {error(crossed)} cross-fitted by halves, {raw[0]} raw")
    print(f"  calibration error on test: {error(outcomes(tagger.tag(test), test))}, {raw[1]} raw")


def raw_text(stored: Model, test: Sequence[Sentence]) -> None:
    """An entity from raw text is right if it has the gold one's type and characters."""
    tagger = open_tagger(stored, None)
    gold, found = (
        {
            (i, e.start_char, e.end_char, e.type)
            for i, item in enumerate(part)
            for e in item.entities
        }
        for part in (test, tagger.tag([sentence.text for sentence in test]))
    )
    from_text, from_tokens = (
        2 * len(gold & found) / (len(gold) + len(found)),
        chaintag.score(test, tagger.tag(test)).f1,
    )
    print(f"  F1 {100 * from_text:.2f} from raw text, {100 * from_tokens:.2f} from gold tokens")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dev")
    parser.add_argument("test")
    parser.add_argument("models", nargs="+", metavar="model", help="trained for these entities")
    args = parser.parse_args()
    dev, test = chaintag.read(args.dev), chaintag.read(args.test)
    for model in args.models:
        print(model)
        stored = read_model_folder(model)
        agreement(stored, test)
        precisions(model, dev, test)
        confidences(stored, dev, test)
        if all(sentence.offsets for sentence in test):
            raw_text(stored, test)


if __name__ == "__main__":
    main()
