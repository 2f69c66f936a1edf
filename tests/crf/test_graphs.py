"""Compiling, exporting and transforming."""

import io

import pytest
import torch

from chaintag.crf import CRF, Chain
from chaintag.crf.backends.pytorch import inference as plain_inference
from chaintag.crf.potentials import Potentials
from tests.crf.enumeration import Case


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.linear = torch.nn.Linear(4, 3)
        self.crf = CRF.from_tags(["O", "B-X", "I-X"], batch_first=True)

    def forward(self, inputs, tags, mask):
        emissions = self.linear(inputs)
        chain = self.crf.chain(emissions, mask)
        return self.crf(emissions, tags, mask, "none"), *chain.best(), chain.marginals()


def inputs(batch, time):
    torch.manual_seed(time)
    return (
        torch.randn(batch, time, 4),
        torch.randint(2, (batch, time)),
        torch.rand(batch, time) < 0.8,
    )


DYNAMIC = [{0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}] * 3
SHAPES = [(3, 5), (7, 12), (1, 1)]
exports = pytest.mark.skipif(torch.__version__ < "2.13", reason="exporting needs a new PyTorch")


def test_it_compiles_without_a_graph_break(device_kernels):
    model = Model()

    def loss(*arguments):
        likelihood, _, best, marginals = model(*arguments)
        chain = model.crf.chain(model.linear(arguments[0]), arguments[2])
        return (likelihood + best + chain.entropy()).sum() + marginals.square().sum()

    compiled = torch.compile(loss, fullgraph=True, dynamic=True, backend="aot_eager")
    for shape in SHAPES[:2]:
        values = [function(*inputs(*shape)) for function in (compiled, loss)]
        torch.testing.assert_close(*values)
        torch.testing.assert_close(
            *(torch.autograd.grad(v, list(model.parameters())) for v in values)
        )


def test_the_default_compiler_trains_a_time_major_crf():
    crf = CRF(4)
    emissions, tags, mask = inputs(6, 5)
    values = [
        f(emissions.requires_grad_(), tags, mask) for f in (torch.compile(crf, fullgraph=True), crf)
    ]
    torch.testing.assert_close(*values)
    torch.testing.assert_close(
        *(torch.autograd.grad(v, [emissions, *crf.parameters()]) for v in values)
    )


@pytest.mark.parametrize("pairwise", [False, True])
def test_the_operators_keep_their_registered_promises(device_kernels, pairwise):
    case = Case(0, pairwise=pairwise, holes=0.2)
    chain = (*(x.requires_grad_() for x in case.scores), case.mask)
    state, weights = (
        torch.ops.chaintag.forward(*chain, None, False)[1].detach(),
        torch.ones(3).double(),
    )
    calls = {
        "forward": (torch.ones(3, 4).long(), False),
        "backward": (None, state, weights, 4),
        "expectation": (state, *chain[:2]),
        "covariances": (state, *chain[:2], weights),
        "best": (),
        "top_k": (2,),
        "sample": (state, torch.rand(3, 2, 4).double()),
    }
    for name, rest in calls.items():
        arguments = [x.detach() if isinstance(x, torch.Tensor) else x for x in (*chain, *rest)]
        # The state is uninitialised where it is padding, so results cannot be compared whole.
        report = torch.library.opcheck(
            getattr(torch.ops.chaintag, name), arguments, test_utils="test_faketensor"
        )
        assert set(report.values()) == {"SUCCESS"}


@exports
def test_an_exported_program_takes_any_batch_and_length():
    model = Model()
    program = torch.export.export(model, inputs(3, 5), dynamic_shapes=DYNAMIC)
    assert "chaintag" not in program.graph_module.code
    with pytest.raises(RuntimeError, match="does not require grad"):
        program.module()(*inputs(3, 5))[0].sum().backward()
    for shape in SHAPES:
        torch.testing.assert_close(
            program.module()(*inputs(*shape)), model(*inputs(*shape)), atol=1e-4, rtol=0
        )


@exports
def test_an_onnx_model_takes_any_batch_and_length():
    model = Model().eval()
    program = torch.onnx.export(
        model, inputs(3, 5), dynamic_shapes=DYNAMIC, dynamo=True, verbose=False
    )
    for shape in SHAPES:
        torch.testing.assert_close(
            tuple(program(*inputs(*shape))), model(*inputs(*shape)), atol=1e-4, rtol=0
        )


def test_torch_func_gives_per_example_gradients_and_hessians():
    emissions, transitions = Case(0).scores[:2]

    def log_z(emissions):
        return Chain(emissions[None], transitions).log_partition()[0]

    gradients = torch.func.vmap(torch.func.grad(log_z))(emissions)
    torch.testing.assert_close(gradients, Chain(emissions, transitions).marginals())
    hessian = torch.autograd.functional.hessian(log_z, emissions[0])
    torch.testing.assert_close(torch.func.hessian(log_z)(emissions[0]), hessian)


def test_the_best_score_has_its_derivative_under_vmap_and_in_forward_mode():
    emissions, transitions = Case(0).scores[:2]

    def best(emissions):
        return Chain(emissions[None], transitions).best()[1][0]

    expected = torch.nn.functional.one_hot(Chain(emissions, transitions).best()[0], 3).double()
    torch.testing.assert_close(
        torch.func.grad(lambda x: torch.vmap(best)(x).sum())(emissions), expected
    )
    assert torch.func.jvp(best, (emissions[0],), (expected[0],))[1] == 4
    with torch.autograd.forward_ad.dual_level():
        dual = torch.autograd.forward_ad.make_dual(emissions[0], expected[0])
        assert torch.autograd.forward_ad.unpack_dual(best(dual)).tangent == 4


@pytest.mark.parametrize("pairwise", [False, True])
def test_third_derivatives_and_forward_mode_match_finite_differences(device_kernels, pairwise):
    case = Case(0, batch=2, time=3, tags=2, pairwise=pairwise, holes=0.2)
    scores = [x.requires_grad_() for x in case.scores]

    def results(*scores):
        chain = Chain(*scores, mask=case.mask)
        return chain.marginals(), chain.entropy(), chain.log_partition()

    assert torch.autograd.gradgradcheck(results, scores, fast_mode=True)
    assert torch.autograd.gradcheck(results, scores, fast_mode=True, check_forward_ad=True)


def test_off_the_cpu_one_compiled_graph_serves_every_length():
    graphs = []
    with torch.device("meta"):
        compiled = torch.compile(
            CRF(3, True),
            fullgraph=True,
            dynamic=True,
            backend=lambda graph, _: graphs.append(graph) or graph,
        )
        for time in range(4, 16):
            compiled(torch.empty(2, time, 3), torch.empty(2, time, dtype=torch.long)).backward()
    assert len(graphs) == 1


@pytest.mark.parametrize(("time", "offset"), [(50, 10_000), (1500, 10)])
@pytest.mark.parametrize("pairwise", [False, True])
def test_without_float64_the_pytorch_path_stays_accurate(monkeypatch, time, offset, pairwise):
    case = Case(0, batch=2, time=time, scale=3, holes=0.1, pairwise=pairwise)
    case.scores = [(x + offset).float().double() for x in case.scores]
    tags = case.chain().best()[0]

    def results(chain):
        return (
            chain.marginals(),
            chain.log_prob(tags),
            chain.log_partition(),
            chain.best()[1],
            chain.top_k(2)[1],
        )

    expected = results(case.chain())
    monkeypatch.setattr(Potentials, "widened", lambda self: self)
    monkeypatch.setattr("chaintag.crf.chain.inference_for", lambda: plain_inference)
    for actual, wanted in zip(results(case.chain(torch.float32)), expected, strict=True):
        torch.testing.assert_close(actual.double(), wanted, atol=1e-4, rtol=1e-5)


class Tagger(torch.nn.Module):
    def __init__(self, crf):
        super().__init__()
        self.crf = crf

    def forward(self, emissions, mask):
        return self.crf.decode(emissions, mask)


@pytest.mark.parametrize("crf", [CRF(4), CRF.from_tags(["O", "B-X", "B-Y", "I-Y"], True)])
def test_torchscript_gives_the_same_bits_and_can_be_saved(crf):
    saved = io.BytesIO()
    torch.jit.save(torch.jit.script(Tagger(crf)), saved)
    loaded = torch.jit.load(io.BytesIO(saved.getvalue()))
    for shape in SHAPES:
        emissions, tags, mask = inputs(*shape)
        emissions.requires_grad_()
        assert loaded(emissions, mask) == crf.decode(emissions, mask)
        for reduction in "none", "sum", "mean", "token_mean":
            results = []
            for module in loaded.crf, crf:
                value = module(emissions, tags, mask.byte(), reduction)
                leaves = [emissions, *module.parameters()]
                results.append([value, *torch.autograd.grad(value.sum(), leaves)])
            assert all(map(torch.equal, *results))
    with pytest.raises(RuntimeError, match="tag 9 is not between"):
        loaded.crf(emissions, tags * 0 + 9)


def test_torchscript_refuses_a_subclass_whose_override_it_would_ignore():
    class Cooled(CRF):
        def _compute_normalizer(self, emissions, mask):
            return super()._compute_normalizer(2 * emissions, mask)

    with pytest.raises(NotImplementedError, match=r"Cooled\._compute_normalizer"):
        torch.jit.script(Tagger(Cooled(3)))
