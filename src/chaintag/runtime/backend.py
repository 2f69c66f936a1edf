"""The interface of a backend, which runs a stored model: sentences in, posteriors out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple, Self, cast

from chaintag.data.sentence import Columns, Sentence
from chaintag.kernels.chain import Ints
from chaintag.layers.decoding.posterior import ChainPosterior, Posterior

# Sentences of like length are scored together. A group is their numbers, and their posterior.
Groups = Iterable[tuple[Ints, Posterior]]
ExactGroups = Iterable[tuple[Ints, ChainPosterior]]


class Surroundings(NamedTuple):
    """What some models read beside each sentence's tokens."""

    columns: Sequence[Columns] = ()
    documents: Sequence[object] = ()  # equal for neighbours of one document, or None


NOTHING_AROUND = Surroundings()


class Backend(ABC):
    """A model that is ready to run. It pickles as its constructor's positional arguments."""

    scores_per_token: int
    floats_per_token = 0  # what it keeps for each token of a passage, beside the scores
    is_exact = True  # whether its posteriors are ChainPosteriors
    reads_documents = False  # whether a sentence's tags depend on the rest of its document
    is_native = False  # whether the native core does its work, so chunks may run side by side
    is_quick = False  # whether a token costs it no more than some tens of microseconds
    _arguments: tuple[object, ...]

    def __new__(cls, *arguments: object) -> Self:
        backend = super().__new__(cls)
        backend._arguments = arguments
        return backend

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return type(self), self._arguments

    @abstractmethod
    def prepare(
        self, sentences: Sequence[Sequence[str]], around: Surroundings = NOTHING_AROUND
    ) -> Callable[[int], Groups]:
        """Does the work that needs Python, and returns the rest, to be called with a thread count.

        That call frees the interpreter, so it can overlap with the next sentences' preparation.
        """

    def posteriors(self, sentences: Sequence[Sentence], threads: int) -> Groups:
        """The posteriors of the sentences that are not empty."""
        around = Surroundings([s.columns for s in sentences], list(map(document_of, sentences)))
        return self.prepare([sentence.tokens for sentence in sentences], around)(threads)

    def exact_posteriors(self, sentences: Sequence[Sentence], threads: int) -> ExactGroups:
        """As `posteriors`, for a caller that has checked that the head is exact."""
        assert self.is_exact
        return cast(ExactGroups, self.posteriors(sentences, threads))


def document_of(sentence: Sentence) -> object:
    """A value that is equal for the sentences of one document, or None outside any."""
    return None if sentence.document is None else (sentence.file, sentence.document)
