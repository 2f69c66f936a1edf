"""The native layers against PyTorch's."""

import numpy as np
import pytest
import torch

from chaintag.model.settings.recurrent import RecurrentSettings
from chaintag.nn.dropout import Dropout
from chaintag.nn.linear import Linear
from chaintag.nn.recurrent.embedder import CharacterCNN
from chaintag.nn.recurrent.encoder import Encoder
from chaintag.runtime.recurrent.lexicon import BOUNDARY, DescribedWords


def assert_same_function(ours, theirs, leaves, tolerance):
    upstream = torch.randn_like(theirs)
    results = [[y, *torch.autograd.grad(y, leaves, upstream)] for y in (ours, theirs)]
    for actual, expected in zip(*results, strict=True):
        scale = float(expected.detach().abs().max()) if expected.numel() else 0
        torch.testing.assert_close(actual, expected, rtol=0, atol=tolerance * scale)


@pytest.mark.parametrize("kind", ["lstm", "rnn"])
@pytest.mark.parametrize(("precision", "tolerance"), [("float32", 1e-5), ("auto", 3e-2)])
@pytest.mark.parametrize(
    ("batch", "time", "inputs", "hidden"), [(1, 1, 1, 1), (5, 7, 13, 21), (45, 17, 70, 48)]
)
def test_the_encoder_matches_pytorch(isa, kind, precision, tolerance, batch, time, inputs, hidden):
    torch.manual_seed(0)
    encoder = Encoder(
        RecurrentSettings(encoder=kind, hidden_size=hidden), inputs, bfloat16=precision != "float32"
    )
    values, lengths = (
        torch.randn(batch, time, inputs, requires_grad=True),
        torch.randint(1, time + 1, (batch,)),
    )
    leaves = [values, *encoder.parameters()]
    assert_same_function(
        encoder(values, lengths), encoder.forward_in_pytorch(values, lengths), leaves, tolerance
    )


@pytest.mark.parametrize(("bfloat16", "tolerance"), [(False, 1e-5), (True, 3e-2)])
@pytest.mark.parametrize("shape", [(1, 1, 1), (0, 4, 3), (7, 1, 5), (1, 9, 4), (401, 333, 17)])
def test_the_linear_layer_matches_pytorch(isa, bfloat16, tolerance, shape):
    torch.manual_seed(0)
    layer = Linear(*shape[1:], bfloat16=bfloat16)
    values = torch.randn(shape[0], shape[1] + 1, requires_grad=True)
    theirs = torch.nn.functional.linear(values[:, 1:], layer.weight, layer.bias)
    assert_same_function(layer(values[:, 1:]), theirs, [values, *layer.parameters()], tolerance)


def test_the_character_cnn_is_a_convolution_over_each_word_alone(isa):
    torch.manual_seed(0)
    cnn = CharacterCNN(RecurrentSettings(character_filters=19), 9, bfloat16=False).eval()
    spelt = [[2], [3, 4, 8, 5, 0], [7, 6]]
    words = DescribedWords(None, None, np.concatenate(spelt), np.array([0, 1, 6, 8]))
    kernel = cnn.filters.weight.unflatten(1, (3, -1)).mT
    padded = [cnn.table(torch.tensor([BOUNDARY, *word, BOUNDARY])).T for word in spelt]
    theirs = [torch.conv1d(word, kernel, cnn.filters.bias).amax(1).tanh() for word in padded]
    assert_same_function(cnn(words), torch.stack(theirs), list(cnn.parameters()), 1e-5)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropped = Dropout(0.3)(torch.ones(333, 301))
    assert float((dropped == 0).float().mean()) == pytest.approx(0.3, abs=0.01)
    assert float(dropped.mean()) == pytest.approx(1, abs=0.01)
    assert Dropout(0.3).eval()(torch.ones(5)).tolist() == [1] * 5
