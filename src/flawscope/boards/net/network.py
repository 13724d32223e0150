"""The network in PyTorch: about 1,200 multiplications a pixel, all in dense convolutions."""

import torch
from torch import Tensor, nn

from flawscope.boards.net import layout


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

    def forward(self, x: Tensor) -> Tensor:
        y = self.norm(self.conv(x))
        return torch.relu_(y + x if self.shortcut else y)


class Network(nn.Module):
    """Pixels over the wood's colour, less one, (N, 3, H, W), into the maps of `layout`."""

    def __init__(self, kinds: int) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            Block(3, 32, size=4, stride=4), Block(32, 32, stride=2), Block(32, 32), Block(32, 32)
        )
        self.coarse = nn.Sequential(
            Block(32, 64, stride=2), Block(64, 64), Block(64, 64, stretch=2), Block(64, 64)
        )
        self.lateral = Block(64, 32, size=1)
        self.head = Block(32, 32)
        self.out = nn.Conv2d(32, layout.KINDS + kinds, 1)
        with torch.no_grad():
            assert self.out.bias is not None
            self.out.weight *= 0.1
            self.out.bias[: layout.KINDS] = torch.tensor([-4, -4, -1, -1, 1, 1, -0.5, -4, 0.5, 4])

    def forward(self, x: Tensor) -> Tensor:
        fine = self.fine(x)
        context = nn.functional.interpolate(self.lateral(self.coarse(fine)), scale_factor=2.0)
        maps: Tensor = self.out(self.head(fine + context))
        return maps
