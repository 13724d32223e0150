"""A few good pictures in the wrong light do not set the limits of light."""

import numpy as np
import pytest
from helpers import save, write_welds
from part_scenes import Part, part_scene

from flawscope import parts
from flawscope.core.progress import silent
from flawscope.demo.parts import generate_weld
from flawscope.io.parts_data import read_parts
from flawscope.parts.recipe import PartRecipe
from flawscope.parts.training.training_set import prepare

SIZE = (96, 64)


def weld(seed, gain):
    return (generate_weld(seed, size=SIZE)[0] * float(gain)).clip(0, 255).astype(np.uint8)


def prepared(data, *, align=False):
    return prepare(read_parts(data, "train"), PartRecipe(method="sfd", align=align), silent)


def test_one_dark_frame_does_not_turn_off_the_check_for_darkness(tmp_path):
    save(weld(99, 0.05), write_welds(tmp_path, 12, size=SIZE) / "good" / "dark.png")
    model = parts.train(tmp_path, method="sfd", align=False)
    assert "too dark" in model.inspect(weld(100, 0.4)).why_not_judged
    assert any("dark.png is lit unlike" in note for note in model.summary.notes)
    assert model.summary.pictures == {"good": 12}


def test_one_glaring_frame_leaves_the_limits_as_they_were(tmp_path):
    before = prepared(write_welds(tmp_path, 12, size=SIZE)).preparation.limits
    save(weld(99, 3), tmp_path / "good" / "glare.png")
    assert prepared(tmp_path).preparation.limits.exposure == before.exposure


def test_one_frame_of_another_colour_leaves_the_limits_as_they_were(tmp_path):
    for seed in range(12):
        save(part_scene(Part("plate"), seed=seed, side=96), tmp_path / "good" / f"{seed}.png")
    save(part_scene(Part("plate"), side=96, light=(1.2, 1, 0.7)), tmp_path / "good" / "red.png")
    least, most = prepared(tmp_path, align=True).preparation.limits.casts
    assert least[1] > 0.8 and most[0] < 1.2


@pytest.mark.parametrize(
    "gains", [[1] * 10 + [0.4] * 2, [1] * 11 + [0.7]], ids=["a second light", "a little dimmer"]
)
def test_light_that_the_line_really_has_is_learned(tmp_path, gains):
    for seed, gain in enumerate(gains):
        save(weld(seed, gain), tmp_path / "good" / f"{seed}.png")
    learned = prepared(tmp_path)
    assert len(learned.samples) == len(gains)
    assert learned.preparation.limits.exposure.trouble(weld(100, gains[-1])) is None
