"""Compares the fast teacher with spaCy's plain pipeline, on one thread.

    python -m models.en.rebuild.teacher_speed WORK [--characters N]

The text is the start of the first round in the build's work folder.
"""

import argparse
import json
import time
from pathlib import Path

import spacy
import torch

from models.en.rebuild.sources import BREAK
from models.en.rebuild.teacher import NAME, FastTeacher


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--characters", type=int, default=24_000)
    args = parser.parse_args()
    torch.set_num_threads(1)
    texts, size = [], 0
    for line in (args.work / "rounds/00.jsonl").read_bytes().splitlines():
        for _, text in json.loads(line):
            if (size := size + len(text)) <= args.characters:
                texts.append(text)
    teacher, nlp = FastTeacher(args.work / "teacher-int8.onnx"), spacy.load(NAME)

    start = time.process_time()
    fast = {(row, *span) for row, spans in enumerate(teacher(texts)) for span in spans or ()}
    middle = time.process_time()
    # A break becomes one space, as in the text that the pipeline was trained on.
    docs = [nlp(text.replace(BREAK, " ")) for text in texts]
    end = time.process_time()

    ours = {(row, _solid(texts[row][:a]), _solid(texts[row][:b]), kind) for row, a, b, kind in fast}
    plain = {
        (row, _solid(doc.text[: e.start_char]), _solid(doc.text[: e.end_char]), e.label_)
        for row, doc in enumerate(docs)
        for e in doc.ents
    }
    tokens = sum(map(len, docs))
    print(
        f"{tokens:,} tokens; {len(plain)} entities from the plain pipeline, {len(ours)} from ours"
    )
    plain_rate, fast_rate = tokens / (end - middle), tokens / (middle - start)
    print(f"tokens/s of CPU: plain {plain_rate:.0f}, fast {fast_rate:.0f}")
    print(f"agreement: {200 * len(ours & plain) / (len(ours) + len(plain)):.1f} F1")


def _solid(text: str) -> int:
    """The number of characters that are not white space."""
    return len("".join(text.split()))


if __name__ == "__main__":
    main()
