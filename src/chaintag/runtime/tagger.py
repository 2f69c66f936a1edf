"""A loaded model: text or tokens in, tagged records out."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import chain, groupby, islice, repeat
from operator import attrgetter
from os import PathLike
from pathlib import Path
from typing import TypedDict, Unpack, overload

from chaintag.bundle import Bundle, Calibration, write_bundle
from chaintag.bundle.folder import check_new_folder
from chaintag.data import Sentence, Tagged
from chaintag.decoding.notation import Notation
from chaintag.decoding.options import Decoding
from chaintag.decoding.posterior import ChainPosterior
from chaintag.errors import ChaintagError
from chaintag.kernels import default_threads
from chaintag.kernels.chain import Floats
from chaintag.runtime.backend import Backend, Groups, posteriors
from chaintag.runtime.chunk import Chunk
from chaintag.runtime.tokenized_input import Forcing, TextOrTokens, TokenizedInput, tokenize_input

# More tokens in a chunk share more words, whose work is done once; but they need more memory.
_CHUNK_TOKENS = 16_384
_CHUNK_SCORES = 4_000_000
_CHUNK_CHARACTERS = 1_000_000


class Options(TypedDict, total=False):
    """docs/tagging.md describes each."""

    decode: str | None
    theta: float | None
    beam_width: int
    nbest: int
    threshold: float
    calibrated: bool


class Tagger:
    """Made by `chaintag.load` and `chaintag.train`.

    Tagging changes nothing in it, so threads may share one. It survives `fork` and pickling.
    """

    def __init__(
        self, bundle: Bundle, backend: Callable[[Bundle], Backend], threads: int | None = None
    ) -> None:
        if threads is not None and threads < 1:
            raise ChaintagError(f"threads must be at least 1, not {threads}")
        self._arguments = (bundle, backend, threads)
        self.bundle, self._backend, self._threads = bundle, backend(bundle), threads
        self._notation = Notation(bundle.tagset)

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Tagger, self._arguments

    @property
    def tags(self) -> tuple[str, ...]:
        """Every tag that it can give."""
        return self._notation.written.tags

    @property
    def scheme(self) -> str:
        return self.bundle.tagset.scheme

    @property
    def columns(self) -> tuple[str | int, ...]:
        """The further columns that it needs, for `read`. Most models need none."""
        return self.bundle.settings.columns

    @overload
    def tag(  # type: ignore[overload-overlap]
        self, inputs: str | Sentence, *, forced: Forcing | None = None, **options: Unpack[Options]
    ) -> Tagged: ...

    @overload
    def tag(
        self,
        inputs: Iterable[TextOrTokens],
        *,
        forced: Iterable[Forcing | None] | None = None,
        **options: Unpack[Options],
    ) -> list[Tagged]: ...

    def tag(self, inputs, *, forced=None, **options):  # type: ignore[no-untyped-def]
        """One record for a text, or a list of them for a list of texts and lists of tokens."""
        if isinstance(inputs, str | Sentence):
            return next(self.stream([inputs], forced=[forced], **options))
        return list(self.stream(inputs, forced=forced, **options))

    def tag_tokens(
        self, tokens: Sequence[str], *, forced: Forcing | None = None, **options: Unpack[Options]
    ) -> Tagged:
        """One record for one sentence."""
        if isinstance(tokens, str):
            raise ChaintagError("tag_tokens takes a list of tokens. For a raw text, use tag.")
        return next(self.stream([tokens], forced=[forced], **options))

    def stream(
        self,
        inputs: Iterable[TextOrTokens],
        *,
        forced: Iterable[Forcing | None] | None = None,
        **options: Unpack[Options],
    ) -> Iterator[Tagged]:
        """As `tag`, lazily and in order. It reads a bounded way ahead."""
        if isinstance(inputs, str):
            raise ChaintagError("stream takes many inputs. For one text, use tag.")
        if isinstance(inputs, bytes | Mapping) or not isinstance(inputs, Iterable):
            raise ChaintagError(f"expected a text, or a list of inputs, not {inputs!r:.80}")
        decoding = self._decoding(**options)
        pairs = zip(inputs, repeat(None)) if forced is None else _paired(inputs, forced)
        requests = (tokenize_input(*pair, self.bundle.tokenizer) for pair in pairs)
        chunks = (Chunk(own, self._notation, decoding) for own in self._chunked(requests))
        return chain.from_iterable(self._run(chunks))

    def save(self, folder: str | PathLike[str]) -> None:
        """Writes the model to a folder that is new or empty."""
        check_new_folder(Path(folder))
        write_bundle(self.bundle, Path(folder))

    def marginals(self, sentences: Sequence[Sentence]) -> dict[int, Floats]:
        """Each sentence's calibrated marginals [tags, time] over `self.tags`, by its number.

        Empty sentences have none, and nor has any sentence if the head is not exact.
        """
        found: dict[int, Floats] = {}
        if not sentences:
            return found
        for rows, raw in posteriors(self._backend, sentences, self._threads or default_threads()):
            posterior = raw.tempered(self.bundle.calibration.temperature)
            if not isinstance(posterior, ChainPosterior):
                break
            table = posterior.all_written_marginals(self._notation).astype(float)
            for place, length in enumerate(posterior.mask.sum(1).tolist()):
                found[int(rows[place])] = table[place, :length].T
        return found

    def _decoding(
        self,
        *,
        decode: str | None = None,
        theta: float | None = None,
        beam_width: int = 8,
        nbest: int = 0,
        threshold: float = 0.0,
        calibrated: bool = True,
    ) -> Decoding:
        exact = self.bundle.settings.head != "history"
        if not exact and decode in ("viterbi", "marginal", "f1"):
            raise ChaintagError(
                f"the {decode} decoder needs a chain, and the history head is none: each tag "
                "depends on all before it. Use beam or greedy."
            )
        if (decode == "f1" or threshold) and not self._notation.marks_spans:
            what = "a threshold" if threshold else "the f1 decoder"
            raise ChaintagError(f"{what} is about spans, and this model's tags mark none")
        if theta is not None and decode not in (None, "f1"):
            raise ChaintagError(f"theta belongs to the f1 decoder, not to {decode}")
        if theta is not None and decode is None:
            return self._decoding(
                decode="f1", theta=theta, nbest=nbest, threshold=threshold, calibrated=calibrated
            )
        calibration = self.bundle.calibration if calibrated else Calibration()
        return Decoding(
            decode=decode or ("viterbi" if exact else "beam"),
            theta=calibration.theta if theta is None else theta,
            beam_width=beam_width,
            nbest=nbest,
            threshold=threshold,
            temperature=calibration.temperature,
            knots=calibration.knots,
            values=calibration.values,
        )

    def _chunked(self, requests: Iterable[TokenizedInput]) -> Iterator[list[TokenizedInput]]:
        room = min(_CHUNK_TOKENS, _CHUNK_SCORES // self._backend.scores_per_token)
        chunk: list[TokenizedInput] = []
        tokens = characters = 0
        for own in _passages(requests) if self.bundle.settings.context else zip(requests):
            for request in own:
                chunk.append(request)
                tokens += len(request.tokens) or 1
                characters += len(request.text or "")
            if tokens >= room or characters >= _CHUNK_CHARACTERS:
                yield chunk
                chunk, tokens, characters = [], 0, 0
        if chunk:
            yield chunk

    def _run(self, chunks: Iterator[Chunk]) -> Iterator[list[Tagged]]:
        """With threads to spare, the network runs on one chunk while Python sees to others."""
        threads = self._threads or default_threads()
        first = list(islice(chunks, 1 if threads == 1 else 2))
        if len(first) < 2:
            for chunk in chain(first, chunks):
                yield chunk.records(self._backend.prepare(chunk.sentences, chunk.around)(threads))
            return
        from concurrent.futures import Future, ThreadPoolExecutor

        with ThreadPoolExecutor(1) as worker:
            pending: deque[tuple[Chunk, Future[Groups]]] = deque()
            for chunk in chain(first, chunks):
                job = self._backend.prepare(chunk.sentences, chunk.around)
                pending.append((chunk, worker.submit(job, threads)))
                if len(pending) > 2:
                    done, groups = pending.popleft()
                    yield done.records(groups.result())
            for done, groups in pending:
                yield done.records(groups.result())


def _passages(requests: Iterable[TokenizedInput]) -> Iterator[Iterable[TokenizedInput]]:
    """The requests that must share a chunk. A huge document is cut by its own tokens alone."""
    for document, own in groupby(requests, attrgetter("document")):
        if document is None:
            yield from zip(own)
            continue
        passage, tokens, part = [], 0, object()
        for request in own:
            passage.append(request._replace(document=part))
            if (tokens := tokens + (len(request.tokens) or 1)) >= _CHUNK_TOKENS:
                yield passage
                passage, tokens, part = [], 0, object()
        yield passage


def _paired(
    inputs: Iterable[TextOrTokens], forced: Iterable[Forcing | None]
) -> Iterator[tuple[TextOrTokens, Forcing | None]]:
    rest = iter(forced)
    for source in inputs:
        own = list(islice(rest, 1))
        if not own:
            raise ChaintagError("`forced` is shorter than the inputs. Give None for a free one.")
        yield source, own[0]
    if list(islice(rest, 1)):
        raise ChaintagError("`forced` is longer than the inputs")
