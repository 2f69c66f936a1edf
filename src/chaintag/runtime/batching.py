"""Cuts a stream of inputs into batches that fit in memory, and runs them on threads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import TypeVar

from chaintag.errors import ChaintagError
from chaintag.layers.decoding.options import Decoding
from chaintag.limits import check_memory
from chaintag.runtime.backend import Backend
from chaintag.runtime.batch import Call, InputBatch, Results
from chaintag.runtime.scheduling import in_order
from chaintag.runtime.tokenized_input import TokenizedInput

# More tokens in a batch share more words, whose work is done once; but they need more memory.
_BATCH_TOKENS = 16_384
# The native backend keeps that work between batches, and small ones stay in the processor's cache.
_NATIVE_BATCH_TOKENS = 4096
# A longer document is read in several passages. Changing this would change its tags.
_PASSAGE_TOKENS = 16_384
_BATCH_SCORES = 4_000_000
_BATCH_CHARACTERS = 1_000_000
# Python could not prepare batches for more workers than this, and each one holds a batch's memory.
_MOST_WORKERS = 8

# About the peak, in bytes: for a score and its copies, for a token of a path that a search keeps
# or the n-best list returns, and for an entry of the n-best search's table.
_SCORE_BYTES, _PATH_BYTES, _TABLE_BYTES = 32, 40, 4
# The same for a token's answer, as a record and as text: its own share, and each layer's.
_TOKEN_BYTES, _LAYER_BYTES = 100, 100
# The most tags in the n best paths of one input, which is gigabytes of answer on any machine.
_MOST_NBEST_TAGS = 50_000_000

ItemT = TypeVar("ItemT")


def cut_into_batches(
    inputs: Iterable[TokenizedInput], call: Call
) -> Iterator[list[TokenizedInput]]:
    """The inputs in order. One that alone is too large for the memory is refused."""
    room = call.room
    batch: list[TokenizedInput] = []
    tokens = characters = 0
    for passage in _passages(inputs) if call.backend.reads_documents else zip(inputs):
        before = tokens
        for item in passage:
            batch.append(item)
            tokens += len(item.tokens) or 1
            characters += len(item.text or "")
        if tokens - before > room:
            check_size(passage, call)
        if tokens >= room or characters >= _BATCH_CHARACTERS:
            yield batch
            batch, tokens, characters = [], 0, 0
    if batch:
        yield batch


def room_for(backend: Backend, decoding: Decoding) -> int:
    """The tokens at which a batch is full."""
    most = _NATIVE_BATCH_TOKENS if backend.is_native else _BATCH_TOKENS
    return min(most, _BATCH_SCORES // max(backend.scores_per_token, decoding.paths_kept))


def check_size(passage: Sequence[TokenizedInput], call: Call) -> None:
    """Refuses inputs that must be tagged together, if they are too large for the memory."""
    count = sum(len(item.tokens) for item in passage)
    backend, decoding = call.backend, call.decoding
    tags = len(backend.layers[0].notation.kinds)
    longest = max((end - first for item in passage for first, end in item.sentences), default=0)
    words = len({token for item in passage for token in item.tokens})
    part = call.room + longest if count > call.most_at_once else count
    scores = backend.memory_for(count, words, part)
    # Only a sentence at a time is copied for decoding.
    scores += backend.scores_per_token * _SCORE_BYTES * longest
    scores += count * (_TOKEN_BYTES + _LAYER_BYTES * len(call.layers))
    paths = (
        decoding.paths_kept * count * _PATH_BYTES + decoding.nbest * longest * tags * _TABLE_BYTES
    )
    with_paths = f" with {decoding.paths_kept:,} paths" if paths > scores else ""
    advice = "Cut it into shorter ones" + (", or ask for fewer paths." if with_paths else ".")
    job = f"{'an input' if len(passage) == 1 else 'a document'} of {count:,} tokens{with_paths}"
    check_memory(scores + paths, job, advice)
    if decoding.nbest * count > _MOST_NBEST_TAGS:
        raise ChaintagError(
            f"{job} needs about {(scores + paths) / 1e9:,.1f} GB of memory. Its tokens times nbest "
            f"may be {_MOST_NBEST_TAGS:,} at most. {advice}"
        )


def in_passages(
    items: Iterable[ItemT], document_of: Callable[[ItemT], object], size: Callable[[ItemT], int]
) -> Iterator[Sequence[ItemT]]:
    """The runs of items that must be tagged together, since they are of one document.

    Where a huge document is cut depends on its own tokens alone, and so do its tags.
    """
    for document, own in groupby(items, document_of):
        if document is None:
            yield from zip(own)
            continue
        passage, tokens = [], 0
        for item in own:
            passage.append(item)
            if (tokens := tokens + (size(item) or 1)) >= _PASSAGE_TOKENS:
                yield passage
                passage, tokens = [], 0
        if passage:
            yield passage


def _passages(inputs: Iterable[TokenizedInput]) -> Iterator[Sequence[TokenizedInput]]:
    """The inputs by passage, each of which is a document to the model."""
    previous = None
    for passage in in_passages(inputs, attrgetter("document"), lambda item: len(item.tokens)):
        if (document := passage[0].document) is not None and document == previous:
            key = object()
            passage = [item._replace(document=key) for item in passage]
        previous = document
        yield passage


def run_batches(
    batches: Iterator[InputBatch], threads: int, side_by_side: bool
) -> Iterator[Results]:
    """Each batch's results, in order.

    With `side_by_side`, each thread takes a batch of its own, so none waits for another. Otherwise
    one batch at a time gets all the threads.
    """
    first = list(islice(batches, 1 if threads == 1 else 2))
    if len(first) < 2:
        for batch in chain(first, batches):
            yield batch.run(threads)
        return
    workers = min(threads, _MOST_WORKERS) if side_by_side else 1
    with ThreadPoolExecutor(workers) as executor:
        yield from in_order(
            chain(first, batches),
            lambda batch: executor.submit(batch.run, 1 if side_by_side else threads),
            lambda batch: batch.run(threads),
            ahead=workers + 1,
        )
