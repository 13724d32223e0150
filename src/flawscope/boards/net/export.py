"""A trained PyTorch network as ONNX."""

import operator
from typing import Any

import numpy as np
import torch
from torch import fx, nn

from flawscope.core.arrays import Array
from flawscope.core.graph import INPUT, Graph, fold_norm


def export(network: nn.Module) -> bytes:
    """A graph that takes pixels over the wood's colour as (N, 1, H, 3W): RGB rows as they lie.

    The first convolution reads them so, which spares transposing every picture.
    """
    graph = Graph()
    made: dict[Any, str] = {}
    for step in fx.symbolic_trace(network.eval()).graph.nodes:
        inputs = [made.get(argument, "") for argument in step.all_input_nodes]
        layer = network.get_submodule(step.target) if step.op == "call_module" else None
        if step.op == "placeholder":
            made[step] = INPUT
        elif isinstance(layer, nn.Conv2d):
            after = next(iter(step.users))
            norm = network.get_submodule(after.target) if after.op == "call_module" else None
            made[step] = _convolution(graph, inputs[0], layer, norm)
        elif isinstance(layer, nn.BatchNorm2d) or step.op == "output":
            made[step] = inputs[0]
        elif step.target is nn.functional.interpolate:
            made[step] = graph.upsample(inputs[0])
        else:
            made[step] = graph.node(
                {operator.add: "Add", torch.relu_: "Relu"}[step.target], *inputs
            )
    return graph.finish(made[step], channels=1)


def _convolution(graph: Graph, x: str, conv: nn.Conv2d, norm: nn.Module | None) -> str:
    kernel = _array(conv.weight)
    if isinstance(norm, nn.BatchNorm2d):
        parts = (norm.weight, norm.bias, norm.running_mean, norm.running_var)
        kernel, bias = fold_norm(kernel, *map(_array, parts))
    else:
        bias = _array(conv.bias)
    strides = conv.stride
    if x == INPUT:
        bias = bias - kernel.sum(axis=(1, 2, 3))  # the "less one"
        kernel = kernel.transpose(0, 2, 3, 1).reshape(len(kernel), 1, kernel.shape[2], -1)
        strides = (strides[0], 3 * strides[1])
    pads = [*conv.padding, *conv.padding]
    return graph.node("Conv", x, kernel, bias, strides=strides, pads=pads, dilations=conv.dilation)


def _array(tensor: Any) -> Array:
    return np.asarray(tensor.detach().cpu().numpy(), np.float32)
