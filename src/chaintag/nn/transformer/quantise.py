"""Makes an encoder keep its large matrices, and multiply by them, in 8 bits.

ONNX Runtime's own dynamic quantisation scales a whole batch by one number, so a sentence's tags
would depend on its neighbours. Here each subword has its own scale.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from onnx import GraphProto, ModelProto, NodeProto, TensorProto, helper, numpy_helper
from torch import Tensor, nn

from chaintag.nn.transformer.encoder import SubwordEncoder

# Without VNNI, x86 adds pairs of products in 16 bits, which weights of 8 bits could overflow.
_WEIGHT_LEVELS = 63
_RUNTIME = "com.microsoft"


@torch.no_grad()
def even_out(encoder: SubwordEncoder, probe: Tensor) -> None:
    """Shrinks the few huge channels of each layer's input, and grows their weights to match.

    The function stays the same, and the other channels get more of the 8 bits. Which channels are
    huge hardly depends on the text, so any subwords will do.
    """
    inputs: dict[nn.Linear, Tensor] = {}

    def remember(layer: Any, arguments: tuple[Tensor]) -> None:
        if arguments[0].shape[:-1] == probe.shape:
            inputs[layer] = arguments[0][:, 1:-1].square().mean((0, 1)).sqrt()

    layers = [module for module in encoder.modules() if isinstance(module, nn.Linear)]
    hooks = [
        module.register_forward_pre_hook(remember)
        for module in layers
        if module.in_features == encoder.width
    ]
    encoder(probe)
    for hook in hooks:
        hook.remove()
    for layer, sizes in inputs.items():
        # The root shares the unevenness between the input and the weights.
        scales = (sizes / sizes.median().clamp(min=1e-9)).clamp(min=1).sqrt()
        layer.weight = nn.Parameter(layer.weight * scales, requires_grad=False)
        layer.register_buffer("shrink", 1 / scales)
        layer.register_forward_pre_hook(lambda module, arguments: arguments[0] * module.shrink)


def quantise(model: ModelProto) -> None:
    """Rewrites a graph's large products and look-ups, in place."""
    graph = model.graph
    rewriter = _Rewriter(graph)
    nodes = [new for node in list(graph.node) for new in rewriter.rewrite(node)]
    used = {name for node in nodes for name in node.input}
    kept = [tensor for tensor in (*graph.initializer, *rewriter.constants) if tensor.name in used]
    for field, values in (graph.node, nodes), (graph.initializer, kept), (graph.value_info, []):
        del field[:]
        field.extend(values)
    model.opset_import.append(helper.make_opsetid(_RUNTIME, 1))


class _Rewriter:
    def __init__(self, graph: GraphProto) -> None:
        self._matrices = {
            tensor.name: tensor
            for tensor in graph.initializer
            if len(tensor.dims) == 2 and tensor.data_type == TensorProto.FLOAT
        }
        self._quantised: set[str] = set()
        self.constants: list[TensorProto] = []
        self._last = self._constant("int8/last", np.array([-1]))
        self._step = self._constant("int8/step", np.float32(1 / 127))
        self._zero = self._constant("int8/zero", np.uint8(128))
        self._tiny = self._constant("int8/tiny", np.float32(1e-12))

    def rewrite(self, node: NodeProto) -> Iterator[NodeProto]:
        if node.op_type == "MatMul" and node.input[1] in self._matrices:
            yield from self._product(node.input[0], node.input[1], node.output[0])
        elif node.op_type == "Gather" and self._is_large_table(node):
            yield from self._look_up(node.input[0], node.input[1], node.output[0])
        else:
            yield node

    def _is_large_table(self, node: NodeProto) -> bool:
        table = self._matrices.get(node.input[0])
        return table is not None and table.dims[0] > 10_000 and not any(a.i for a in node.attribute)

    def _product(self, x: str, matrix: str, out: str) -> Iterator[NodeProto]:
        """x @ W = peak * (x / peak) @ W, where peak is the largest size in each row of x."""
        make = helper.make_node
        if x not in self._quantised:
            self._quantised.add(x)
            yield make("Abs", [x], [f"{x}/size"])
            yield make("ReduceMax", [f"{x}/size", self._last], [f"{x}/most"])
            yield make("Max", [f"{x}/most", self._tiny], [f"{x}/peak"])
            yield make("Div", [x, f"{x}/peak"], [f"{x}/unit"])
            yield make("QuantizeLinear", [f"{x}/unit", self._step, self._zero], [f"{x}/int8"])
        values, scales = self._rounded(matrix, _WEIGHT_LEVELS, axis=0)
        inputs = [f"{x}/int8", values, self._step, scales, self._zero]
        yield make("MatMulIntegerToFloat", inputs, [f"{out}/unit"], domain=_RUNTIME)
        yield make("Mul", [f"{out}/unit", f"{x}/peak"], [out])

    def _look_up(self, table: str, rows: str, out: str) -> Iterator[NodeProto]:
        make = helper.make_node
        values, scales = self._rounded(table, 127, axis=1)
        yield make("Gather", [values, rows], [f"{out}/int8"])
        yield make("Gather", [scales, rows], [f"{out}/scale"])
        yield make("Cast", [f"{out}/int8"], [f"{out}/whole"], to=TensorProto.FLOAT)
        yield make("Mul", [f"{out}/whole", f"{out}/scale"], [out])

    def _rounded(self, name: str, levels: int, axis: int) -> tuple[str, str]:
        """The names of a matrix in whole numbers, and of its scales: [columns] or [rows, 1]."""
        names = f"{name}/int8/{axis}", f"{name}/scales/{axis}"
        if names[0] not in self._quantised:
            self._quantised.add(names[0])
            matrix = numpy_helper.to_array(self._matrices[name])
            scales = np.abs(matrix).max(axis, keepdims=axis == 1).clip(1e-12) / np.float32(levels)
            self._constant(names[0], np.round(matrix / scales).astype(np.int8))
            self._constant(names[1], scales)
        return names

    def _constant(self, name: str, value: NDArray[Any] | np.generic) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name
