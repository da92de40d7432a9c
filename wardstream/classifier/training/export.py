"""From the trained network to two int8 ONNX graphs: the screen, and the layers after it.

The graphs are written out rather than traced. That gives ONNX Runtime's fused operators, and fixed scales
for the activations: its dynamic quantiser takes them from a whole batch, so a text's score would depend
on its neighbours.
"""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from wardstream.classifier.encoder import SCREEN_FILE, WEIGHTS_FILE
from wardstream.classifier.training.network import Network
from wardstream.classifier.windows import WIDTH

_FUSED = "com.microsoft"
# Seven-bit weights, because eight overflow the accumulators of x86 processors without VNNI.
_LARGEST_WEIGHT = 63
_LARGEST_BYTE = 127
_CLIPPED = 0.05


_Ranges = dict[torch.nn.Module, tuple[float, float]]


def export(network: Network, samples: Iterable[tuple[list[int], bool]], folder: Path) -> None:
    """Write graphs that take a batch of unpadded windows of one length. `samples` set the scales."""
    ranges = _input_ranges(network, samples)
    width = network.head.in_features
    states = helper.make_tensor_value_info("states", TensorProto.FLOAT, ["batch", "tokens", width])
    logits = helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", "tokens", 1])
    ids = helper.make_tensor_value_info("ids", TensorProto.INT64, ["batch", "tokens"])
    channel = helper.make_tensor_value_info("channel", TensorProto.INT64, [])

    screen = _Graph(network.heads, ranges)
    screened = screen.layers(screen.embed(network.embeddings), network.layers[: network.screen_layers])
    screen.add("Identity", screened, output="states")
    screen.head(screened, network.screen_head)
    screen.save(folder / SCREEN_FILE, [ids, channel], [logits, states])

    rest = _Graph(network.heads, ranges)
    rest.head(rest.layers("states", network.layers[network.screen_layers :]), network.head)
    rest.save(folder / WEIGHTS_FILE, [states], [logits])


def _input_ranges(network: Network, samples: Iterable[tuple[list[int], bool]]) -> _Ranges:
    seen: defaultdict[torch.nn.Module, list[list[float]]] = defaultdict(list)

    def record(dense: torch.nn.Module, inputs: tuple[torch.Tensor]) -> None:
        seen[dense].append([float(bound) for bound in inputs[0].aminmax()])

    linear = [module for module in network.modules() if isinstance(module, torch.nn.Linear)]
    hooks = [dense.register_forward_pre_hook(record) for dense in linear]
    with torch.no_grad():
        for ids, from_tool in samples:
            network(torch.tensor([ids]), torch.tensor([int(from_tool)]))
    for hook in hooks:
        hook.remove()
    # Clipping the rarest outliers leaves finer steps for everything else.
    return {
        dense: (np.quantile(bounds, _CLIPPED, axis=0)[0], np.quantile(bounds, 1 - _CLIPPED, axis=0)[1])
        for dense, bounds in seen.items()
    }


class _Graph:
    def __init__(self, heads: int, ranges: _Ranges) -> None:
        self._ranges = ranges
        self._heads = heads
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []

    def add(self, operator: str, *inputs: Any, output: str = "", **attributes: Any) -> str:
        """Append a node and return its output's name. An input that is not a name becomes a constant."""
        output = output or f"v{len(self._nodes)}"
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        self._nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def embed(self, embeddings: torch.nn.Module) -> str:
        table, scales = _quantise(embeddings.word_embeddings.weight, _LARGEST_BYTE)
        words = self.add("Cast", self.add("Gather", table, "ids"), to=TensorProto.FLOAT)
        words = self.add("Mul", words, self.add("Gather", scales, "ids"))
        places = embeddings.position_embeddings.weight[: WIDTH + 2]
        places = self.add("Gather", places + embeddings.token_type_embeddings.weight[:, None], "channel")
        places = self.add("Slice", places, np.array([0]), self.add("Shape", "ids", start=1))
        return self._normalise(self.add("Add", words, places), embeddings.LayerNorm)

    def layers(self, states: str, layers: Iterable[torch.nn.Module]) -> str:
        for layer in layers:
            attention = layer.attention.self
            projected = self._linear(states, attention.query, attention.key, attention.value)
            mixed = self.add("MultiHeadAttention", *projected, num_heads=self._heads, domain=_FUSED)
            states = self._residual(mixed, states, layer.attention.output)
            (widened,) = self._linear(states, layer.intermediate.dense)
            states = self._residual(self.add("Gelu", widened, domain=_FUSED), states, layer.output)
        return states

    def head(self, states: str, head: torch.nn.Module) -> None:
        # Not a MatMul, whose order of addition changes with the size of the batch.
        total = self.add("ReduceSum", self.add("Mul", states, head.weight[0]), np.array([-1]))
        self.add("Add", total, head.bias, output="logits")

    def save(self, path: Path, inputs: list[onnx.ValueInfoProto], outputs: list[onnx.ValueInfoProto]) -> None:
        graph = helper.make_graph(self._nodes, path.stem, inputs, outputs, self._constants)
        operators = [helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)]
        onnx.save(helper.make_model(graph, opset_imports=operators, ir_version=9), path)

    def _residual(self, values: str, skipped: str, block: torch.nn.Module) -> str:
        (product,) = self._linear(values, block.dense)
        return self._normalise(self.add("Add", product, skipped), block.LayerNorm)

    def _normalise(self, values: str, norm: torch.nn.Module) -> str:
        return self.add("LayerNormalization", values, norm.weight, norm.bias, epsilon=norm.eps)

    def _linear(self, values: str, *layers: torch.nn.Module) -> list[str]:
        low, high = self._ranges[layers[0]]
        step = np.float32((max(high, 0) - min(low, 0)) / 255)
        zero = np.uint8(round(-min(low, 0) / step))
        quantised = self.add("QuantizeLinear", values, step, zero)
        products = []
        for dense in layers:
            weights, scales = _quantise(dense.weight, _LARGEST_WEIGHT)
            inputs = (quantised, weights.T, step, scales[:, 0], zero, "", dense.bias)
            products.append(self.add("MatMulIntegerToFloat", *inputs, domain=_FUSED))
        return products

    def _constant(self, value: Any) -> str:
        array = value.detach().numpy() if isinstance(value, torch.Tensor) else np.asarray(value)
        self._constants.append(numpy_helper.from_array(array, f"c{len(self._constants)}"))
        return str(self._constants[-1].name)


def _quantise(rows: torch.Tensor, largest: int) -> tuple[torch.Tensor, torch.Tensor]:
    scales = rows.detach().abs().amax(1, keepdim=True).clamp(min=1e-8) / largest
    return (rows.detach() / scales).round().to(torch.int8), scales
