"""The interface of a backend, which runs a stored model: sentences in, scores out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

from chaintag.data.sentence import Columns, Sentence
from chaintag.layers.decoding.posterior import Groups
from chaintag.layers.kind import LayerKind
from chaintag.layers.layout import LayerScores
from chaintag.runtime.passages import cut_into_parts

if TYPE_CHECKING:
    from chaintag.data.read.inputs import Input


class Surroundings(NamedTuple):
    """What some models read beside each sentence's tokens."""

    columns: Sequence[Columns] = ()
    documents: Sequence[object] = ()  # equal for neighbours of one document, or None

    def of(self, part: slice) -> "Surroundings":
        return Surroundings(self.columns[part], self.documents[part])


NOTHING_AROUND = Surroundings()


class Backend(ABC):
    """A model that is ready to run. It pickles as its constructor's positional arguments."""

    layers: Sequence[LayerKind]  # which decode its scores
    scores_per_token: int
    reads_documents = False  # whether a sentence's tags depend on the rest of its document
    is_native = False  # whether the native core does its work, so batches may run side by side
    suits_processes = True  # false where another library brings its own threads, or a GPU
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
    ) -> Callable[[int], LayerScores]:
        """Does the work that needs Python, and returns the rest, to be called with a thread count.

        That call frees the interpreter, so it can overlap with the next sentences' preparation.
        """

    def in_parts(
        self, sentences: Sequence[Sequence[str]], around: Surroundings, tokens: int, threads: int
    ) -> Iterator[LayerScores]:
        """The scores that `prepare` would give, for about so many tokens at a time if it can."""
        for part in [slice(None)] if self.reads_documents else cut_into_parts(sentences, tokens):
            yield self.prepare(sentences[part], around.of(part))(threads)

    def memory_for(self, tokens: int, words: int, part: int) -> int:
        """About the peak bytes of `in_parts`, for so many tokens, distinct words, and in a part."""
        return 4 * self.scores_per_token * (tokens if self.reads_documents else part)

    def scores(self, sentences: Sequence[Sentence], threads: int) -> LayerScores:
        """Each layer's scores for sentences whose words are already normalised."""
        around = Surroundings([s.columns for s in sentences], list(map(document_of, sentences)))
        return self.prepare([sentence.tokens for sentence in sentences], around)(threads)

    def posteriors(self, sentences: Sequence[Sentence], threads: int, layer: int = 0) -> Groups:
        """One layer's posteriors for those of the sentences that are not empty."""
        scores, lengths = self.scores(sentences, threads)
        return self.layers[layer].posteriors(scores[layer], lengths)


def document_of(sentence: "Sentence | Input") -> object:
    """A value that is equal for the sentences of one document, or None outside any."""
    return None if sentence.document is None else (sentence.file, sentence.document)
