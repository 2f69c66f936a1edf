"""F1 against tokens per second on one thread, for our models and for peers on the same corpus.

Each F1 is kept in a file once it is known, since a transformer needs minutes for it. A slow tagger
is timed on every twelfth document.
"""

import argparse
import json
import time
from pathlib import Path

import matplotlib.pyplot as plt
import torch
import transformers
from crfsuite import CRFSuite

import chaintag


def classifier(name: str):
    """With `transformers` itself, in batches of like length: faster than its pipeline."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    network = transformers.AutoModelForTokenClassification.from_pretrained(name).eval()

    @torch.no_grad()
    def tag(sentences):
        order, tags = (
            sorted({s.tokens for s in sentences}, key=lambda tokens: len(" ".join(tokens))),
            {},
        )
        for first in range(0, len(order), 16):
            batch = order[first : first + 16]
            options = {"is_split_into_words": True, "padding": True, "return_tensors": "pt"}
            inputs = tokenizer(list(map(list, batch)), **options)
            for row, best in enumerate(network(**inputs).logits.argmax(2).tolist()):
                firsts = map(inputs.word_ids(row).index, range(len(batch[row])))
                tags[batch[row]] = [network.config.id2label[best[at]] for at in firsts]
        return [tags[sentence.tokens] for sentence in sentences]

    return tag


def speed(tag, test) -> float:
    def once(sentences):
        began = time.perf_counter()
        tag(sentences)
        return sum(len(s.tokens) for s in sentences) / (time.perf_counter() - began)

    tag(test[:2])
    sample = once([sentence for sentence in test if sentence.document % 12 == 0])
    return sample if sample < 10_000 else sorted(once(test) for _ in range(5))[2]


def plot(points, peers, path) -> None:
    _, axes = plt.subplots(figsize=(7.5, 3.8), layout="constrained")
    placed = []
    for name, (rate, f1) in sorted(points.items(), key=lambda item: -item[1][1]):
        colour, marker = ("#777777", "s") if name in peers else ("#1f6fb2", "o")
        axes.scatter(rate, f1, color=colour, marker=marker, s=45, zorder=3)
        # Labels take turns at the sides where points lie close.
        near = [left for x, y, left in placed if 0.3 < x / rate < 3 and abs(y - f1) < 0.45]
        placed.append((rate, f1, left := bool(near) and not near[-1]))
        style = {"textcoords": "offset points", "va": "center", "fontsize": 9, "color": colour}
        offset, side = ((-7, 0), "right") if left else ((7, 0), "left")
        axes.annotate(name, (rate, f1), offset, ha=side, **style)
    rates = [rate for rate, _ in points.values()]
    axes.set(xscale="log", xlim=(min(rates) / 4, max(rates) * 6))
    axes.set(xlabel="tokens per second on one CPU thread", ylabel="CoNLL-2003 test F1")
    axes.xaxis.set_major_formatter("{x:,.0f}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    plt.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train")
    parser.add_argument("test")
    parser.add_argument("models", nargs="*", metavar="NAME=MODEL")
    parser.add_argument("--hub", default="dslim/bert-base-NER", help="a peer that learnt TRAIN")
    parser.add_argument("--scores", type=Path, default=Path("runs/frontier.json"))
    parser.add_argument("--plot", help="time them too, and draw this file")
    args = parser.parse_args()
    torch.set_num_threads(1)
    test, crfsuite = chaintag.read(args.test), CRFSuite(chaintag.read(args.train))
    peers = {
        args.hub: classifier(args.hub),
        "python-crfsuite": lambda sentences: crfsuite.tag([s.tokens for s in sentences]),
    }
    pairs = (model.rsplit("=", 1) for model in args.models)
    taggers = {name: chaintag.load(path, threads=1).tag for name, path in pairs} | peers
    scores = json.loads(args.scores.read_text()) if args.scores.exists() else {}
    for name in taggers.keys() - scores.keys():
        scores[name] = 100 * chaintag.score(test, taggers[name](test)).f1
        args.scores.write_text(json.dumps(scores))
    points = {name: (args.plot and speed(tag, test), scores[name]) for name, tag in taggers.items()}
    for name, (rate, f1) in points.items():
        print(f"{name}: F1 {f1:.2f}" + (f", {rate:,.0f} tokens/s" if rate else ""))
    if args.plot:
        plot(points, peers, args.plot)


if __name__ == "__main__":
    main()
