"""Fine-tuning that learns from a few new boards without losing what a network knew."""

import copy
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn.functional import smooth_l1_loss

from flawscope.boards.detectors.net.detector import NetDetector
from flawscope.boards.training.base_review import BaseReview
from flawscope.core.errors import FlawscopeError

# Each pull is for a single picture without surprises. They were chosen on held-out training runs.
_PULL_ON_WEIGHTS = 10_000.0
"""So strong that 20 pictures on which the base does well move it next to nothing."""
_PULL_ON_WEIGHTS_FOR_AN_UNSEEN_KIND = 2.5
"""A kind that the base cannot see needs new features. The answers then hold the other kinds."""
_PULL_ON_A_NEW_KIND = 16.0
_PULL_ON_ANSWERS = {"finder": 0.08, "checker": 0.8}
"""The finder answers for every cell of a crop, and the checker only once."""
_NOT_IN_FORMAT_1 = "finder.wide."


def inherit(
    networks: nn.Module, kinds: list[str], base: NetDetector, look_alikes: Mapping[str, str]
) -> None:
    """Give `networks` the weights of `base`. A new kind starts from its look-alike, or afresh."""
    state = {name: torch.from_numpy(value) for name, value in base.weights.items()}
    try:
        for name, fresh in networks.state_dict().items():
            if name.startswith(_NOT_IN_FORMAT_1):
                state.setdefault(name, fresh)
            if not _is_last_layer(name):
                continue
            known, state[name] = state[name], fresh.clone()
            first_kind = len(known) - len(base.kinds)
            state[name][:first_kind] = known[:first_kind]
            for row, kind in enumerate(kinds, len(fresh) - len(kinds)):
                if (model := look_alikes.get(kind, kind)) in base.kinds:
                    state[name][row] = known[first_kind + base.kinds.index(model)]
        networks.load_state_dict(state)
    except (LookupError, RuntimeError) as error:
        raise FlawscopeError("the base model's weights do not fit; use `from_scratch`") from error


class Anchor:
    """Draws a network back towards the weights and the answers that it had at first.

    The base has learned from thousands of boards, so it yields only to evidence: to many new
    pictures, or to mistakes on them that chance does not explain.
    """

    def __init__(
        self,
        name: str,
        network: nn.Module,
        is_new_kind: list[bool],
        review: BaseReview,
        pictures: int,
    ) -> None:
        trust = 1 / pictures / (1 + review.surprises) ** 2
        unseen = review.misses_a_new_kind
        on_weights = trust * (_PULL_ON_WEIGHTS_FOR_AN_UNSEEN_KIND if unseen else _PULL_ON_WEIGHTS)
        self._on_answers = trust * _PULL_ON_ANSWERS[name]
        self._base = copy.deepcopy(network).eval().requires_grad_(False)
        # The kinds are the last of a network's answers.
        self._new_rows = [row - len(is_new_kind) for row, new in enumerate(is_new_kind) if new]
        self._pulls = []
        for layer, weights in self._base.named_parameters():
            pulls = torch.full_like(weights, on_weights)
            if _is_last_layer(layer):
                is_bias = layer.endswith("bias")
                pulls[self._new_rows] = (
                    0 if is_bias else min(trust * _PULL_ON_A_NEW_KIND, on_weights)
                )
            self._pulls.append(pulls)

    def to(self, device: torch.device) -> None:
        """Move to where the network trains."""
        self._base.to(device)
        self._pulls = [pulls.to(device) for pulls in self._pulls]

    def penalty(self, network: nn.Module, inputs: Tensor, answers: Tensor) -> Tensor:
        """Give what is added to the loss for having moved, when `inputs` gave `answers`."""
        changes = smooth_l1_loss(answers.float(), self._base(inputs).float(), reduction="none")
        changes[:, self._new_rows] = 0
        penalty = self._on_answers * changes.sum() / len(inputs)
        layers = zip(network.parameters(), self._base.parameters(), self._pulls, strict=True)
        for weights, first_weights, pulls in layers:
            penalty = penalty + (pulls * (weights - first_weights) ** 2).sum() / 2
        return penalty


def _is_last_layer(name: str) -> bool:
    return name.split(".")[-2] == "out"
