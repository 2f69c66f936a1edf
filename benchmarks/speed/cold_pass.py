"""Times one pass of a freshly loaded tagger over some sentences, and prints the seconds.

`tagging.py` runs this in a new process for each pass. Standard input has the sentences as JSON.
"""

import gc
import json
import sys
import time

import chaintag


def token_lists(tagger: chaintag.Tagger, sentences: list[list[str]]) -> object:
    return [record.tags for record in tagger.tag(sentences)]


def raw_texts(tagger: chaintag.Tagger, texts: list[str]) -> object:
    return [(record.tags, record.confidences, record.entities) for record in tagger.tag(texts)]


def entities(tagger: chaintag.Tagger, texts: list[str]) -> object:
    return [record.entities for record in tagger.tag(texts)]


def one_by_one(tagger: chaintag.Tagger, sentences: list[list[str]]) -> object:
    return [tagger.tag_tokens(tokens).tags for tokens in sentences]


def main() -> None:
    model, name, threads = sys.argv[1:]
    run, inputs = globals()[name], json.load(sys.stdin)
    # Another tagger makes the imports that a first call needs. It shares no cache with the next.
    chaintag.load(model, threads=int(threads)).tag(["Warm up."] * 12_000)
    tagger = chaintag.load(model, threads=int(threads))
    gc.collect()
    gc.freeze()
    began = time.perf_counter()
    run(tagger, inputs)
    print(time.perf_counter() - began)


if __name__ == "__main__":
    main()
