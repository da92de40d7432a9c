"""From the trained network to an int8 ONNX file."""

import tempfile
from pathlib import Path

import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from wardstream.classifier.training.network import Network
from wardstream.classifier.windows import WIDTH


def export(network: Network, path: Path) -> None:
    """Write a graph that takes one unpadded window of any length."""
    network.eval()
    # Plain attention exports with no mask arithmetic, which an unpadded window does not need.
    network.encoder.set_attn_implementation("eager")
    program = torch.onnx.export(
        network,
        (torch.ones((1, WIDTH), dtype=torch.int64), torch.ones(1, dtype=torch.int64)),
        input_names=["ids", "channels"],
        output_names=["logits"],
        dynamic_shapes=({1: torch.export.Dim("tokens", min=2, max=WIDTH + 2)}, None),
        opset_version=18,
        verbose=False,
    )
    assert program is not None
    model = program.model_proto
    _strip_annotations(model.graph)
    with tempfile.TemporaryDirectory() as scratch:
        unquantised = Path(scratch) / "float.onnx"
        onnx.save(model, unquantised)
        # Seven-bit weights, because eight overflow the accumulators of x86 processors without VNNI.
        quantize_dynamic(
            unquantised,
            path,
            op_types_to_quantize=["MatMul", "Gather"],
            weight_type=QuantType.QInt8,
            per_channel=True,
            reduce_range=True,
        )


def _strip_annotations(graph: onnx.GraphProto) -> None:
    # They hold stack traces, with the paths of whoever trained the model.
    del graph.value_info[:]
    for part in [graph, *graph.node, *graph.input, *graph.output, *graph.initializer]:
        del part.metadata_props[:]
        part.ClearField("doc_string")
