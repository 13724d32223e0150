"""A trained PyTorch network as ONNX, which takes pixels as they are."""

import copy
import warnings

import numpy as np
import torch
from torch import nn

from flawscope.boards.geometry import closeups
from flawscope.boards.training.net.loop import Batches
from flawscope.boards.training.net.network import Block, Checker
from flawscope.core.arrays import Array
from flawscope.core.graph import OPSET, behind_pixels, quantise, without_advice
from flawscope.core.threads import parallel_map

_CALIBRATION_BATCHES = 64
"""With few, the ranges come out too narrow, and the strongest answers are clipped."""
_TRIAL_MINUTES, _FEWEST_BATCHES = 0.25, 4
"""A shorter training is only a trial, which all those batches would make several times as long."""


def in_8_bits(network: nn.Module, batches: Batches, *, minutes: float) -> bytes:
    """Give a network that trained for `minutes` in integers, with ranges that suit its batches."""
    count = max(round(_CALIBRATION_BATCHES * min(minutes / _TRIAL_MINUTES, 1)), _FEWEST_BATCHES)

    def pixels(step: int) -> Array:
        return np.clip(128 * batches(step)[0] + 128.5, 0, 255).astype(np.uint8)

    return quantise(export(network), parallel_map(pixels, range(count)))


def export(network: nn.Module) -> bytes:
    """Give the network in floats. It takes bytes, of which 128 stands for 0."""
    network = copy.deepcopy(network).eval()
    name, stem = next((n, b) for n, b in network.named_modules() if isinstance(b, Block))
    fast_stem = _TwoAbreast(stem)
    network.set_submodule(name, fast_stem)
    _fold_norms(network)
    example = torch.zeros(2, fast_stem.conv.in_channels, 48, 48)
    any_size = dict.fromkeys((0, 2, 3), torch.export.Dim.DYNAMIC)
    if isinstance(network, Checker):  # close-ups have one size, which is quicker to trace
        width = closeups.SIDE // fast_stem.pixels_abreast
        example = torch.zeros(2, fast_stem.conv.in_channels, closeups.SIDE, width)
        any_size = {0: torch.export.Dim.DYNAMIC}
    # The exporter speaks of torchvision, which is not used, and of its own internals.
    with without_advice(), warnings.catch_warnings(action="ignore", category=FutureWarning):
        program = torch.onnx.export(
            network, (example,), dynamic_shapes=[any_size], opset_version=OPSET, verbose=False
        )
    assert program
    return behind_pixels(program.model_proto, stem.conv.in_channels, fast_stem.pixels_abreast)


def _fold_norms(network: nn.Module) -> None:
    """Merge each batch norm into its convolution. The exporter would too, but slowly."""
    for block in [layer for layer in network.modules() if isinstance(layer, Block)]:
        block.conv = nn.utils.fuse_conv_bn_eval(block.conv, block.norm)
        block.set_submodule("norm", nn.Identity())


class _TwoAbreast(nn.Module):
    """A first block that answers for two places at once, from pixels packed side by side.

    The answers are the same. ONNX Runtime is twice as fast with few wide pixels as with many thin.
    """

    def __init__(self, stem: Block) -> None:
        super().__init__()
        plain = nn.utils.fuse_conv_bn_eval(stem.conv, stem.norm)
        outputs, channels, height, width = plain.weight.shape
        stride, overhang = plain.stride[1], int(plain.padding[1])
        self.pixels_abreast = 2 * stride
        # A kernel that overhangs to the left needs the packed pixel before its own too.
        before = self.pixels_abreast if overhang else 0
        kernels = torch.zeros(2, outputs, channels, height, before + self.pixels_abreast)
        for place in range(2):
            left = before + place * stride - overhang
            kernels[place, ..., left : left + width] = plain.weight.detach()
        packed = kernels.reshape(2 * outputs, channels, height, -1, self.pixels_abreast)
        packed = packed.permute(0, 4, 1, 2, 3).flatten(1, 2)
        size = (height, packed.shape[3])
        self.conv = nn.Conv2d(packed.shape[1], len(packed), size, stride=(stride, 1))
        self.conv.weight = nn.Parameter(packed)
        assert plain.bias is not None
        self.conv.bias = nn.Parameter(plain.bias.detach().repeat(2))
        self.padding = (overhang, 0, overhang, 0)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        pairs = self.conv(nn.functional.pad(x, self.padding)).relu().permute(0, 2, 3, 1)
        count, rows, columns, channels = pairs.shape
        return pairs.reshape(count, rows, 2 * columns, channels // 2).permute(0, 3, 1, 2)
