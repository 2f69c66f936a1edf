"""The layer of document context, in PyTorch and on the native core, against its formula."""

import numpy as np
import pytest
import torch

from chaintag.kernels.network import document_context
from chaintag.nn.recurrent.context import DocumentContext
from chaintag.runtime.batch import pad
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
    ours = layer(states, Batch(None, folded, pad(words, lengths), lengths, documents))
    expected = by_formula(layer, states, folded[words], documents.repeat(lengths))
    upstream, leaves = torch.randn_like(ours), [states, *layer.parameters()]
    results = [[y, *torch.autograd.grad(y, leaves, upstream)] for y in (ours, expected)]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


@pytest.mark.native
@pytest.mark.parametrize(("size", "outputs", "documents"), [(2, 1, 1), (7, 17, 9), (40, 33, 50)])
@torch.no_grad()
def test_the_native_layer_follows_the_formula_on_any_threads(isa, size, outputs, documents):
    layer, states, lengths, words, _ = example(size, documents)
    head, of_states = torch.randn(outputs, size), torch.randn(len(states), outputs)
    products = torch.cat([of_states, states @ layer.projection.weight.T], dim=1).numpy()
    weights = layer.document.weight, layer.document.bias, head
    kernel = document_context(*(each.numpy() for each in weights))
    bounds = np.cumsum([0, 0, *lengths])  # the first document is empty
    context = by_formula(layer, states, words, np.arange(documents).repeat(lengths))
    scores = kernel.run(products, words, bounds, 1)
    np.testing.assert_allclose(scores, of_states + context @ head.T, atol=1e-4)
    assert np.array_equal(scores, kernel.run(products, words, bounds, 3))
    for wrong in bounds[:-1], bounds[::-1].copy(), bounds[:0], np.array([0, -1, len(words)]):
        with pytest.raises(ValueError, match="bounds must rise"):
            kernel.run(products, words, wrong, 1)
