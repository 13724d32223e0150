"""A part is measured against the good parts of its own kind."""

import numpy as np
import pytest

from flawscope.parts.methods.allowances import Allowances
from flawscope.parts.methods.patch.maps import BORDER, read_maps

CALM, BUSY = (0.0, 1.0), (10.0, 4.0)


def reading(look, level, flaw=0.0):
    scores = np.full((12, 12), level, np.float32)
    scores[5:7, 5:7] += flaw
    read = read_maps({"memory": scores}, BORDER)
    read.novelty["shapes"], read.look = level, np.array([look, 1.0])
    return read


def test_a_flaw_on_a_calm_part_stands_out_from_a_busy_good_one():
    allowances = Allowances.fit([reading(*CALM), reading(*BUSY)] * 40)
    calm, busy, flawed = map(allowances, (reading(*CALM), reading(*BUSY), reading(*CALM, flaw=2)))
    assert busy.novelty["memory"] == pytest.approx(calm.novelty["memory"])
    assert flawed.novelty["memory"] > busy.novelty["memory"] + 1
    assert flawed.border.novelty["memory"] == pytest.approx(busy.border.novelty["memory"])
    assert flawed.maps["memory"].max() > busy.maps["memory"].max() + 0.5
    assert (calm.novelty["shapes"], busy.novelty["shapes"]) == (CALM[1], BUSY[1])


@pytest.mark.parametrize("repeats", [1, 25])
def test_a_held_out_part_does_not_excuse_itself(repeats):
    good = ([reading(*CALM)] * 60 + [reading(*BUSY)] * 30) * repeats
    is_its_own = np.array([one.look[0] == BUSY[0] for one in good])
    allowances = Allowances.fit(good)
    assert allowances(good[-1]).novelty["memory"] == pytest.approx(CALM[1])
    assert allowances(good[-1], unknown=is_its_own).novelty["memory"] == pytest.approx(BUSY[1])


def test_few_pictures_get_no_allowances():
    assert Allowances.fit([reading(*CALM), reading(*BUSY)] * 20) is None
