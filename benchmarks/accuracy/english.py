"""The English model beside spaCy's pipelines: accuracy, agreement with its teacher, and speed.

CORPORA is the folder that models/en/README.md describes, with `uner-english/dev.iob2` and
`conll2003/test.txt` as well. Every system gets the same raw texts, and an entity is right if its
type and characters are. WORK keeps the teacher and its answers, which take minutes.
"""

import argparse
import gc
import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import spacy

import chaintag
from benchmarks.speed.tagging import UNUSED, cold_pass, in_turns, report, timed
from chaintag.data.sentence import spaced
from chaintag.kernels import machine

sys.path.append(str(Path(__file__).parent.parent))  # for the teacher, in models/en

Span = tuple[int, int, str]  # in characters
Found = list[list[Span]]  # each text's entities
System = Callable[[Sequence[str]], Found]

PIPELINES = ("en_core_web_lg", "en_core_web_sm")
GOLD = {
    "WikiGold": "wikigold/test.txt",
    "uner-english (dev)": "uner-english/dev.iob2",
    "CoNLL-2003": "conll2003/test.txt",
}
EWT = "ud-english-ewt/test.conllu"
COARSE = {"PER": "PER", "PERSON": "PER", "ORG": "ORG", "LOC": "LOC", "GPE": "LOC", "FAC": "LOC"}
BREAK = "\n\n"  # between a document's sentences
_CORE = re.compile(r"(?:the )?(.+?)(?: ?['’]s| ?['’])?", re.IGNORECASE | re.DOTALL)


class Texts(NamedTuple):
    """A corpus's sentences, each with spaces between its tokens."""

    sentences: list[str]
    gold: Found
    documents: list[int]  # how many sentences each has


def read_texts(file: Path) -> Texts:
    sentences, texts, gold = chaintag.read(file), [], []
    for sentence in sentences:
        text, offsets = spaced(sentence.tokens)
        texts.append(text)
        gold.append(
            [(offsets[e.start][0], offsets[e.end - 1][1], e.type) for e in sentence.entities]
        )
    return Texts(texts, gold, [len([*run]) for _, run in groupby(s.document for s in sentences)])


def as_documents(texts: Texts) -> list[str]:
    sentences = iter(texts.sentences)
    return [BREAK.join(next(sentences) for _ in range(size)) for size in texts.documents]


def in_documents(system: System, texts: Texts) -> Found:
    """Each sentence's entities, when the system reads whole documents."""
    found, documents = [], as_documents(texts)
    for document, spans in zip(documents, system(documents), strict=True):
        start = 0
        for sentence in document.split(BREAK):
            end = start + len(sentence)
            found.append([(a - start, b - start, kind) for a, b, kind in spans if start <= a < end])
            start = end + len(BREAK)
    return found


def coarse(texts: Sequence[str], found: Found) -> set[tuple[int, int, int, str]]:
    """The people, places and organisations, without a leading "the" or a possessive."""
    return {
        (row, *core.span(1), COARSE[kind])
        for row, (text, spans) in enumerate(zip(texts, found, strict=True))
        for start, end, kind in spans
        if kind in COARSE and (core := _CORE.fullmatch(text, start, end))
    }


def f1(wanted: set, got: set) -> float:
    return 200 * len(wanted & got) / max(len(wanted) + len(got), 1)


def coarse_f1(texts: Texts, found: Found) -> float:
    return f1(coarse(texts.sentences, texts.gold), coarse(texts.sentences, found))


def in_lower_case(texts: Texts) -> Texts:
    """A letter whose lower case is longer, such as İ, stays, so that the offsets hold."""
    lower = ("".join(c.lower() if len(c.lower()) == 1 else c for c in s) for s in texts.sentences)
    return texts._replace(sentences=list(lower))


def ours(tagger: chaintag.Tagger) -> System:
    def find(texts: Sequence[str]) -> Found:
        records = tagger.tag(list(texts))
        return [[(e.start_char, e.end_char, e.type) for e in r.entities] for r in records]

    return find


def pipeline(name: str) -> System:
    """A spaCy pipeline's NER alone."""
    nlp = spacy.load(name, exclude=UNUSED)
    return lambda texts: [
        [(e.start_char, e.end_char, e.label_) for e in doc.ents] for doc in nlp.pipe(texts)
    ]


def teachers_answers(texts: Texts, work: Path, name: str) -> Found:
    """The teacher reads passages of a few sentences, as it did to label the training set."""
    file = work / f"answers-{name}.json"
    if not file.exists():
        from models.en.rebuild.sources import packed
        from models.en.rebuild.teacher import FastTeacher

        teacher, lengths = FastTeacher(work / "teacher-int8.onnx"), map(len, texts.sentences)
        parts = (part for size in texts.documents for part in packed([*islice(lengths, size)]))
        passages = texts._replace(documents=[part.stop - part.start for part in parts])
        found = in_documents(lambda some: [spans or [] for spans in teacher(some)], passages)
        file.write_text(json.dumps(found))
    return [list(map(tuple, spans)) for spans in json.loads(file.read_text())]


def print_row(name: str, cells: Iterable[object]) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {name} | {' | '.join(texts)} |", flush=True)


def print_agreement(teachers: Found, answers: Mapping[str, Found]) -> None:
    """Each type's F1, with the teacher's entities as gold and nothing trimmed."""

    def of_type(found: Found, kind: str | None) -> set:
        rows = ((row, *span) for row, spans in enumerate(found) for span in spans)
        return {row for row in rows if kind in (None, row[-1])}

    print_row("agreement with the teacher", ["its entities", *answers])
    counts = Counter(kind for spans in teachers for *_, kind in spans)
    for kind, count in [*counts.most_common(), (None, counts.total())]:
        scores = (f1(of_type(teachers, kind), of_type(found, kind)) for found in answers.values())
        print_row(kind or "all", [count, *scores])


def entities(corpora: Path, work: Path, model: str) -> None:
    systems = {"en": ours(chaintag.load(model, threads=1, layers=["entities"]))}
    systems |= {name: pipeline(name) for name in PIPELINES}
    teachers: Found = []
    answers: dict[str, Found] = {name: [] for name in systems}
    print_row("F1", [*systems, "the teacher"])
    for corpus, file in GOLD.items():
        texts = read_texts(corpora / file)
        found = {name: in_documents(system, texts) for name, system in systems.items()}
        taught = teachers_answers(texts, work, Path(file).parent.name)
        print_row(corpus, [coarse_f1(texts, each) for each in (*found.values(), taught)])
        alone = (coarse_f1(texts, system(texts.sentences)) for system in systems.values())
        print_row("each sentence alone", [*alone, ""])
        lower = in_lower_case(texts)
        scores = (coarse_f1(lower, in_documents(system, lower)) for system in systems.values())
        print_row("in lower case", [*scores, ""])
        teachers += taught
        for name in systems:
            answers[name] += found[name]
    print()
    print_agreement(teachers, answers)


def words(corpora: Path, work: Path, model: str) -> None:
    """The other layers' accuracy from EWT's own tokens. spaCy learnt other conventions."""
    tagger = chaintag.load(model, threads=1)
    scores = chaintag.evaluate(tagger, corpora / EWT, column=["upos", "feats", "lemma"])
    print("EWT test:", *(f"{name} {100 * s.accuracy:.2f};" for name, s in scores.layers.items()))


def speed(corpora: Path, work: Path, model: str) -> None:
    """Entities from the raw documents of all three corpora. Our passes start with cold caches."""
    texts = [read_texts(corpora / file) for file in GOLD.values()]
    documents = [document for each in texts for document in as_documents(each)]
    tokens = sum(len(sentence.split()) for each in texts for sentence in each.sentences)
    with TemporaryDirectory() as folder:
        chaintag.load(model, layers=["entities"]).save(alone := f"{folder}/entities")
        passes = {
            "en, entities alone": cold_pass(sys.executable, alone, "entities", documents),
            "en, all four layers": cold_pass(sys.executable, model, "entities", documents),
        }
        passes |= {name: timed(partial(pipeline(name), documents)) for name in PIPELINES}
        gc.collect()
        gc.freeze()
        report(f"one thread, {machine.native.__name__}", in_turns(passes, 3), tokens)


PARTS = {part.__name__: part for part in (entities, words, speed)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("work", type=Path, metavar="WORK")
    parser.add_argument("--model", default="en")
    parser.add_argument("--only", choices=PARTS)
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for name in [args.only] if args.only else PARTS:
        PARTS[name](args.corpora, args.work, args.model)
        print()


if __name__ == "__main__":
    main()
