"""Excusing flaws that are too small to matter."""

from collections.abc import Sequence

import cv2
import numpy as np

from flawscope.core.arrays import Pixels, Scale
from flawscope.parts.deciding.flaws import Flaw
from flawscope.parts.deciding.regions import size_mm
from flawscope.parts.preparation.views import View

_HALO_PX = 2
"""A speck's blurred rim reaches this far beyond its outline."""


def excusing(shorter_than_mm: float) -> str:
    """Say, for a result, that it was judged without its specks."""
    return f"Specks under {shorter_than_mm:g} mm were excused."


def without_specks(
    view: View, flaws: Sequence[Flaw], mm_per_px: Scale, shorter_than_mm: float
) -> Pixels | None:
    """Give the view with its specks painted over, to be judged again; None if it has none."""
    specks = [
        flaw.outline
        for flaw in flaws
        if flaw.is_traced and size_mm(flaw, view.to_picture, mm_per_px).length_mm < shorter_than_mm
    ]
    if not specks:
        return None
    mask = np.zeros(view.pixels.shape[:2], np.uint8)
    for outline in specks:
        corners = [outline.astype(np.int32)]
        cv2.polylines(cv2.fillPoly(mask, corners, 1), corners, True, 1, 2 * _HALO_PX + 1)
    return cv2.inpaint(view.pixels, mask, _HALO_PX + 1, cv2.INPAINT_TELEA)
