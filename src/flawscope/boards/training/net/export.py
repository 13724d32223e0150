"""A trained PyTorch network as ONNX, which takes pixels as they are."""

import copy
import warnings

import numpy as np
import torch
from torch import nn

from flawscope.boards.training.net.loop import Batches
from flawscope.boards.training.net.network import Block
from flawscope.core.graph import OPSET, behind_pixels, quantise, without_advice

_CALIBRATION_BATCHES = 64
"""With few, the ranges come out too narrow, and the strongest answers are clipped."""


def in_8_bits(network: nn.Module, batches: Batches) -> bytes:
    """Give the network in integers, with ranges that suit its training batches."""
    inputs = (batches(step)[0] for step in range(_CALIBRATION_BATCHES))
    pixels = (np.clip(128 * floats + 128.5, 0, 255).astype(np.uint8) for floats in inputs)
    return quantise(export(network), pixels, exact_output=True)


def export(network: nn.Module) -> bytes:
    """Give the network in floats. It takes bytes, of which 128 stands for 0."""
    network = copy.deepcopy(network).eval()
    stem = next(layer for layer in network.modules() if isinstance(layer, Block))
    channels, abreast = stem.conv.in_channels, 1
    if stem.conv.kernel_size == stem.conv.stride:
        abreast = stem.conv.stride[1]
        stem.conv = _on_whole_rows(stem.conv)
    example = torch.zeros(2, channels * abreast, 48, 48)
    any_size = dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC)
    # The exporter speaks of torchvision, which is not used, and of its own internals.
    with without_advice(), warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network, (example,), dynamic_shapes=[any_size], opset_version=OPSET, verbose=False
        )
    assert program
    return behind_pixels(program.model_proto, channels, abreast)


def _on_whole_rows(conv: nn.Conv2d) -> nn.Conv2d:
    """The same convolution, for an input in which each row of a patch has become one pixel.

    ONNX Runtime gathers a patch pixel by pixel, so that is faster.
    """
    outputs, _, height, _ = conv.weight.shape
    kernel = conv.weight.detach().permute(0, 3, 1, 2).reshape(outputs, -1, height, 1)
    rows = nn.Conv2d(kernel.shape[1], outputs, (height, 1), stride=(height, 1), bias=False)
    rows.weight = nn.Parameter(kernel)
    return rows
