"""The stage in which the teacher marks entities in raw text."""

import json
import logging
import time
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import islice, zip_longest
from pathlib import Path

import chaintag
from chaintag.errors import ChaintagWarning
from chaintag.runtime.selection import select
from models.en.rebuild.rounds import Rounds
from models.en.rebuild.sources import Passage, is_like_news, read_passages

log = logging.getLogger("build")

Span = tuple[int, int, str]  # in characters
# From texts to the entities of each, or to None for one that is too long to read.
Teacher = Callable[[Sequence[str]], list[list[Span] | None]]

_CANDIDATES, _MOST_PICKS = 30_000, 12_000  # passages of a pool


def label(work: Path, teacher: Teacher | None = None) -> None:
    """Labels shards of the newest round until none is left."""
    rounds = Rounds(work)
    for name, shard in rounds.claims():
        if teacher is None:
            from models.en.rebuild.teacher import FastTeacher

            with rounds.lock("exporting"):
                teacher = FastTeacher(work / "teacher-int8.onnx")
        start = time.process_time()
        records = [
            {"id": passage.id, "text": passage.text, "label": spans, "offset_unit": "characters"}
            for passage, spans in zip(shard, teacher([p.text for p in shard]), strict=True)
            if spans is not None
        ]
        rounds.write(f"labels/{name}", records)
        log.info(
            f"{name}: {len(records)} passages in {time.process_time() - start:.1f} s of CPU; "
            f"{len(shard) - len(records)} left out as too long"
        )


def start_round(corpora: Path, work: Path, shards: int, student: chaintag.Tagger | None) -> None:
    """Starts a round of each source's next passages, or those where the student is least sure."""
    rounds = Rounds(work)
    passages = rounds.untaken(_passages(corpora, work))
    if student:
        pools: defaultdict[tuple[str, bool], list[Passage]] = defaultdict(list)
        for passage in passages:
            pools[passage.source, is_like_news(passage)].append(passage)
        ranked = [_by_uncertainty(pool[:_CANDIDATES], student) for pool in pools.values()]
        # In turns, so that half of Wikipedia's share goes to what is like news.
        passages = [passage for turn in zip_longest(*ranked) for passage in turn if passage]
    rounds.start(passages, shards)


def _by_uncertainty(pool: Sequence[Passage], tagger: chaintag.Tagger) -> list[Passage]:
    answers = [(r.tokens, r.confidences) for r in tagger.stream(passage.text for passage in pool)]
    return [pool[place] for place in islice(select(*zip(*answers, strict=True)), _MOST_PICKS)]


def _passages(corpora: Path, work: Path) -> list[Passage]:
    """All the passages, which are cut once."""
    file = work / "passages.jsonl"
    if not file.exists():
        # The warnings are about the corpora's labels, which are not used.
        with warnings.catch_warnings(action="ignore", category=ChaintagWarning):
            Rounds(work).write(file.name, read_passages(corpora))
    return [Passage(*json.loads(line)) for line in file.read_bytes().splitlines()]
