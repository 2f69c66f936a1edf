"""A loaded model: text or tokens in, tagged records out."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, cast, overload

from chaintag.data.sentence import Sentence
from chaintag.data.tagged import Tagged
from chaintag.errors import ChaintagError
from chaintag.kernels import default_threads
from chaintag.kernels.chain import Floats
from chaintag.kernels.columns import legend
from chaintag.layers.decoding.notation import Notation
from chaintag.layers.decoding.options import Decoding
from chaintag.model import Calibration, Layer, Model, write_bundle
from chaintag.model.folder import new_folder
from chaintag.model.info import model_info
from chaintag.runtime.backend import Backend
from chaintag.runtime.chunk import Call, Chunk
from chaintag.runtime.chunking import check_size, cut_into_chunks
from chaintag.runtime.layers.chunk import LayeredChunk
from chaintag.runtime.results import Results
from chaintag.runtime.scheduling import run_chunks
from chaintag.runtime.tokenized_input import Forcing, TextOrTokens, tokenize_input

if TYPE_CHECKING:
    from chaintag.runtime.patterns.entity_rules import EntityRules

_MOST_THREADS = 1024


class Options(TypedDict, total=False):
    """How to cut raw text, and how to decode. docs/tagging.md describes each option."""

    decode: str | None
    theta: float | None
    beam_width: int
    nbest: int
    threshold: float
    calibrated: bool
    abbreviations: Iterable[str] | None
    split_sentences: bool
    types: Collection[str] | None
    patterns: str | PathLike[str] | None


class Tagger:
    """A trained model that tags texts and lists of tokens. `chaintag.load` and `train` make one.

    No call changes the answer of another, so threads may share one. It survives `fork` and
    pickling. `bundle`, `is_quick`, `reading`, `results` and `marginals` are for chaintag's own
    commands.
    """

    def __init__(
        self,
        bundle: Model,
        backend: Backend | Callable[[Model], Backend],
        threads: int | None = None,
    ) -> None:
        """A tagger that was pickled in format 1 gives the function that opens its backend."""
        check_threads(threads)
        self.bundle, self._threads = bundle, threads
        self._backend = backend if isinstance(backend, Backend) else backend(bundle)
        self._notation = Notation(bundle.tagset)
        self._default_call = self._call()
        self._chunk = LayeredChunk if bundle.layers else Chunk

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Tagger, (self.bundle, self._backend, self._threads)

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
        return self.bundle.settings.features.columns

    @property
    def layers(self) -> tuple[str, ...]:
        """The names of its layers, if it has several."""
        layers = self.bundle.layers
        return tuple(layer.name for layer in layers) if len(layers) > 1 else ()

    @property
    def is_nested(self) -> bool:
        """Whether it has learnt entities that lie inside others."""
        return any(layer.kind == "nested" for layer in self.bundle.layers)

    @property
    def reading(self) -> dict[str, Any]:
        """The arguments of `read` that read its layers and nested entities."""
        return reading_of(self.bundle.layers)

    @property
    def info(self) -> dict[str, Any]:
        """Its recipe, layers, dev score, each epoch's scores and licence, as plain data."""
        return model_info(self.bundle)

    @property
    def is_quick(self) -> bool:
        """Whether a short text surely takes it no more than some milliseconds."""
        return self._backend.is_quick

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
            return self._tag_one(inputs, forced, cast(Options, options))
        if type(inputs) is list and len(inputs) == 1 and forced is None:
            return [self._tag_one(inputs[0], None, cast(Options, options))]
        return list(self.stream(inputs, forced=forced, **options))

    def tag_tokens(
        self, tokens: Sequence[str], *, forced: Forcing | None = None, **options: Unpack[Options]
    ) -> Tagged:
        """One record for one sentence."""
        if isinstance(tokens, str):
            raise ChaintagError("tag_tokens takes a list of tokens. For a raw text, use tag.")
        return self._tag_one(tokens, forced, options)

    def stream(
        self,
        inputs: Iterable[TextOrTokens],
        *,
        forced: Iterable[Forcing | None] | None = None,
        **options: Unpack[Options],
    ) -> Iterator[Tagged]:
        """As `tag`, lazily and in order. It reads a bounded way ahead."""
        return chain.from_iterable(map(Results.records, self.results(inputs, forced, options)))

    def results(
        self,
        inputs: Iterable[TextOrTokens],
        forced: Iterable[Forcing | None] | None,
        options: Options,
    ) -> Iterator[Results]:
        """As `stream`, a chunk at a time, for callers that may want JSON and no records."""
        if isinstance(inputs, str):
            raise ChaintagError("stream takes many inputs. For one text, use tag.")
        if isinstance(inputs, bytes | Mapping) or not isinstance(inputs, Iterable):
            raise ChaintagError(f"expected a text, or a list of inputs, not {inputs!r:.80}")
        call = self._call(**options) if options else self._default_call
        tokenizer, rules = call.tokenizer, call.rules
        pairs = zip(inputs, repeat(None)) if forced is None else _paired(inputs, forced)
        tokenized = (tokenize_input(given, forcing, tokenizer, rules) for given, forcing in pairs)
        batches = cut_into_chunks(
            tokenized, self._backend, call.decoding, len(self._notation.kinds)
        )
        chunks = (self._chunk(batch, call) for batch in batches)
        return run_chunks(chunks, self._threads or default_threads(), self._backend.is_native)

    def save(self, folder: str | PathLike[str], *, licence: str | None = None) -> None:
        """Writes the model to a folder that is new or empty, with this licence if one is given."""
        with new_folder(Path(folder)):
            write_bundle(replace(self.bundle, licence=licence or self.bundle.licence), Path(folder))

    def marginals(self, sentences: Sequence[Sentence]) -> dict[int, Floats]:
        """Each sentence's calibrated marginals [tags, time] over `self.tags`, by its number.

        Empty sentences have none, and nor has any sentence if the head is not exact, or if the
        first layer holds lemmas.
        """
        found: dict[int, Floats] = {}
        are_lemmas = [layer.kind for layer in self.bundle.layers[:1]] == ["lemmas"]
        if are_lemmas or not (sentences and self._backend.is_exact):
            return found
        threads = self._threads or default_threads()
        sentences = self.bundle.tokenizer.normalise_sentences(sentences)
        for rows, raw in self._backend.exact_posteriors(sentences, threads):
            posterior = raw.tempered(self.bundle.calibration.temperature)
            table = posterior.all_written_marginals(self._notation).astype(float)
            for place, length in enumerate(posterior.mask.sum(1).tolist()):
                found[int(rows[place])] = table[place, :length].T
        return found

    def _tag_one(self, given: TextOrTokens, forced: Forcing | None, options: Options) -> Tagged:
        """One input's record, with none of the work of cutting and queueing chunks."""
        call = self._call(**options) if options else self._default_call
        item = tokenize_input(given, forced, call.tokenizer, call.rules)
        check_size([item], self._backend, call.decoding, len(self._notation.kinds))
        return self._chunk([item], call).run(self._threads or default_threads()).records()[0]

    def _call(
        self,
        *,
        abbreviations: Iterable[str] | None = None,
        split_sentences: bool = True,
        patterns: str | PathLike[str] | None = None,
        types: Collection[str] | None = None,
        **options: Any,
    ) -> Call:
        tokenizer = self.bundle.tokenizer.adjusted(
            abbreviations=abbreviations, split_sentences=split_sentences
        )
        calibrated = options.get("calibrated", True)
        rules, notation = self._rules(patterns, types), self._notation
        decoding = self._decoding(**options)
        names = legend(
            notation.roles,
            notation.mark_side,
            tags=notation.written.tags,
            types=notation.training.types,
            knots=decoding.knots,
            values=decoding.values,
        )
        return Call(self._backend, tokenizer, notation, decoding, names, rules, calibrated)

    def _rules(
        self, patterns: str | PathLike[str] | None, types: Collection[str] | None
    ) -> "EntityRules | None":
        if patterns is None and types is None:
            return None
        from chaintag.runtime.patterns.entity_rules import EntityRules

        return EntityRules(self._notation.written, patterns, types)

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
        if theta is not None and decode not in (None, "f1"):
            raise ChaintagError(f"theta belongs to the f1 decoder, not to {decode}")
        default = "f1" if theta is not None else "viterbi" if self._backend.is_exact else "beam"
        calibration = self.bundle.calibration if calibrated else Calibration()
        decoding = Decoding(
            decode=decode or default,
            theta=calibration.theta if theta is None else theta,
            beam_width=beam_width,
            nbest=nbest,
            threshold=threshold,
            temperature=calibration.temperature,
            knots=calibration.knots,
            values=calibration.values,
        )
        if decoding.decoder.needs_chain and not self._backend.is_exact:
            raise ChaintagError(
                f"the {decoding.decode} decoder needs exact probabilities, which the "
                f"{self.bundle.settings.head.name} head lacks. Use beam or greedy."
            )
        if (decoding.decoder.needs_spans or threshold) and not self._notation.marks_spans:
            what = "a threshold" if threshold else f"the {decoding.decode} decoder"
            raise ChaintagError(f"{what} is about spans, and this model's tags mark none")
        return decoding


def reading_of(layers: Sequence[Layer]) -> dict[str, Any]:
    """The arguments of `read` that read these layers."""
    nested = {"nested": True} if any(layer.kind == "nested" for layer in layers) else {}
    return nested | ({"column": [layer.name for layer in layers]} if len(layers) > 1 else {})


def check_threads(threads: int | None) -> None:
    """Refuses a number of threads that no machine has. None stands for the default."""
    if threads is not None and not 1 <= threads <= _MOST_THREADS:
        raise ChaintagError(f"threads must be at least 1 and at most {_MOST_THREADS}")


def _paired(
    inputs: Iterable[TextOrTokens], forced: Iterable[Forcing | None]
) -> Iterator[tuple[TextOrTokens, Forcing | None]]:
    rest = iter(forced)
    for given in inputs:
        forcing = list(islice(rest, 1))
        if not forcing:
            raise ChaintagError("`forced` is shorter than the inputs. Give None for a free one.")
        yield given, forcing[0]
    if list(islice(rest, 1)):
        raise ChaintagError("`forced` is longer than the inputs")
