"""How wrong the network's maps are."""

import torch
from torch import Tensor
from torch.nn import functional

from flawscope.boards.detectors.net import checking, layout
from flawscope.boards.training.net import targets


def detection_loss(maps: Tensor, wanted: Tensor, is_streak: Tensor) -> Tensor:
    """Presence, box and kind losses per defect. `wanted` stacks `targets.encode`'s arrays."""
    total, is_streak = maps.new_zeros(()), is_streak.to(maps.device)
    for shape in (layout.SPOT, layout.STREAK):
        target = wanted[:, shape]
        n, y, x = torch.nonzero(target[:, targets.HEAT], as_tuple=True)
        said, asked = maps[n, :, y, x], target[n, :, y, x]
        weight, edges = asked[:, targets.WEIGHT], asked[:, targets.EDGES]

        sides = (edges[:, 2:] - edges[:, :2]).clamp(min=6).repeat(1, 2)
        miss = ((said[:, layout.EDGES[shape]] * layout.BOX_UNIT - edges).abs() / sides).sum(1)
        rivals = said[:, layout.KINDS :].masked_fill(is_streak != bool(shape), -1e4)
        kind = functional.cross_entropy(rivals, asked[:, targets.KIND].long(), reduction="none")

        # A cell whose box is poor should say so with a lower score.
        heat = target[:, targets.HEAT].clone()
        heat[n, y, x] *= (1.25 - 0.5 * miss.detach()).clamp(0.5, 1)
        logits = maps[:, shape]
        presence = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none")
        focus = (logits.detach().sigmoid() - heat).abs() * 0.8 + 0.2
        presence = (presence * focus * target[:, targets.CARE]).sum()
        total = total + presence * (1.0 if shape else 2.5) + (weight * (miss + 0.6 * kind)).sum()
    return total / (4 * len(maps))


def checking_loss(
    answers: Tensor, kinds: Tensor, shifts: Tensor, sides: Tensor, *, overlap: bool
) -> Tensor:
    """The same three for close-ups, where a kind of -1 is no defect.

    Edge errors over the true size learn steadily but favour small boxes; `overlap` does not.
    """
    answers, real = answers.flatten(1), kinds >= 0
    errors = answers[:, checking.EDGES] - shifts
    miss = (errors.abs() / sides).sum(1)
    heat = (1.3 - 0.5 * miss.detach()).clamp(0.5, 1)
    if overlap:
        inward, true = errors * errors.new_tensor([1, 1, -1, -1]), sides[:, :2]
        shared = (true - inward[:, :2].relu() - inward[:, 2:].relu()).clamp(min=0.01)
        fit = (shared / (true + (-inward[:, :2]).relu() + (-inward[:, 2:]).relu())).prod(1)
        miss, heat = (
            0.15 * miss.clamp(max=4) - 1.7 * (fit + 0.15).log(),
            (0.3 + 1.2 * fit.detach()).clamp(max=1),
        )
    presence = functional.binary_cross_entropy_with_logits(
        answers[:, checking.PRESENT], real * heat
    )
    kind = functional.cross_entropy(
        answers[real, checking.KINDS :], kinds[real], label_smoothing=0.03
    )
    return 1.5 * presence + kind + 1.5 * miss[real].mean()
