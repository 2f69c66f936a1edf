"""Redaction with `en` beside Presidio's: what each removes, what it keeps, and how fast it is.

DATA is JSON Lines of `text` and `spans`, each with `start`, `end` and `label`, as presidio-research
generates it. A value leaks if any word of it is left. Both systems run with their defaults on one
thread, and Presidio with `en_core_web_lg`. Each is timed after one pass over the texts. Presidio
only finds the values, and chaintag also writes the redacted texts.
"""

import argparse
import gc
import json
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import median
from typing import Any

import chaintag

Spans = list[tuple[int, int]]
# A system does its work when it is called. Reading its answers as spans is not timed.
System = Callable[[Sequence[str]], Iterator[Spans]]

GROUPS = {
    "names removed": ("PERSON",),
    "identifiers removed": (
        *("CREDIT_CARD", "EMAIL_ADDRESS", "PHONE_NUMBER", "IBAN_CODE", "US_SSN", "IP_ADDRESS"),
        *("US_DRIVER_LICENSE", "DOMAIN_NAME", "ID"),
    ),
    "street addresses removed": ("STREET_ADDRESS", "ZIP_CODE"),
}
KEPT = "other words kept"
DOCUMENT_TEXTS = 50
_WORD = re.compile(r"[^\W_]+")


def removed_spans(redacted: str, key: Mapping[str, str]) -> Spans:
    """Where the placeholders of a redacted text stood in the original."""
    spans, shift = [], 0
    for match in re.finditer(r"\[\w+_\d+\]", redacted):
        start = match.start() + shift
        spans.append((start, start + len(key[match[0]])))
        shift += len(key[match[0]]) - len(match[0])
    return spans


def ours(model: str, **options: Any) -> dict[str, System]:
    tagger = chaintag.load(model, threads=1)

    def together(texts: Sequence[str]) -> Iterator[Spans]:
        key: dict[str, str] = {}
        return (removed_spans(text, key) for text in tagger.redact(texts, key=key, **options))

    def singly(texts: Sequence[str]) -> Iterator[Spans]:
        keys: list[dict[str, str]] = [{} for _ in texts]
        pairs = zip(texts, keys, strict=True)
        redacted = [tagger.redact(text, key=key, **options) for text, key in pairs]
        return map(removed_spans, redacted, keys)

    return {"in one call": together, "a call for each text": singly}


def presidio() -> dict[str, System]:
    import tldextract
    from presidio_analyzer import AnalyzerEngine, BatchAnalyzerEngine

    # Its check of e-mail addresses would otherwise fetch the list of public suffixes.
    tldextract.extract = tldextract.TLDExtract(suffix_list_urls=(), cache_dir=None)
    engine = AnalyzerEngine()

    def spans(found: Sequence[Sequence[Any]]) -> Iterator[Spans]:
        return ([(each.start, each.end) for each in results] for results in found)

    def together(texts: Sequence[str]) -> Iterator[Spans]:
        return spans(
            list(BatchAnalyzerEngine(engine).analyze_iterator(texts, "en", batch_size=256))
        )

    def singly(texts: Sequence[str]) -> Iterator[Spans]:
        return spans([engine.analyze(text, "en") for text in texts])

    return {"in one call": together, "a call for each text": singly}


def outcomes(record: Mapping[str, Any], removed: Spans) -> Iterator[tuple[str, bool, str]]:
    """For each value and each other word: its measure, whether it was handled rightly, and it."""
    text, gone = record["text"], {at for start, end in removed for at in range(start, end)}
    for span in record["spans"]:
        words = _WORD.finditer(text, span["start"], span["end"])
        is_gone = all(gone.issuperset(range(*word.span())) for word in words)
        for measure, labels in GROUPS.items():
            if span["label"] in labels:
                yield measure, is_gone, text[span["start"] : span["end"]]
    marked = {at for span in record["spans"] for at in range(span["start"], span["end"])}
    for word in _WORD.finditer(text):
        if marked.isdisjoint(range(*word.span())):
            yield KEPT, gone.isdisjoint(range(*word.span())), word[0]


def seconds(system: System, texts: Sequence[str]) -> float:
    began = time.process_time()
    system(texts)
    return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", metavar="DATA", type=Path)
    parser.add_argument("--model", default="en")
    parser.add_argument("--theta", type=float, help="in place of the default")
    parser.add_argument("--repeats", type=int, default=3, help="of which the median counts")
    parser.add_argument("--alone", action="store_true", help="without Presidio")
    parser.add_argument("--leaks", action="store_true", help="list the values that chaintag leaves")
    args = parser.parse_args()
    records = [json.loads(line) for line in args.data.read_text("utf-8").splitlines()]
    texts = [record["text"] for record in records]
    firsts = range(0, len(texts), DOCUMENT_TEXTS)
    documents = ["\n\n".join(texts[first : first + DOCUMENT_TEXTS]) for first in firsts]
    systems = {"chaintag": ours(args.model, theta=args.theta)}
    systems |= {} if args.alone else {"Presidio": presidio()}

    table: dict[str, list[str]] = {}
    for name, ways in systems.items():
        found = list(ways["in one call"](texts))  # which also pays for imports, and fills caches
        right, total = Counter[str](), Counter[str]()
        for record, removed in zip(records, found, strict=True):
            for measure, is_right, value in outcomes(record, removed):
                right[measure] += is_right
                total[measure] += 1
                if args.leaks and name == "chaintag" and measure != KEPT and not is_right:
                    print(f"{value!r} in {record['text']!r}")
        for measure in filter(total.get, (*GROUPS, KEPT)):
            row = table.setdefault(f"{measure}, % of {total[measure]:,}", [])
            row.append(f"{100 * right[measure] / total[measure]:.1f}")
    gc.collect()
    gc.freeze()  # or each system's collections would go through the other's model too
    for label, way, given in (
        ("in one call", "in one call", texts),
        ("a call for each text", "a call for each text", texts),
        (f"joined in documents of {DOCUMENT_TEXTS}", "a call for each text", documents),
    ):
        # The systems take turns, so that they meet the same load on the machine.
        turns = [[seconds(s[way], given) for s in systems.values()] for _ in range(args.repeats)]
        own, *peers = (len(texts) / median(each) for each in zip(*turns, strict=True))
        cells = [f"{peer:,.0f} (1/{own / peer:.0f})" for peer in peers]
        table[f"texts/s, {label}"] = [f"{own:,.0f}", *cells]
    gc.unfreeze()
    print("| |", " | ".join(systems), "|\n|" + "---|" * (len(systems) + 1))
    for label, cells in table.items():
        print("|", label, "|", " | ".join(cells), "|")


if __name__ == "__main__":
    main()
