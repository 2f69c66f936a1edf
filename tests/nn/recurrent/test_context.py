"""The layer of document context, in PyTorch and on the native core, against its formula."""

import numpy as np
import pytest
import torch

from chaintag.kernels.strings import StringTable
from chaintag.kernels.tagging import Context, NativeEmbedder, VectorBlock, network
from chaintag.nn.recurrent.context import DocumentContext
from chaintag.runtime.recurrent.batch import Batch


def by_formula(layer, states, words, documents):
    queries, messages, gates = (states @ layer.projection.weight.T).split(layer.size, dim=1)
    weights, rows = torch.nn.functional.softplus(gates), []
    for token in range(len(states)):
        in_document = torch.from_numpy(documents == documents[token])
        others = in_document & torch.from_numpy(words == words[token])
        others[token] = False
        mentions = (weights * messages)[others].sum(0) / (1 + weights[others].sum())
        rows.append(queries[token] + mentions + layer.document(messages[in_document].mean(0)))
    return torch.stack(rows).relu()


def example(size, sentences):
    torch.manual_seed(size)
    random = np.random.default_rng(size)
    lengths = random.integers(1, 9, sentences)
    layer = DocumentContext(6, size, bfloat16=False)
    states = (4 * torch.randn(lengths.sum(), 6)).requires_grad_()
    return layer, states, lengths, random.integers(5, size=lengths.sum()), random


@pytest.mark.parametrize(("size", "sentences"), [(2, 1), (7, 9), (40, 30)])
def test_the_layer_and_its_gradients_follow_the_formula(size, sentences):
    layer, states, lengths, words, random = example(size, sentences)
    folded, documents = np.array([0, 1, 0, 3, 1]), random.integers(4, size=sentences)
    ours = layer(states, Batch(None, folded, words, lengths, documents))
    expected = by_formula(layer, states, folded[words], documents.repeat(lengths))
    upstream, leaves = torch.randn_like(ours), [states, *layer.parameters()]
    results = [[y, *torch.autograd.grad(y, leaves, upstream)] for y in (ours, expected)]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.native
@pytest.mark.parametrize(("size", "outputs", "documents"), [(2, 1, 1), (7, 17, 9), (40, 33, 50)])
@torch.no_grad()
def test_the_native_layer_follows_the_formula_on_any_threads(isa, size, outputs, documents):
    layer, _, lengths, words, random = example(size, documents)
    shapes = (3, 4), (3, 3), (3,)
    cells = [2 * random.normal(size=shape).astype(np.float32) for shape in shapes * 2]
    vectors, no_characters = np.float16(random.normal(size=(5, 4))), np.zeros((2, 3, 0), np.float32)
    names = ["a", "é", "A", "b", "É"]
    embedder = NativeEmbedder(
        [], StringTable(names), [VectorBlock(vectors)], 4, 1, False, np.int64([0]), no_characters
    )
    sentences = [[], *([names[w] for w in part] for part in np.split(words, lengths.cumsum()[:-1]))]

    def run(head, context, passages=range(documents + 1), threads=1):
        kernel = network(embedder, [cells], head, context, precision="float32", cache_bytes=0)
        return kernel.run(kernel.read(sentences), None, list(passages), threads)

    states = torch.from_numpy(run(np.eye(6, dtype=np.float32), None))
    of_states, of_context = torch.randn(outputs, 6), torch.randn(outputs, size)
    head = torch.cat([of_states, layer.projection.weight]).numpy()
    context = Context(
        *(x.numpy() for x in (layer.document.weight, layer.document.bias, of_context))
    )
    folded, in_document = np.array([0, 1, 0, 3, 1])[words], np.arange(documents).repeat(lengths)
    expected = states @ of_states.T + by_formula(layer, states, folded, in_document) @ of_context.T
    np.testing.assert_allclose(run(head, context), expected, atol=1e-4)
    assert np.array_equal(run(head, context), run(head, context, threads=3))
    for wrong in [], [1], [0, -1], [0, documents + 1]:
        with pytest.raises(ValueError, match="passages must start"):
            run(head, context, wrong)
