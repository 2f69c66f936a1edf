"""Runs a recurrent model in PyTorch, for a head that has no runtime class."""

from collections.abc import Callable, Sequence

from chaintag.model import Model
from chaintag.model.weights import Weights
from chaintag.nn.backend import load_module, posterior_of
from chaintag.nn.recurrent.network import RecurrentNetwork
from chaintag.nn.threads import using_threads
from chaintag.runtime.backend import NOTHING_AROUND, Backend, Groups, Surroundings
from chaintag.runtime.head import Head
from chaintag.runtime.recurrent.batch import NumberedSentences
from chaintag.runtime.recurrent.lexicon import Lexicon


class PyTorchRecurrentBackend(Backend):
    """The network that was trained, with its stored weights."""

    def __init__(self, bundle: Model, head: Head) -> None:
        weights, tagset = Weights(bundle.weights, bundle.name), bundle.tagset.for_training()
        self.lexicon, self._head = Lexicon.of_bundle(bundle), head
        self.network = load_module(
            lambda: RecurrentNetwork(bundle.settings, self.lexicon, tagset, head), weights
        )
        weights.check_all_taken()
        self.scores_per_token = head.scores_per_token(len(tagset.tags))
        self.is_exact = head.is_exact
        self.reads_documents = bundle.settings.reads_documents

    def prepare(
        self, sentences: Sequence[Sequence[str]], around: Surroundings = NOTHING_AROUND
    ) -> Callable[[int], Groups]:
        documents = around.documents if self.reads_documents else ()
        numbered = NumberedSentences(sentences, self.lexicon, documents)

        def groups(threads: int) -> Groups:
            for rows in numbered.in_order(4096):
                with using_threads(pytorch=1, native=threads):
                    distribution = self.network(numbered.batch(rows))
                yield rows, posterior_of(distribution, self._head)

        return groups
