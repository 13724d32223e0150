"""Finding one part on a background, and cutting it out in the same pose."""

from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from part_scenes import (
    DARK_BELT,
    FLAWS,
    KINDS,
    SYMMETRY_DEGREES,
    Part,
    any_light,
    anywhere,
    part_scene,
)

from flawscope.core.errors import FlawscopeError
from flawscope.demo.parts import generate_weld
from flawscope.io.modelfile import ModelFile
from flawscope.parts.preparation.pose import Aligner, Pose
from flawscope.parts.preparation.pose.aligner import CUT_OFF, NO_PART, SEVERAL_PARTS
from flawscope.parts.preparation.pose.rigid import apply, chain

SIDE = 256
RIGS = {
    "plain": {},
    "dark": {"background": DARK_BELT, "vignetting": 0.3, "grey": True},
    "rough": {"shadow": 0.3, "vignetting": 0.3, "texture": 5},
}


def still_pictures(part, count=5, **rig):
    return [part_scene(part, seed=seed, **rig) for seed in range(count)]


@cache
def still_aligner(kind="bracket", rig="plain"):
    return Aligner.fit(still_pictures(Part(kind, 20), **RIGS[rig]))


def degrees(matrix):
    return np.degrees(np.arctan2(matrix[1, 0], matrix[0, 0]))


def in_window(aligner, part, **rig):
    """Give the map from the part's own frame to the window."""
    pose = aligner.find(part_scene(part, **rig))
    assert isinstance(pose, Pose), pose
    return chain(part.to_picture(SIDE), pose.from_picture)


def jostled(pixels, rng):
    matrix = cv2.getRotationMatrix2D((SIDE / 2, SIDE / 2), rng.uniform(-4, 4), 1)
    matrix[:, 2] += rng.choice([-0.03, 0.03], 2) * SIDE
    border = int(rng.choice([cv2.BORDER_REFLECT, cv2.BORDER_REPLICATE]))
    return cv2.warpAffine(pixels, matrix, (SIDE, SIDE), borderMode=border)


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind != "washer"])
def test_any_angle_place_and_light_gives_the_same_window(kind, rig):
    aligner, rng = still_aligner(kind, rig), np.random.default_rng(0)
    usual = in_window(aligner, Part(kind, 20), **RIGS[rig])
    symmetry = SYMMETRY_DEGREES.get(kind, 360)
    for seed in range(10, 14):
        found = in_window(
            aligner, anywhere(rng, kind), seed=seed, light=any_light(rng), **RIGS[rig]
        )
        turn = (degrees(found) - degrees(usual) + symmetry / 2) % symmetry - symmetry / 2
        assert abs(turn) < 1.5
        assert np.hypot(*(found - usual)[:, 2]) < (2.5 if rig == "rough" else 0.5)


def test_a_round_part_is_centred_and_not_turned():
    aligner, rng = still_aligner("washer"), np.random.default_rng(0)
    for seed in range(10, 16):
        part = anywhere(rng, "washer")
        found = in_window(aligner, part, seed=seed)
        assert degrees(found) % 360 == pytest.approx(part.angle)
        assert found[:, 2] == pytest.approx(np.divide(aligner.size, 2), abs=2)


def test_a_few_wrong_pictures_and_other_sizes_do_not_derail_training():
    rng = np.random.default_rng(0)
    wrong = [part_scene(Part("nut")), part_scene()]
    good = [part_scene(anywhere(rng, "screw"), seed=seed)[seed:] for seed in range(18)]
    aligner = Aligner.fit(iter(wrong + good))
    assert aligner.size == pytest.approx(still_aligner("screw").size, abs=6)
    turns = [in_window(aligner, anywhere(rng, "screw"))[:, :2] for _ in range(4)]
    assert np.ptp(turns, axis=0).max() < 1


def test_the_window_is_tight_and_holds_the_whole_part():
    aligner = still_aligner("screw", "rough")
    to_window = in_window(aligner, Part("screw", 77), **RIGS["rough"])
    ends = apply(to_window, np.array([[-0.96, -0.27], [-0.96, 0.27], [1, 0]]))
    assert (ends > 2).all() and (ends < np.subtract(aligner.size, 2)).all()
    assert np.prod(aligner.size) < 0.13 * SIDE**2


def test_the_window_holds_a_half_that_is_nearly_the_backgrounds_level():
    aligner = Aligner.fit(still_pictures(Part("capsule"), background=(145, 126, 100)))
    assert aligner.size[0] > SIDE / 2


@pytest.mark.parametrize("kind", ["screw", "bracket", "gear"])
def test_a_damaged_part_gets_a_rigid_pose(kind):
    aligner, rng = still_aligner(kind), np.random.default_rng(0)
    parts = [anywhere(rng, kind, flaw=flaw) for flaw in FLAWS]
    parts += [Part(kind, length=0.35), Part(kind, length=0.65), Part(kind, flipped=True)]
    parts += [Part(kind, colour=(165, 165, 160))]
    for part in parts:
        turn = aligner.find(part_scene(part)).from_picture[:, :2]
        assert turn @ turn.T == pytest.approx(np.eye(2))
        assert np.linalg.det(turn) == pytest.approx(1)


@pytest.mark.parametrize("rig", RIGS)
@pytest.mark.parametrize(
    ("places", "trouble"),
    [
        ([], NO_PART),
        ([(0.15, 0.5)], CUT_OFF),
        ([(0.5, 1.0)], CUT_OFF),
        ([(0.3, 0.2), (0.7, 0.8)], SEVERAL_PARTS),
        ([(0.5, 0.39), (0.5, 0.61)], SEVERAL_PARTS),
    ],
)
def test_each_trouble_is_named(places, trouble, rig):
    pixels = part_scene(*(Part(place=place) for place in places), **RIGS[rig])
    assert still_aligner("bracket", rig).find(pixels) == trouble


def test_dirt_a_shadow_or_a_blank_is_no_part():
    shadow = cv2.GaussianBlur(part_scene(Part("tablet", colour=(130, 130, 125))), (0, 0), 15)
    dirt = part_scene(Part("nut", length=0.06))
    for pixels in (shadow, dirt, np.zeros((SIDE, SIDE), np.uint8), np.ones((1, 1, 3), np.uint8)):
        assert still_aligner().find(pixels) == NO_PART


@pytest.mark.parametrize(
    "part", [Part("washer", length=0.94), Part("screw", 90, (0.5, 0.65), length=1)]
)
def test_a_part_that_was_at_the_frame_in_training_is_not_cut_off_when_jostled(part):
    aligner, rng = Aligner.fit(still_pictures(part)), np.random.default_rng(0)
    pixels = part_scene(part, seed=9)
    assert aligner.aligns
    assert all(isinstance(aligner.find(jostled(pixels, rng)), Pose) for _ in range(12))
    assert aligner.find(part_scene(replace(part, place=(0.5, 0.9)))) == CUT_OFF


def test_textures_and_parts_that_fill_the_frame_have_no_aligner():
    assert Aligner.fit([]) is None
    assert Aligner.fit(generate_weld(seed)[0] for seed in range(10)) is None
    assert Aligner.fit(part_scene(seed=seed, texture=25) for seed in range(5)) is None
    assert Aligner.fit(still_pictures(Part("plate", length=1.35))) is None


@cache
def presence_checker():
    return Aligner.fit(part_scene(Part("washer", length=size)) for size in np.linspace(0.6, 0.9, 6))


def test_a_part_of_unsteady_outline_is_only_checked_for_presence():
    aligner, pixels = presence_checker(), part_scene(Part("washer", length=0.8))
    pose = aligner.find(pixels)
    assert not aligner.aligns and aligner.size == (SIDE, SIDE)
    assert (pose.from_picture == np.eye(2, 3)).all()
    assert (aligner.cut_out(pixels, pose) == pixels).all()
    assert aligner.find(part_scene()) == NO_PART


def test_the_background_follows_the_light():
    light = np.array([0.8, 0.9, 1.1])
    pose = still_aligner().find(part_scene(Part(), background=(150, 160, 170), light=light))
    assert pose.background == pytest.approx(light * (150, 160, 170), rel=0.01)


def test_a_point_is_cut_out_where_the_pose_says():
    aligner = still_aligner("plate")
    pose = aligner.find(part_scene(Part("plate", 33)))
    y, x = np.indices((SIDE, SIDE)) + 0.5
    spot = (250 * np.exp(-((x - 135) ** 2 + (y - 120) ** 2) / 100)).astype(np.uint8)
    window = aligner.cut_out(spot, pose)
    moments = cv2.moments(window)
    found = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert window.shape[::-1] == aligner.size
    assert found == pytest.approx(apply(pose.from_picture, np.array([135, 120])), abs=0.05)


@pytest.mark.parametrize("grey", [False, True])
def test_what_is_beyond_the_frame_looks_like_background(grey):
    aligner = still_aligner("screw")
    pictures = [part_scene(Part("screw", 0, (x, 0.5)), grey=grey) for x in (0.5, 0.245)]
    inside, at_frame = (aligner.cut_out(p, aligner.find(p)).astype(int) for p in pictures)
    assert np.abs(inside - at_frame)[:, [0, 1, 2, -3, -2, -1]].max() < 20


def stored(aligner):
    file = ModelFile()
    aligner.store(file)
    return file


@pytest.mark.parametrize("make", [still_aligner, presence_checker])
def test_a_stored_aligner_gives_the_same_pose(make, tmp_path):
    stored(make()).save(tmp_path / "model.flaw")
    restored = Aligner.restore(ModelFile.read(tmp_path / "model.flaw"))
    pixels = part_scene(Part(angle=200, length=0.8))
    assert (restored.size, restored.aligns) == (make().size, make().aligns)
    assert (restored.find(pixels).from_picture == make().find(pixels).from_picture).all()


def test_a_model_without_an_aligner_gives_none_and_a_damaged_one_is_refused():
    assert Aligner.restore(ModelFile()) is None
    for name, array in stored(still_aligner()).arrays.items():
        missing, misshapen, huge = (stored(still_aligner()) for _ in range(3))
        del missing.arrays[name]
        misshapen.arrays[name] = array[None]
        huge.arrays[name] = array + 1e13
        for file in (missing, misshapen, huge):
            with pytest.raises(FlawscopeError, match="aligner"):
                Aligner.restore(file)
