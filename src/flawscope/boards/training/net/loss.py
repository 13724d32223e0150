"""How wrong the networks' answers are."""

import torch
from torch import Tensor
from torch.nn import functional

from flawscope.boards.detectors.net import checking, layout
from flawscope.boards.training.net import targets

# What each term weighs in the finder's loss, where the box weighs 1.
_PRESENCE_WEIGHTS = {layout.SPOT: 2.5, layout.STREAK: 1.0}
_KIND_WEIGHT = 0.6
_AREA_WEIGHT = 0.35
# And in the checker's, where the kind weighs 1.
_CHECKER_PRESENCE_WEIGHT = 1.5
_CHECKER_BOX_WEIGHT = 1.5
_CHECKER_OUTLINE_WEIGHT = 6.0

_LEAST_SIDE = 6
"""In working pixels. The finder's errors are shares of a box's side, or of this if it is more."""
_RULED_OUT_LOGIT = -1e4


def detection_loss(maps: Tensor, wanted: Tensor, areas: Tensor, forms: Tensor) -> Tensor:
    """Sum the finder's presence, box and kind losses. The targets are `targets.encode`'s."""
    forms = forms.to(maps.device)
    area_logits = maps[:, layout.KINDS :][:, forms == layout.AREA]
    total = _AREA_WEIGHT * _focal_loss(area_logits, areas, care=torch.ones_like(areas))
    for form in (layout.SPOT, layout.STREAK):
        target = wanted[:, form]
        crop, row, column = torch.nonzero(target[:, targets.HEAT], as_tuple=True)
        said = maps[crop, :, row, column]
        asked = target[crop, :, row, column]

        edges = asked[:, targets.EDGES]
        sides = (edges[:, 2:] - edges[:, :2]).clamp(min=_LEAST_SIDE).repeat(1, 2)
        box_loss = ((said[:, layout.EDGES[form]] * layout.BOX_UNIT - edges).abs() / sides).sum(1)
        kind_logits = said[:, layout.KINDS :].masked_fill(forms != form, _RULED_OUT_LOGIT)
        true_kinds = asked[:, targets.KIND].long()
        kind_loss = functional.cross_entropy(kind_logits, true_kinds, reduction="none")

        # A cell whose box is poor should say so with a lower score.
        heat = target[:, targets.HEAT].clone()
        heat[crop, row, column] *= (1.25 - 0.5 * box_loss.detach()).clamp(0.5, 1)
        presence_loss = _focal_loss(maps[:, form], heat, care=target[:, targets.CARE])

        total = total + presence_loss * _PRESENCE_WEIGHTS[form]
        total = total + (asked[:, targets.WEIGHT] * (box_loss + _KIND_WEIGHT * kind_loss)).sum()
    return total / (4 * len(maps))


def _focal_loss(logits: Tensor, heat: Tensor, *, care: Tensor) -> Tensor:
    """Sum the cross-entropy of the cells that count, with more weight on those far wrong."""
    cross_entropy = functional.binary_cross_entropy_with_logits(logits, heat, reduction="none")
    focus = (logits.detach().sigmoid() - heat).abs() * 0.8 + 0.2
    return (cross_entropy * focus * care).sum()


def checking_loss(
    answers: Tensor, kinds: Tensor, shifts: Tensor, sides: Tensor, radii: Tensor, *, overlap: bool
) -> Tensor:
    """Sum the checker's losses. A kind of -1 is no defect, and radii of 0 are not known.

    Edge errors over the true size learn steadily but favour small boxes; `overlap` does not.
    """
    answers = answers.flatten(1)
    is_defect = kinds >= 0
    edge_errors = answers[:, checking.EDGES] - shifts
    box_loss = (edge_errors.abs() / sides).sum(1)
    # As with the finder, a poor box should get a lower score.
    if overlap:
        fit = _overlap(edge_errors, sides[:, :2])
        box_loss = 0.15 * box_loss.clamp(max=4) - 1.7 * (fit + 0.15).log()
        heat = (0.3 + 1.2 * fit.detach()).clamp(max=1)
    else:
        heat = (1.3 - 0.5 * box_loss.detach()).clamp(0.5, 1)
    presence_loss = functional.binary_cross_entropy_with_logits(
        answers[:, checking.PRESENT], is_defect * heat
    )
    kind_loss = functional.cross_entropy(
        answers[is_defect, checking.KINDS :], kinds[is_defect], label_smoothing=0.03
    )
    outline_loss = ((answers[:, checking.RADII] + 1 - radii).abs() * (radii > 0)).mean()
    return (
        _CHECKER_PRESENCE_WEIGHT * presence_loss
        + _CHECKER_OUTLINE_WEIGHT * outline_loss
        + kind_loss
        + _CHECKER_BOX_WEIGHT * box_loss[is_defect].mean()
    )


def _overlap(edge_errors: Tensor, true_sides: Tensor) -> Tensor:
    """Return the area that a box shares with the true one, over that of the box round both."""
    inward = edge_errors * edge_errors.new_tensor([1, 1, -1, -1])
    shared = (true_sides - inward[:, :2].relu() - inward[:, 2:].relu()).clamp(min=0.01)
    enclosing = true_sides + (-inward[:, :2]).relu() + (-inward[:, 2:]).relu()
    return (shared / enclosing).prod(1)
