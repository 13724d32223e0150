"""Training the `net` method, from scratch or from an earlier network."""

import hashlib
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from flawscope.boards.detectors.net import layout
from flawscope.boards.detectors.net.decode import decode
from flawscope.boards.detectors.net.detector import LEAST_PROPOSED, NetDetector, finder_maps
from flawscope.boards.training.examples import Example
from flawscope.boards.training.net.batches import Crops
from flawscope.boards.training.net.checker_batches import CloseUps
from flawscope.boards.training.net.export import in_8_bits
from flawscope.boards.training.net.inheritance import Anchor, inherit
from flawscope.boards.training.net.loop import Batches, Run, descend
from flawscope.boards.training.net.loss import checking_loss, detection_loss
from flawscope.boards.training.net.network import Checker, Finder, with_rounded_weights
from flawscope.boards.training.painting.paint import PAINTED_FORMS, painted_examples
from flawscope.boards.training.training_set import TrainingSet
from flawscope.core import boxes as box_ops
from flawscope.core.arrays import Array, Boxes
from flawscope.core.errors import FlawscopeError
from flawscope.core.onnx import Session
from flawscope.core.progress import Progress
from flawscope.core.results import is_knot
from flawscope.core.threads import parallel_map


class _Stage(NamedTuple):
    name: str
    title: str
    network: str
    share_of_time: float
    rate: float
    is_last: bool
    """A network's last stage has its weights rounded, as they will be in use."""


_FINDER = _Stage("finder", "Training the finder", "finder", 0.55, 3e-3, is_last=False)
_SETTLING = _Stage("settling", "Settling the finder", "finder", 0.2, 8e-4, is_last=True)
_CHECKER = _Stage("checker", "Training the checker", "checker", 0.2, 3e-3, is_last=False)
_BOXES = _Stage("boxes", "Settling the checker", "checker", 0.05, 8e-4, is_last=True)
_HARD, _MILD = 1.0, 0.5
"""The networks are small. They first learn to bear any camera, and then turn to real wood."""
_TUNING_RATE = 1e-3
"""The highest learning rate when there is a base."""
_STREAK_ELONGATION = 3
"""A defect that is more than so many times as long as it is wide is a streak."""


def train_networks(
    data: TrainingSet,
    *,
    base: NetDetector | None,
    minutes: float,
    checkpoints: Path | None,
    progress: Progress,
) -> tuple[NetDetector, dict[str, int]]:
    """Give the detector, and how many steps each stage took.

    A `base` that has reviewed `data` is fine-tuned. Any other only gives the first weights.
    """
    forms = np.array([_form(kind, data, base) for kind in data.kinds])
    torch.manual_seed(0)
    networks = nn.ModuleDict({"finder": Finder(forms), "checker": Checker(len(forms))})
    fingerprint, anchors, review = data.fingerprint, {}, data.base_review
    if base:
        inherit(networks, data.kinds, base, review.look_alikes if review else {})
        fingerprint += hashlib.sha256(base.graphs["finder"]).hexdigest()
    if base and review:
        is_new = [kind not in base.kinds for kind in data.kinds]
        for name, network in networks.items():
            anchors[name] = Anchor(name, network, is_new, review, len(data.examples))
    examples = data.examples + painted_examples(data.examples, data.kinds)
    steps = {}

    def teach(stage: _Stage, batches: Batches, loss: Callable[..., Tensor]) -> None:
        run = Run(
            seconds=60 * minutes * stage.share_of_time,
            rate=min(stage.rate, _TUNING_RATE) if anchors else stage.rate,
            anchor=anchors.get(stage.network),
            checkpoint=checkpoints / f"{stage.name}.pt" if checkpoints else None,
            fingerprint=fingerprint,
        )
        report = partial(progress, stage.title)
        network = networks[stage.network]
        with with_rounded_weights(network) if stage.is_last else nullcontext():
            steps[stage.name] = descend(network, batches, loss, run, report)

    finder_loss = partial(detection_loss, forms=torch.from_numpy(forms))
    teach(_FINDER, Crops(examples, forms, seed=0, hardship=_HARD).batch, finder_loss)
    crops = Crops(examples, forms, seed=1, hardship=_MILD)
    teach(_SETTLING, crops.batch, finder_loss)
    finder = in_8_bits(networks["finder"], crops.batch, minutes=minutes)
    proposals = list(parallel_map(partial(_proposals, Session(finder), forms), examples))

    close_ups = CloseUps(examples, proposals, forms, own=False, hardship=_HARD)
    if not close_ups:
        raise FlawscopeError(
            "every labelled defect is under 1 mm wide or over 200 mm long; check `mm_per_px`"
        )
    teach(_CHECKER, close_ups.batch, partial(checking_loss, overlap=False))
    if own_boxes := CloseUps(examples, proposals, forms, own=True, hardship=_MILD):
        close_ups = own_boxes
        teach(_BOXES, close_ups.batch, partial(checking_loss, overlap=True))
    checker = in_8_bits(networks["checker"], close_ups.batch, minutes=minutes)
    graphs = {"finder": finder, "checker": checker}
    weights = {name: value.numpy() for name, value in networks.state_dict().items()}
    return NetDetector(data.kinds, forms, graphs, weights), steps


def remove_checkpoints(folder: Path) -> None:
    """Delete those that training wrote, and the folder unless it holds anything else."""
    with suppress(OSError):
        for stage in (_FINDER, _SETTLING, _CHECKER, _BOXES):
            (folder / f"{stage.name}.pt").unlink(missing_ok=True)
        folder.rmdir()


def _proposals(finder: Session, forms: Array, example: Example) -> Boxes:
    face = example.face()
    found = decode(finder_maps(finder, face), forms, LEAST_PROPOSED)
    boxes = found.boxes[forms[found.kinds] != layout.AREA]
    return face.boxes_in_picture(boxes)


def _form(kind: str, data: TrainingSet, base: NetDetector | None) -> int:
    """Whether a kind is a spot, a streak or an area. What a base model knows stays as it is."""
    if base and kind in base.kinds:
        return int(base.forms[base.kinds.index(kind)])
    if kind in PAINTED_FORMS:
        return PAINTED_FORMS[kind]
    number = data.kinds.index(kind)
    boxes = [example.working_boxes[example.kinds == number] for example in data.examples]
    sides = box_ops.sides(np.concatenate(boxes))
    is_thin = sides.max(axis=1) > _STREAK_ELONGATION * sides.min(axis=1)
    return layout.STREAK if not is_knot(kind) and 2 * is_thin.sum() > len(is_thin) else layout.SPOT
