"""Fine-tuning that learns a few new pictures without losing what a network knew."""

import torch
from torch import Tensor, nn

from flawscope.boards.detectors.net.detector import NetDetector
from flawscope.core.errors import FlawscopeError

_PULL = 100.0
_PICTURES = 20


def inherit(networks: nn.Module, kinds: list[str], base: NetDetector) -> None:
    """Give `networks` the weights of `base`. The answers for new kinds start afresh."""
    state = {name: torch.from_numpy(value) for name, value in base.weights.items()}
    try:
        for name, fresh in networks.state_dict().items():
            if not _is_last_layer(name):
                continue
            known, state[name] = state[name], fresh.clone()
            first_kind = len(fresh) - len(kinds)
            state[name][:first_kind] = known[:first_kind]
            for row, kind in enumerate(base.kinds, first_kind):
                state[name][first_kind + kinds.index(kind)] = known[row]
        networks.load_state_dict(state)
    except (LookupError, RuntimeError) as error:
        raise FlawscopeError("the base model's weights do not fit; use `from_scratch`") from error


class Anchor:
    """Draws a network's weights back towards those that it had when the anchor was made."""

    def __init__(self, network: nn.Module, is_new_kind: list[bool], pictures: int) -> None:
        self._pull = _PULL * _PICTURES / pictures
        self._start = {name: p.detach().clone() for name, p in network.named_parameters()}
        self._held: dict[str, Tensor] = {}
        for name, start in self._start.items():
            held = torch.ones_like(start)
            if _is_last_layer(name):
                held[-len(is_new_kind) :][torch.tensor(is_new_kind)] = 0
            self._held[name] = held

    @torch.no_grad()
    def pull(self, network: nn.Module) -> None:
        """Add the pull to the gradients."""
        for name, weights in network.named_parameters():
            start, held = self._start[name].to(weights.device), self._held[name].to(weights.device)
            weights.grad += self._pull * held * (weights - start)


def _is_last_layer(name: str) -> bool:
    return name.split(".")[-2] == "out"
