"""Small generated belts, at one millimetre a pixel."""

from functools import cache

import numpy as np
import pytest

from flawscope.demo.belt import Belt, belt_frames, varying_speeds
from flawscope.demo.boards import Flaw, generate_board

SIZE = (288, 160)
KNOTS_MM = {150: [50], 600: [70, 260, 500]}
"""How far from its leading end the board of each length has its knots."""


@cache
def plank(length_mm, width_mm=100):
    knots = [Flaw("dead_knot", along, 0.4 * width_mm, 18, 20) for along in KNOTS_MM[length_mm]]
    board = generate_board(
        knots,
        length_mm=length_mm,
        width_mm=width_mm,
        mm_per_px=(1, 1),
        margin_mm=(0, 0),
        seed=length_mm + width_mm,
    )
    return board.pixels


def frames(lengths=(600, 150), speeds=None, **belt):
    size = SIZE[::-1] if belt.get("direction") in ("up", "down") else SIZE
    boards = [plank(one) if isinstance(one, int) else one for one in lengths]
    return belt_frames(
        boards, speeds or varying_speeds(24), Belt(**{"size": size, "gap": 80} | belt)
    )


def assert_is_plank(result, length_mm):
    assert result.outcome in ("graded", "found"), result.messages
    assert result.board.length_mm == pytest.approx(length_mm, rel=0.02)
    assert sorted(defect.along_mm for defect in result.defects) == pytest.approx(
        KNOTS_MM[length_mm], abs=3 + 0.01 * length_mm
    )


def speckled(level, noise):
    return np.random.default_rng(0).normal(level, noise, (*SIZE[::-1], 3)).clip(0).astype(np.uint8)


def rollers():
    shine = 25 + 170 * np.sin(np.arange(SIZE[0]) / 14).clip(0) ** 0.7
    return np.broadcast_to(shine[:, None], (*SIZE[::-1], 3)).astype(np.uint8)
