"""The English model beside spaCy's pipelines: accuracy, agreement with its teacher, and speed.

CORPORA is the folder that models/en/README.md describes, with `uner-english/dev.iob2` and
`conll2003/test.txt` as well. Every system gets the same raw texts, and an entity is right if its
type and characters are. WORK keeps the teacher, its answers and spaCy's, which take minutes.
"""

import argparse
import gc
import json
import re
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import spacy

import chaintag
from benchmarks.speed.tagging import UNUSED, cold_pass, in_turns, report, timed
from chaintag.data.sentence import spaced
from chaintag.kernels import machine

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
# An entity without the parts on which conventions differ: "the", a currency's sign, a possessive.
_CORE = re.compile(r"(?:the |[a-z]{0,3} ?[$£€¥] ?)?(.+?)(?: ?['’]s| ?['’])?", re.I | re.DOTALL)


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


def trimmed(texts: Sequence[str], found: Found) -> set[tuple[int, int, int, str]]:
    """Each entity's text, by number, and its core's start, end and type."""
    return {
        (row, *core.span(1), kind)
        for row, (text, spans) in enumerate(zip(texts, found, strict=True))
        for start, end, kind in spans
        if (core := _CORE.fullmatch(text, start, end))
    }


def coarse(texts: Sequence[str], found: Found) -> set[tuple[int, int, int, str]]:
    """The trimmed people, places and organisations."""
    return {(*place, COARSE[kind]) for *place, kind in trimmed(texts, found) if kind in COARSE}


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


@cache
def pipeline(name: str) -> System:
    """A spaCy pipeline's NER alone."""
    nlp = spacy.load(name, exclude=UNUSED)
    return lambda texts: [
        [(e.start_char, e.end_char, e.label_) for e in doc.ents] for doc in nlp.pipe(texts)
    ]


def in_passages(texts: Texts, work: Path) -> Found:
    """The teacher's entities. It reads a few sentences at once, as it did to label the corpus."""
    from models.en.rebuild.labelling import PASSAGE_CHARACTERS
    from models.en.rebuild.teacher import FastTeacher

    teacher, sentences = FastTeacher(work / "teacher-int8.onnx"), iter(texts.sentences)
    sizes: list[int] = []
    for size in texts.documents:
        characters = PASSAGE_CHARACTERS
        for _ in range(size):
            if (characters := characters + (length := len(next(sentences)))) > PASSAGE_CHARACTERS:
                sizes.append(0)
                characters = length
            sizes[-1] += 1
    passages = texts._replace(documents=sizes)
    return in_documents(lambda some: [spans or [] for spans in teacher(some)], passages)


def kept(file: Path, find: Callable[[], Found]) -> Found:
    """Answers that are worked out once, and then read from a file."""
    if not file.exists():
        file.write_text(json.dumps(find()))
    return [list(map(tuple, spans)) for spans in json.loads(file.read_text())]


def in_each_way(system: System, texts: Texts) -> dict[str, Callable[[], Found]]:
    return {
        "in documents": partial(in_documents, system, texts),
        "each sentence alone": partial(system, texts.sentences),
        "in lower case": partial(in_documents, system, in_lower_case(texts)),
    }


def print_row(name: str, cells: Iterable[object]) -> None:
    texts = (f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {name} | {' | '.join(texts)} |", flush=True)


def print_agreement(texts: Sequence[str], teachers: Found, answers: Mapping[str, Found]) -> None:
    """Each type's F1, with the teacher's entities as gold, and both sides trimmed."""
    wanted, *got = (trimmed(texts, found) for found in (teachers, *answers.values()))

    def of_type(entities: set, kind: str | None) -> set:
        return {entity for entity in entities if kind in (None, entity[-1])}

    print_row("agreement with the teacher", ["its entities", *answers])
    counts = Counter(kind for *_, kind in wanted)
    for kind, count in [*counts.most_common(), (None, counts.total())]:
        scores = (f1(of_type(wanted, kind), of_type(own, kind)) for own in got)
        print_row(kind or "all", [count, *scores])


def entities(corpora: Path, work: Path, model: str) -> None:
    tagger = ours(chaintag.load(model, threads=1, layers=["entities"]))
    sentences: list[str] = []
    teachers: Found = []
    answers: dict[str, Found] = {name: [] for name in ("en", *PIPELINES)}
    print_row("F1", [*answers, "the teacher"])
    for corpus, file in GOLD.items():
        texts, folder = read_texts(corpora / file), Path(file).parent.name
        taught = kept(work / f"{folder}, the teacher.json", partial(in_passages, texts, work))
        for way, find in in_each_way(tagger, texts).items():
            found = {"en": find()}
            for name in PIPELINES:
                peer = in_each_way(lambda some, name=name: pipeline(name)(some), texts)[way]
                found[name] = kept(work / f"{folder}, {name}, {way}.json", peer)
            scores = [coarse_f1(texts, each) for each in found.values()]
            if way == "in documents":
                print_row(corpus, [*scores, coarse_f1(texts, taught)])
                answers = {name: before + found[name] for name, before in answers.items()}
            else:
                print_row(way, [*scores, ""])
        sentences += texts.sentences
        teachers += taught
    print()
    print_agreement(sentences, teachers, answers)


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
            "en, its default layers": cold_pass(sys.executable, model, "entities", documents),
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
