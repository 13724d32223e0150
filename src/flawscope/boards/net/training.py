"""Training the `net` method, from scratch or from an earlier network."""

import hashlib
from functools import partial
from pathlib import Path

import numpy as np
import torch

from flawscope.boards.net import layout
from flawscope.boards.net.augment import Crops
from flawscope.boards.net.detector import NetDetector
from flawscope.boards.net.export import export
from flawscope.boards.net.loop import Run, descend
from flawscope.boards.net.loss import detection_loss
from flawscope.boards.net.network import Network
from flawscope.boards.training_set import TrainingSet
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array
from flawscope.core.errors import FlawscopeError
from flawscope.core.progress import Progress
from flawscope.core.results import is_knot

_SCRATCH_RATE, _TUNING_RATE = 4e-3, 1e-3
_STREAK_ELONGATION = 3


def train_network(
    data: TrainingSet,
    *,
    base: NetDetector | None,
    minutes: float,
    checkpoint: Path | None,
    progress: Progress,
) -> tuple[NetDetector, int]:
    """The detector, and how many steps it took."""
    is_streak = _streak_kinds(data)
    torch.manual_seed(0)
    network = Network(len(data.kinds))
    fingerprint = data.fingerprint
    if base:
        _inherit(network, data.kinds, base)
        fingerprint += hashlib.sha256(base.graph).hexdigest()
    steps = descend(
        network,
        Crops(data.examples, is_streak, seed=0).batch,
        partial(detection_loss, is_streak=torch.from_numpy(is_streak)),
        Run(60 * minutes, _TUNING_RATE if base else _SCRATCH_RATE, checkpoint, fingerprint),
        partial(progress, "Training"),
    )
    weights = {name: value.numpy() for name, value in network.state_dict().items()}
    return NetDetector(data.kinds, is_streak, export(network), weights), steps


def _streak_kinds(data: TrainingSet) -> Array:
    """Kinds that are mostly long and thin."""
    sides = np.concatenate([geometry.sides(e.boxes) * e.to_working for e in data.examples])
    kinds = np.concatenate([example.kinds for example in data.examples])
    thin = sides.max(axis=1) > _STREAK_ELONGATION * sides.min(axis=1)
    mostly = [2 * thin[kinds == k].sum() > (kinds == k).sum() for k in range(len(data.kinds))]
    return np.array(mostly) & ~np.array([is_knot(kind) for kind in data.kinds])


def _inherit(network: Network, kinds: list[str], base: NetDetector) -> None:
    """Start from `base`, keeping what it knows of the kinds that both have."""
    state = {name: torch.from_numpy(value) for name, value in base.weights.items()}
    try:
        for name in ("out.weight", "out.bias"):
            known, state[name] = state[name], network.state_dict()[name].clone()
            state[name][: layout.KINDS] = known[: layout.KINDS]
            for row, kind in enumerate(kinds, layout.KINDS):
                if kind in base.kinds:
                    state[name][row] = known[layout.KINDS + base.kinds.index(kind)]
        network.load_state_dict(state)
    except (KeyError, RuntimeError) as error:
        raise FlawscopeError("the base model's weights do not fit; use --from-scratch") from error
