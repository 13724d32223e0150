"""The two networks in PyTorch. Both take pixels over the wood's colour, less one."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn

from flawscope.boards.detectors.net import checking, layout
from flawscope.boards.geometry import closeups
from flawscope.core.arrays import Array

_WEIGHT_STEPS = 64
"""In an exported network, a kernel's weights are so many whole steps either side of 0."""


class Block(nn.Module):
    """Convolution, batch norm and ReLU, with a shortcut where the shape is kept."""

    def __init__(
        self, inputs: int, outputs: int, *, size: int = 3, stride: int = 1, stretch: int = 1
    ) -> None:
        super().__init__()
        padding = (stretch, 1) if size == 3 else (0, 0)
        self.conv = nn.Conv2d(inputs, outputs, size, stride, padding, (stretch, 1), bias=False)
        self.norm = nn.BatchNorm2d(outputs, momentum=0.03)
        self.shortcut = inputs == outputs and stride == 1
        self.rounds_weights = False

    def forward(self, x: Tensor) -> Tensor:
        if self.rounds_weights:
            y = torch.func.functional_call(self.conv, {"weight": _rounded(self.conv.weight)}, x)
        else:
            y = self.conv(x)
        y = self.norm(y)
        return torch.relu_(y + x if self.shortcut else y)


@contextmanager
def with_rounded_weights(network: nn.Module) -> Iterator[None]:
    """Have a network answer with its weights as export rounds them, to learn to bear that."""
    blocks = [layer for layer in network.modules() if isinstance(layer, Block)]
    for block in blocks:
        block.rounds_weights = True
    try:
        yield
    finally:
        for block in blocks:
            block.rounds_weights = False


def _rounded(kernels: Tensor) -> Tensor:
    """Round each kernel to its own steps. The gradient passes as if nothing were rounded."""
    steps = kernels.abs().amax(dim=(1, 2, 3), keepdim=True) / _WEIGHT_STEPS
    return kernels + ((kernels / steps).round() * steps - kernels).detach()


class Finder(nn.Module):
    """A board into the maps of `layout`, at about 820 multiplications a pixel."""

    def __init__(self, forms: Array) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            Block(3, 16, size=4, stride=4), Block(16, 32, stride=2), Block(32, 32)
        )
        self.coarse = nn.Sequential(
            Block(32, 48, stride=2), Block(48, 48), Block(48, 48, stretch=2), Block(48, 48)
        )
        self.wide = nn.Sequential(
            Block(48, 64, stride=2), Block(64, 64), Block(64, 64), Block(64, 48, size=1)
        )
        self.lateral = Block(48, 32, size=1)
        self.head = Block(32, 32)
        self.out = nn.Conv2d(32, layout.KINDS + len(forms), 1)
        with torch.no_grad():
            assert self.out.bias is not None
            # `wide` starts silent, so that the weights of a base without it mean what they did.
            self.get_parameter("wide.3.norm.weight").zero_()
            self.get_parameter("wide.3.norm.bias").fill_(0.01)
            self.out.weight *= 0.1
            self.out.bias[layout.KINDS :][torch.from_numpy(forms == layout.AREA)] = -5
            self.out.bias[: layout.KINDS] = torch.tensor([-4, -4, -1, -1, 1, 1, -0.5, -4, 0.5, 4])

    def forward(self, x: Tensor) -> Tensor:
        fine = self.fine(x)
        coarse = self.coarse[:-1](fine)
        wide = doubled(self.wide(coarse))[:, :, : coarse.shape[2], : coarse.shape[3]]
        context = doubled(self.lateral(self.coarse[-1](coarse + wide)))
        maps: Tensor = self.out(self.head(fine + context))
        return maps


def doubled(x: Tensor) -> Tensor:
    """Give maps at twice the height and width."""
    if not torch.compiler.is_exporting():
        return nn.functional.interpolate(x, scale_factor=2.0)
    # ONNX Runtime resizes integers one by one, but gathers whole pixels.
    pixels = x.permute(0, 2, 3, 1)
    for axis in (2, 1):
        pixels = pixels.index_select(axis, torch.arange(2 * pixels.shape[axis]) // 2)
    return pixels.permute(0, 3, 1, 2)


class Checker(nn.Module):
    """Close-ups of what the finder proposes into the answers of `checking`, (N, answers, 1, 1)."""

    def __init__(self, kinds: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            Block(3, 16, stride=2),
            Block(16, 32, stride=2),
            Block(32, 32),
            Block(32, 64, stride=2),
            Block(64, 64),
            Block(64, 64, stride=2),
            Block(64, 64),
        )
        self.drop = nn.Dropout(0.15)
        self.out = nn.Conv2d(64, checking.KINDS + kinds, closeups.SIDE // 16)
        with torch.no_grad():
            self.out.weight *= 0.1
            self.out.weight[checking.RADII] = 0

    def forward(self, x: Tensor) -> Tensor:
        answers: Tensor = self.out(self.drop(self.body(x)))
        return answers
