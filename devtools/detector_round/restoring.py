"""From the int8 graphs that `export` wrote back to a network, so that training can go on from a model folder."""

from collections import defaultdict
from pathlib import Path

import onnx
import torch
from onnx import numpy_helper

from wardstream.classifier.detector import DetectorError, describe
from wardstream.classifier.encoder import SCREEN_FILE, WEIGHTS_FILE
from wardstream.classifier.training.network import Network

_Constants = dict[str, list[list[torch.Tensor]]]


def restore(network: Network, folder: Path) -> None:
    """Overwrite the weights of a network that has the shape of the folder's first one."""
    screen, rest = (_constants(folder / name) for name in (SCREEN_FILE, WEIGHTS_FILE))
    try:
        with torch.no_grad():
            _restore_embeddings(network.embeddings, screen)
            _restore_layers(network, {name: screen[name] + rest[name] for name in screen})
            for head, graph in ((network.screen_head, screen), (network.head, rest)):
                head.weight.copy_(graph["Mul"][-1][0])
                head.bias.copy_(graph["Add"][-1][0])
    except (RuntimeError, ValueError) as error:
        raise DetectorError(f"{folder} was trained from another base model: {describe(error)}") from error


def _constants(path: Path) -> _Constants:
    """Return each node's constant inputs, by its operator and in the graph's order."""
    graph = onnx.load(path).graph
    values = {each.name: torch.tensor(numpy_helper.to_array(each)) for each in graph.initializer}
    found: _Constants = defaultdict(list)
    for node in graph.node:
        found[node.op_type].append([values[name] for name in node.input if name in values])
    return found


def _restore_embeddings(embeddings: torch.nn.Module, graph: _Constants) -> None:
    (table,), (scales,), (places,) = graph["Gather"]
    embeddings.word_embeddings.weight.copy_(table * scales)
    # Only the sums of a place and a channel were kept, so the user's channel becomes zero.
    embeddings.position_embeddings.weight[: places.shape[1]] = places[0]
    embeddings.token_type_embeddings.weight.copy_(places[:, 0] - places[0, 0])


def _restore_layers(network: Network, graph: _Constants) -> None:
    linear = [module for module in network.layers.modules() if isinstance(module, torch.nn.Linear)]
    for dense, (weights, _, scales, _, bias) in zip(linear, graph["MatMulIntegerToFloat"], strict=True):
        dense.weight.copy_((weights * scales).T)
        dense.bias.copy_(bias)
    norms = [module for module in network.modules() if isinstance(module, torch.nn.LayerNorm)]
    for norm, (weight, bias) in zip(norms, graph["LayerNormalization"], strict=True):
        norm.weight.copy_(weight)
        norm.bias.copy_(bias)
