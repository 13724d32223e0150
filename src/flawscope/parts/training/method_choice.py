"""Which methods a `method` name means, and how much `auto` trusts each."""

import math
import os
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flawscope.core.arrays import Array
from flawscope.core.curves import auroc
from flawscope.core.errors import FlawscopeError
from flawscope.core.onnx import Session
from flawscope.features.patches.backbone import build_backbone
from flawscope.features.patches.transformer import build_transformer
from flawscope.features.threshold_stack.descriptors import Family
from flawscope.parts.deciding.blend import Blend
from flawscope.parts.methods.method import Method, Reading
from flawscope.parts.methods.patch.method import PatchMethod, zoom_for
from flawscope.parts.methods.sfd_paper import PaperMethod
from flawscope.parts.methods.thorough import TransformerMethod
from flawscope.parts.methods.threshold_stack import ThresholdStackMethod, descriptor_for
from flawscope.parts.training.training_set import TrainingSet

METHODS = ("auto", "thorough", "patch", "sfd", "sfd-paper", "sgf", "spec")

WITHOUT_SFD = "no sfd: in pictures this large it helps only with defective parts to learn from"

_WITH_PATCHES = ("auto", "thorough", "patch")
_OTHER_FAMILIES: dict[str, Family] = {"sgf": "sgf", "spec": "spec"}
_SHAPE_SIGNALS = ("shapes", "shapes_class")
_PAPER_LEVELS = 256

# How much `auto` trusts sfd. A side is that of a square of the picture's area.
_SMALL_SIDE_PX = 128
_LARGE_SIDE_PX = 1024
_MIN_DEFECTIVE_TO_TEST_SFD = 10  # pictures
_MIN_SFD_AUROC = 0.7


class Networks(NamedTuple):
    """The pretrained networks; None for one that no method needs."""

    backbone: Session | None
    transformer: Session | None


def networks_for(names: Sequence[str], folder: str | os.PathLike[str] | None) -> Networks:
    """Check the names, and get the networks that those methods need."""
    if unknown := set(names) - set(METHODS):
        raise FlawscopeError(f"`method` must be one of {', '.join(METHODS)}; not {min(unknown)}")
    needs_backbone = any(name in _WITH_PATCHES for name in names)
    return Networks(
        Session(build_backbone(folder), spread=True) if needs_backbone else None,
        Session(build_transformer(folder), spread=True) if "thorough" in names else None,
    )


def methods_for(
    name: str, parts: TrainingSet, networks: Networks, zoom: float | None = None
) -> list[Method]:
    """Make the methods that `name` stands for, with working sizes chosen from the pictures."""
    methods: list[Method] = []
    zoom = zoom or zoom_for(parts.usual_size)
    if networks.backbone and name in _WITH_PATCHES:
        methods.append(PatchMethod(networks.backbone, zoom))
    if networks.transformer and name == "thorough":
        methods.append(TransformerMethod(networks.transformer, zoom))
    if name == "sfd-paper":
        methods.append(paper_method("sfd", _PAPER_LEVELS, parts))
    elif name not in _WITH_PATCHES or (name != "patch" and _sfd_adds_to_patches(parts)):
        textures = not parts.labels.has_good
        descriptor = descriptor_for(
            _OTHER_FAMILIES.get(name, "sfd"),
            parts.usual_size,
            colour=parts.colour,
            textures=textures,
        )
        methods.append(ThresholdStackMethod(descriptor))
    return methods


def _sfd_adds_to_patches(parts: TrainingSet) -> bool:
    """From good pictures alone it adds nothing in large ones, and takes a fifth of the time."""
    return parts.labels.supervised or math.sqrt(parts.usual_size.prod()) <= _SMALL_SIDE_PX


def paper_method(family: Family, levels: int, parts: TrainingSet) -> Method:
    """Make the paper's classifier for one family of features, at one size and in grey."""
    descriptor = descriptor_for(family, parts.usual_size, colour=False)
    return PaperMethod(replace(descriptor, levels=levels, halves=False))


def choose_weights(
    methods: Sequence[Method],
    size: Array,
    good: Sequence[Reading],
    bad: Sequence[Reading],
    *,
    bad_pictures: int,
) -> tuple[dict[str, float], str | None]:
    """Choose each signal's weight from held-out readings. For `auto`, give the reason too."""
    weights = {name: weight for method in methods for name, weight in method.weights.items()}
    if len(methods) == 1 or weights.keys().isdisjoint(_SHAPE_SIGNALS):
        return weights, None
    sfd_weight, reason = _sfd_weight_by_size(size)
    if bad_pictures >= _MIN_DEFECTIVE_TO_TEST_SFD:
        sfd_auroc = _auroc_of_sfd_alone(good, bad)
        finding = f"sfd alone has a held-out AUROC of {sfd_auroc:.2f}"
        if sfd_auroc < _MIN_SFD_AUROC:
            return weights | dict.fromkeys(_SHAPE_SIGNALS, 0.0), f"patch alone: {finding}"
        reason = f"{reason}, and {finding}"
    weights |= dict.fromkeys(_SHAPE_SIGNALS, sfd_weight)
    return weights, f"patch, with sfd at weight {sfd_weight:g}: {reason}"


def _sfd_weight_by_size(size: Array) -> tuple[float, str]:
    side = math.sqrt(size.prod())
    if side <= _SMALL_SIDE_PX:
        return 1.0, "in pictures this small a flaw changes the whole"
    if side <= _LARGE_SIDE_PX:
        return 0.5, "a flaw may be small or may change the whole picture"
    return 0.25, "in pictures this large most flaws are too small for sfd"


def _auroc_of_sfd_alone(good: Sequence[Reading], bad: Sequence[Reading]) -> float:
    blend = Blend.fit(good, dict.fromkeys(_SHAPE_SIGNALS, 1.0))
    good_scores = np.array([blend.score(reading) for reading in good])
    bad_scores = np.array([blend.score(reading) for reading in bad])
    return auroc(good_scores, bad_scores)
