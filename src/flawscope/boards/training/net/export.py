"""A trained PyTorch network as ONNX."""

import operator
from typing import Any

import numpy as np
import torch
from torch import fx, nn

from flawscope.core.arrays import Array
from flawscope.core.graph import Graph, fold_norm
from flawscope.core.onnx import INPUT


def export(network: nn.Module) -> bytes:
    """The network in floats. It takes pixels in which the wood's colour is 128."""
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
        elif isinstance(layer, nn.BatchNorm2d | nn.Dropout) or step.op == "output":
            made[step] = inputs[0]
        elif step.target is nn.functional.interpolate:
            made[step] = graph.upsample(inputs[0])
        else:
            made[step] = graph.node(
                {operator.add: "Add", torch.relu_: "Relu"}[step.target], *inputs
            )
    return graph.finish(made[step])


def _convolution(graph: Graph, x: str, conv: nn.Conv2d, norm: nn.Module | None) -> str:
    kernel = _array(conv.weight)
    if isinstance(norm, nn.BatchNorm2d):
        parts = (norm.weight, norm.bias, norm.running_mean, norm.running_var)
        kernel, bias = fold_norm(kernel, *map(_array, parts))
    else:
        bias = _array(conv.bias)
    pads, (down, across) = [*conv.padding, *conv.padding], conv.stride
    if x == INPUT and conv.kernel_size == conv.stride:
        # ONNX Runtime gathers a patch pixel by pixel, so a whole row of it is made one pixel.
        kernel = kernel.transpose(0, 3, 1, 2).reshape(len(kernel), -1, down, 1)
        x, across = graph.pixels(abreast=across), 1
    elif x == INPUT:
        x = graph.pixels()
    return graph.node(
        "Conv", x, kernel, bias, strides=(down, across), pads=pads, dilations=conv.dilation
    )


def _array(tensor: Any) -> Array:
    return np.asarray(tensor.detach().cpu().numpy(), np.float32)
