"""The board finder in PyTorch, and its loss."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from flawscope.boards.geometry.thumbnail import CHANNELS
from flawscope.boards.training.net.network import Block, doubled

_MAP_WEIGHTS = (1.0, 3.0, 0.1)
"""Of wood, seams and the grain's direction."""


class BoardFinder(nn.Module):
    """A small U-Net. Its coarsest level also hears what stands out anywhere in the picture."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(Block(CHANNELS, 24, size=4, stride=4), Block(24, 24))
        self.middle = nn.Sequential(Block(24, 48, stride=2), Block(48, 48))
        self.coarse = nn.Sequential(Block(48, 64, stride=2), Block(64, 64))
        self.overall = nn.Conv2d(64, 64, 1)
        self.coarse_up = nn.Sequential(
            Block(64, 64), Block(64, 64), Block(64, 64), Block(64, 48, size=1)
        )
        self.middle_up = nn.Sequential(Block(48, 48), Block(48, 24, size=1))
        self.fine_up = Block(24, 24)
        self.out = nn.Conv2d(24, 4 * len(_MAP_WEIGHTS), 1)

    def forward(self, x: Tensor) -> Tensor:
        fine = self.fine(x)
        middle = self.middle(fine)
        coarse = self.coarse(middle)
        coarse = self.coarse_up(coarse + self.overall(coarse.amax((2, 3), keepdim=True)))
        middle = self.middle_up(middle + doubled(coarse))
        answers: Tensor = self.out(self.fine_up(fine + doubled(middle)))
        return answers


def board_loss(answers: Tensor, maps: Tensor) -> Tensor:
    """Give the cross-entropy over all the cells in which something is asked."""
    weights = (maps >= 0) * torch.tensor(_MAP_WEIGHTS).to(maps)[:, None, None]
    logits = functional.pixel_shuffle(answers, 2)
    return 10 * functional.binary_cross_entropy_with_logits(logits, maps.clamp(min=0), weights)
