"""A loaded model: text or tokens in, tagged records out."""

from collections.abc import Collection, Iterable, Iterator, Mapping, MutableMapping, Sequence
from dataclasses import replace
from itertools import chain, islice, repeat
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypedDict, Unpack, cast, overload

from chaintag.caching import cached_property
from chaintag.data.sentence import Sentence
from chaintag.data.tagged import Tagged
from chaintag.errors import ChaintagError
from chaintag.kernels import default_threads
from chaintag.kernels.chain import Floats
from chaintag.layers.decoding.posterior import ExactGroups
from chaintag.model import Calibration, Model, write_model
from chaintag.model.folder import new_folder
from chaintag.runtime.backend import Backend
from chaintag.runtime.batch import Call, InputBatch, Results
from chaintag.runtime.batching import check_size, cut_into_batches, room_for, run_batches
from chaintag.runtime.tokenized_input import Forcing, TextOrTokens, tokenize_input

if TYPE_CHECKING:
    from chaintag.runtime.patterns.entity_rules import EntityRules
    from chaintag.runtime.redaction.language import RankedWords
    from chaintag.runtime.redaction.redactor import Redactor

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


class RedactionOptions(TypedDict, total=False):
    """What to remove. docs/redact.md describes the first three, and the others are as above."""

    types: Collection[str] | None
    patterns: str | PathLike[str] | None
    theta: float | None
    abbreviations: Iterable[str] | None
    split_sentences: bool


Key = MutableMapping[str, str]


class Tagger:
    """A trained model that tags texts and lists of tokens. `chaintag.load` and `train` make one.

    No call changes the answer of another, so threads may share one. It survives `fork` and
    pickling. The members that the manual does not show are for chaintag's own commands.
    """

    def __init__(
        self,
        model: Model,
        backend: Backend,
        threads: int | None = None,
        whole: Model | None = None,
    ) -> None:
        """If the backend runs a last layer of addresses that records leave out, `whole` has it."""
        check_threads(threads)
        self._whole = whole
        self.model, self._backend, self._threads = model, backend, threads
        self._first = backend.layers[0]
        self._default_call = self._call()

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Tagger, (self.model, self._backend, self._threads, self._whole)

    @property
    def tags(self) -> tuple[str, ...]:
        """Every tag that it can give."""
        return self._first.notation.written.tags

    @property
    def scheme(self) -> str:
        return self.model.layers[0].tagset.scheme

    @property
    def columns(self) -> tuple[str | int, ...]:
        """The further columns that it needs, for `read`. Most models need none."""
        return self.model.settings.features.columns

    @property
    def layers(self) -> tuple[str, ...]:
        """The names of its layers, if it has several."""
        return self.model.layer_names

    @property
    def is_nested(self) -> bool:
        """Whether it has learnt entities that lie inside others."""
        return any(layer.is_nested for layer in self.model.layers)

    @property
    def info(self) -> dict[str, Any]:
        """Its recipe, layers, dev score, each epoch's scores and licence, as plain data."""
        return self.model.info()

    @property
    def is_quick(self) -> bool:
        """Whether a short text surely takes it no more than some milliseconds."""
        return self._backend.is_quick

    @property
    def threads(self) -> int:
        return self._threads or default_threads()

    @property
    def processes(self) -> int:
        """How many worker processes may share a large input, in place of threads."""
        return self.threads if self._backend.suits_processes else 1

    def on_threads(self, threads: int) -> "Tagger":
        """The same tagger, with another number of threads."""
        if threads == self.threads:
            return self
        other = object.__new__(Tagger)
        vars(other).update(vars(self), _threads=threads)
        vars(other).pop("_default_redactor", None)
        return other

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
        """As `stream`, a batch at a time, for callers that may want JSON and no records."""
        if isinstance(inputs, str):
            raise ChaintagError("stream takes many inputs. For one text, use tag.")
        if isinstance(inputs, bytes | Mapping) or not isinstance(inputs, Iterable):
            raise ChaintagError(f"expected a text, or a list of inputs, not {inputs!r:.80}")
        call = self._call(**options) if options else self._default_call
        tokenizer, rules = call.tokenizer, call.rules
        pairs = zip(inputs, repeat(None)) if forced is None else _paired(inputs, forced)
        tokenized = (tokenize_input(given, forcing, tokenizer, rules) for given, forcing in pairs)
        batches = (InputBatch(batch, call) for batch in cut_into_batches(tokenized, call))
        return run_batches(batches, self.threads, self._backend.is_native)

    @overload
    def redact(  # type: ignore[overload-overlap]
        self, texts: str, *, key: Key | None = None, **options: Unpack[RedactionOptions]
    ) -> str: ...

    @overload
    def redact(
        self, texts: Iterable[str], *, key: Key | None = None, **options: Unpack[RedactionOptions]
    ) -> list[str]: ...

    def redact(self, texts, *, key=None, **options):  # type: ignore[no-untyped-def]
        """A text, or a list of them, with a placeholder for each entity and identifier.

        With a dictionary as `key`, placeholders are numbered and entered in it, for `restore`.
        """
        is_many = isinstance(texts, Iterable) and not isinstance(texts, str | bytes | Mapping)
        given = list(texts) if is_many else [texts]
        if not all(isinstance(text, str) for text in given):
            raise ChaintagError("redact takes a text, or a list of texts")
        redacted = self.redactor(**options).redact(given, key)
        return redacted if is_many else redacted[0]

    def redactor(self, **options: Unpack[RedactionOptions]) -> "Redactor":
        """What finds the text to be removed from documents."""
        if all(value is None for value in options.values()):
            return self._default_redactor
        return self._redactor(**options)

    def save(self, folder: str | PathLike[str], *, licence: str | None = None) -> None:
        """Writes the model to a folder that is new or empty, with this licence if one is given."""
        with new_folder(Path(folder)):
            whole = self._whole or self.model
            write_model(replace(whole, licence=licence or whole.licence), Path(folder))

    def marginals(self, sentences: Sequence[Sentence]) -> dict[int, Floats]:
        """Each sentence's calibrated marginals [tags, time] over `self.tags`, by its number.

        Empty sentences have none, and nor has any sentence if the head is not exact, or if the
        first layer holds lemmas.
        """
        found: dict[int, Floats] = {}
        if not (sentences and self._first.has_tags and self._first.is_exact):
            return found
        sentences = self.model.tokenizer.normalise_sentences(sentences)
        groups = self._backend.posteriors(sentences, self.threads)
        for rows, raw in cast(ExactGroups, groups):
            posterior = raw.tempered(self.model.layers[0].calibrations[0].temperature)
            table = posterior.all_written_marginals(self._first.notation).astype(float)
            for place, length in enumerate(posterior.mask.sum(1).tolist()):
                found[int(rows[place])] = table[place, :length].T
        return found

    def _tag_one(self, given: TextOrTokens, forced: Forcing | None, options: Options) -> Tagged:
        """One input's record, with none of the work of cutting and queueing batches."""
        call = self._call(**options) if options else self._default_call
        item = tokenize_input(given, forced, call.tokenizer, call.rules)
        if len(item.tokens) > call.room:
            check_size([item], call)
        return InputBatch([item], call).run(self.threads).records()[0]

    def _call(
        self,
        *,
        abbreviations: Iterable[str] | None = None,
        split_sentences: bool = True,
        patterns: str | PathLike[str] | None = None,
        types: Collection[str] | None = None,
        calibrated: bool = True,
        **options: Any,
    ) -> Call:
        """The call with these options. Those for decoding apply to the first layer."""
        tokenizer = self.model.tokenizer.adjusted(
            abbreviations=abbreviations, split_sentences=split_sentences
        )
        cutting: Options = {"abbreviations": abbreviations, "split_sentences": split_sentences}
        rules, layers = self._rules(patterns, types, cutting), {}
        model = self._whole if self._whole and rules and rules.address_layer else self.model
        for number, layer in enumerate(model.layers):
            calibrations = layer.calibrations if calibrated else [Calibration()] * layer.levels
            own = {} if number else options
            layers[number] = self._backend.layers[number].decodings(calibrations, **own)
        return Call(self._backend, tokenizer, layers, rules, room_for(self._backend, layers[0][0]))

    def _rules(
        self, patterns: str | PathLike[str] | None, types: Collection[str] | None, cutting: Options
    ) -> "EntityRules | None":
        if patterns is None and types is None:
            return None
        from chaintag.runtime.patterns.entity_rules import EntityRules

        return EntityRules(
            self._backend.layers[: len(self.model.layers)],
            patterns,
            types,
            lambda given: self._tag_one(given, None, cutting),
            self._whole.layers[-1].name if self._whole else None,
        )

    @cached_property
    def _default_redactor(self) -> "Redactor":
        return self._redactor()

    @cached_property
    def _vocabulary(self) -> "RankedWords":
        from chaintag.runtime.redaction.language import RankedWords

        return RankedWords(self.model.vocabularies.get("word", ()))

    def _redactor(
        self,
        abbreviations: Iterable[str] | None = None,
        split_sentences: bool = True,
        **options: Any,
    ) -> "Redactor":
        from chaintag.runtime.redaction.redactor import Redactor

        call = self._call(abbreviations=abbreviations, split_sentences=split_sentences)
        return Redactor(call, self._vocabulary, self.threads, **options)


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
