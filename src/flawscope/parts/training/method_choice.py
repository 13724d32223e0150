"""Which methods a `method` name means, and how much `auto` trusts each."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.curves import auroc
from flawscope.core.errors import FlawscopeError
from flawscope.core.onnx import Session
from flawscope.features.patches.backbone import build_backbone
from flawscope.features.threshold_stack.descriptors import Family
from flawscope.parts.deciding.blend import Blend
from flawscope.parts.methods.method import Method, Reading
from flawscope.parts.methods.patch import PatchMethod, zoom_for
from flawscope.parts.methods.sfd_paper import PaperMethod
from flawscope.parts.methods.threshold_stack import ThresholdStackMethod, descriptor_for
from flawscope.parts.training.training_set import TrainingSet

METHODS = ("auto", "patch", "sfd", "sfd-paper", "sgf", "spec")

_FAMILIES: dict[str, Family] = {"auto": "sfd", "sfd": "sfd", "sgf": "sgf", "spec": "spec"}
_SHAPE_SIGNALS = ("shapes", "shapes_class")
_ENOUGH_DEFECTIVE = 10
_USELESS_AUROC = 0.7


def backbone_for(names: Sequence[str], folder: str | os.PathLike[str] | None) -> Session | None:
    """Check the names, and get the backbone if one of them needs it."""
    if unknown := set(names) - set(METHODS):
        raise FlawscopeError(f"`method` must be one of {', '.join(METHODS)}; not {min(unknown)}")
    return Session(build_backbone(folder), spread=True) if {"auto", "patch"} & set(names) else None


def methods_for(
    name: str, parts: TrainingSet, backbone: Session | None, zoom: float | None = None
) -> list[Method]:
    """The methods, with their working sizes chosen from the pictures."""
    methods: list[Method] = []
    if backbone and name in ("auto", "patch"):
        methods.append(PatchMethod(backbone, zoom or zoom_for(parts.usual_size)))
    if name == "sfd-paper":
        methods.append(paper_method("sfd", 256, parts))
    elif name != "patch":
        textures = not parts.labels.has_good
        descriptor = descriptor_for(
            _FAMILIES[name], parts.usual_size, colour=parts.colour, textures=textures
        )
        methods.append(ThresholdStackMethod(descriptor))
    return methods


def paper_method(family: Family, levels: int, parts: TrainingSet) -> Method:
    """The paper's classifier on one family of features, at one size."""
    descriptor = descriptor_for(family, parts.usual_size, colour=parts.colour)
    return PaperMethod(replace(descriptor, levels=levels, halves=False))


def weigh(
    methods: Sequence[Method], size: Array, good: Sequence[Reading], bad: Sequence[Reading]
) -> tuple[dict[str, float], str | None]:
    """Each signal's weight, from held-out readings; and for `auto`, the reason."""
    weights = {name: weight for method in methods for name, weight in method.weights.items()}
    if len(methods) == 1:
        return weights, None
    side = math.sqrt(size.prod())
    share, why = (
        (1.0, "in pictures this small a flaw changes the whole")
        if side <= 128
        else (0.5, "a flaw may be small or may change the whole picture")
        if side <= 1024
        else (0.25, "in pictures this large most flaws are too small for sfd")
    )
    if len(bad) >= _ENOUGH_DEFECTIVE:
        alone = Blend.fit(good, dict.fromkeys(_SHAPE_SIGNALS, 1.0))
        power = auroc(*(np.array([alone.score(r) for r in side]) for side in (good, bad)))
        found = f"sfd alone has a held-out AUROC of {power:.2f}"
        share, why = (0.0, found) if power < _USELESS_AUROC else (share, f"{why}, and {found}")
    weights |= dict.fromkeys(_SHAPE_SIGNALS, share)
    return (
        weights,
        f"patch, with sfd at weight {share:g}: {why}" if share else f"patch alone: {why}",
    )
