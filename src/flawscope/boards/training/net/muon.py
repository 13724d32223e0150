"""The Muon optimiser for convolution kernels (Jordan et al. 2024).

PyTorch's own takes only matrices and works in bfloat16, which most CPUs emulate slowly.
The `optimisers` benchmark measures it against AdamW.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


class Muon(torch.optim.Optimizer):
    """Momentum whose step is made orthogonal, and scaled so that AdamW's rates suit it."""

    def __init__(self, kernels: Iterable[Tensor], *, weight_decay: float) -> None:
        super().__init__(kernels, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for kernel in group["params"]:
                momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
                momentum.lerp_(kernel.grad, 0.05)
                step = _orthogonal(kernel.grad.lerp(momentum, 0.95).flatten(1))
                kernel.mul_(1 - group["lr"] * group["weight_decay"])
                kernel.add_(step.view(kernel.shape), alpha=-0.2 * group["lr"] * step.size(1) ** 0.5)


def _orthogonal(x: Tensor) -> Tensor:
    x = x / (x.norm() + 1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x
