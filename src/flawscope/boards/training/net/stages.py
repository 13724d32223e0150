"""Training the `net` method, from scratch or from an earlier network."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from flawscope.boards.detectors.net.decode import decode
from flawscope.boards.detectors.net.detector import LEAST_PROPOSED, NetDetector, finder_maps
from flawscope.boards.training.examples import Example
from flawscope.boards.training.net.batches import CloseUps, Crops
from flawscope.boards.training.net.export import export
from flawscope.boards.training.net.loop import Run, descend
from flawscope.boards.training.net.loss import checking_loss, detection_loss
from flawscope.boards.training.net.network import Checker, Finder
from flawscope.boards.training.training_set import TrainingSet
from flawscope.core import boxes as geometry
from flawscope.core.arrays import Array, Boxes
from flawscope.core.errors import FlawscopeError
from flawscope.core.graph import quantise
from flawscope.core.onnx import Session
from flawscope.core.progress import Progress
from flawscope.core.results import is_knot
from flawscope.core.threads import parallel_map

_TUNING_RATE = 1e-3
_STREAK_ELONGATION = 3
_STAGES = {
    "finder": ("finder", 0.75, 4e-3),
    "checker": ("checker", 0.2375, 4e-3),
    "boxes": ("checker", 0.0125, 8e-4),
}
"""Which network each trains, its share of the time, and its learning rate."""


def train_networks(
    data: TrainingSet,
    *,
    base: NetDetector | None,
    minutes: float,
    checkpoints: Path | None,
    progress: Progress,
) -> tuple[NetDetector, dict[str, int]]:
    """The detector, and how many steps each network took."""
    is_streak = _streak_kinds(data)
    fingerprint = data.fingerprint + (
        hashlib.sha256(base.graphs["finder"]).hexdigest() if base else ""
    )
    torch.manual_seed(0)
    networks = nn.ModuleDict(
        {"finder": Finder(len(data.kinds)), "checker": Checker(len(data.kinds))}
    )
    if base:
        _inherit(networks, data.kinds, base)
    graphs, steps = {}, {}

    def teach(
        stage: str, batch: Callable[[int], Sequence[Array]], loss: Callable[..., Tensor]
    ) -> None:
        name, share, rate = _STAGES[stage]
        file = checkpoints / f"{stage}.pt" if checkpoints else None
        run = Run(
            60 * minutes * share, min(rate, _TUNING_RATE) if base else rate, file, fingerprint
        )
        steps[stage] = descend(
            networks[name], batch, loss, run, partial(progress, f"Training the {stage}")
        )
        samples = (np.clip(128 * batch(i)[0] + 128.5, 0, 255).astype(np.uint8) for i in range(4))
        graphs[name] = quantise(export(networks[name]), samples, exact_output=True)

    crops = Crops(data.examples, is_streak, seed=0)
    teach("finder", crops.batch, partial(detection_loss, is_streak=torch.from_numpy(is_streak)))
    propose = partial(_proposals, Session(graphs["finder"]), is_streak)
    proposals = list(parallel_map(propose, data.examples))
    for stage, own in (("checker", False), ("boxes", True)):
        if close_ups := CloseUps(data.examples, proposals, own=own):
            teach(stage, close_ups.batch, partial(checking_loss, overlap=own))
    if "checker" not in graphs:
        raise FlawscopeError(
            "every labelled defect is under 1 mm wide or over 200 mm long; check `mm_per_px`"
        )
    weights = {name: value.numpy() for name, value in networks.state_dict().items()}
    return NetDetector(data.kinds, is_streak, graphs, weights), steps


def remove_checkpoints(folder: Path) -> None:
    """Those that training wrote, and the folder unless it holds anything else."""
    with suppress(OSError):
        for stage in _STAGES:
            (folder / f"{stage}.pt").unlink(missing_ok=True)
        folder.rmdir()


def _proposals(finder: Session, is_streak: Array, example: Example) -> Boxes:
    face = example.face()
    found = decode(finder_maps(finder, face), is_streak, LEAST_PROPOSED)
    return face.boxes_in_picture(found.boxes)


def _streak_kinds(data: TrainingSet) -> Array:
    """Kinds that are mostly long and thin."""
    sides = np.concatenate([geometry.sides(e.working_boxes) for e in data.examples])
    kinds = np.concatenate([example.kinds for example in data.examples])
    thin = sides.max(axis=1) > _STREAK_ELONGATION * sides.min(axis=1)
    mostly = [2 * thin[kinds == k].sum() > (kinds == k).sum() for k in range(len(data.kinds))]
    return np.array(mostly) & ~np.array([is_knot(kind) for kind in data.kinds])


def _inherit(networks: nn.Module, kinds: list[str], base: NetDetector) -> None:
    """Start from `base`, keeping what it knows of the kinds that both have."""
    state = {name: torch.from_numpy(value) for name, value in base.weights.items()}
    try:
        for name, fresh in networks.state_dict().items():
            if ".out." not in name:
                continue
            known, state[name] = state[name], fresh.clone()
            first = len(fresh) - len(kinds)
            state[name][:first] = known[:first]
            for row, kind in enumerate(kinds, first):
                if kind in base.kinds:
                    state[name][row] = known[first + base.kinds.index(kind)]
        networks.load_state_dict(state)
    except (LookupError, RuntimeError) as error:
        raise FlawscopeError("the base model's weights do not fit; use `from_scratch`") from error
