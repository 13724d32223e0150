"""Parts that pass a freely running camera: each is given once, in order, or else a doubt is."""

import tracemalloc
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np
import pytest
from part_scenes import LIGHT_BELT, Part, part_scene
from PIL import Image

from flawscope import FlawscopeError, parts
from flawscope.core.frames import Frame
from flawscope.core.settings import Options
from flawscope.demo.parts import generate_weld
from flawscope.parts.following import doubts
from flawscope.parts.preparation import light

SIDE, LENGTH = 160, 56
MIDDLE = SIDE / 2
WELD_SIZE = (96, 64)
NOISE = np.random.default_rng(0).normal(0, 2, (7, SIDE, SIDE, 1)).astype(np.float32)


class Sprite(NamedTuple):
    """Colours, already multiplied by the opacity."""

    colours: np.ndarray
    opacity: np.ndarray


@cache
def sprite(kind="bracket", angle=0, size=1.0, **others):
    side = round(1.2 * size * LENGTH)
    part = Part(kind, angle, length=size * LENGTH / side, **others)
    on_black, on_white = (
        part_scene(part, side=side, background=(level,) * 3, noise=0, seed=angle).astype(np.float32)
        for level in (0, 255)
    )
    return Sprite(on_black, 1 - (on_white - on_black) / 255)


def solid(pixels):
    pixels = np.atleast_3d(pixels) * np.ones(3, np.float32)
    return Sprite(pixels, np.ones_like(pixels))


def photograph(things, number=0, *, size=(SIDE, SIDE), belt=LIGHT_BELT, gain=1.0):
    """`things` are sprites, each with the x and y of its middle."""
    width, height = size
    pixels = np.full((height, width, 3), belt, np.float32)
    for (colours, opacity), x, y in things:
        rows, columns = colours.shape[:2]
        left, top = round(x - columns / 2), round(y - rows / 2)
        under = pixels[max(top, 0) : max(top + rows, 0), max(left, 0) : max(left + columns, 0)]
        shown = np.s_[max(-top, 0) :, max(-left, 0) :]
        fitted = np.s_[: under.shape[0], : under.shape[1]]
        under[:] = under * (1 - opacity[shown][fitted]) + colours[shown][fitted]
    noise = NOISE[number % len(NOISE), :height, :width]
    return (pixels * gain + noise).clip(0, 255).astype(np.uint8)


def conveyed(things, travels, *, degrees=0, size=(SIDE, SIDE), **scene):
    """Film sprites on a belt. Each lies so far behind the first, and so far to the side."""
    along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    across, middle = along[::-1] * (-1, 1), np.divide(size, 2)
    for number, travel in enumerate(travels):
        placed = [
            (thing, *(middle + (travel - behind) * along + aside * across))
            for thing, behind, aside in things
        ]
        yield photograph(placed, number, size=size, **scene)


def right_through(last=0, step=8):
    return np.arange(-150, 130 + last, step)


class Given(NamedTuple):
    frame: int
    passage: object


def follow(model, film, lost=()):
    follower, given, number = model.follow("belt", Options()), [], 0
    for number, pixels in enumerate(film):
        if number not in lost:
            given += [Given(number, passage) for passage in follower.add(Frame(pixels, number))]
    return given + [Given(number + 1, passage) for passage in follower.finish()]


def doubts_in(given):
    return [passage.doubt for _, passage in given]


def outcomes(model, given):
    return [model.inspect_passage(passage, Options())[0].result.outcome for _, passage in given]


def trained(folder, pictures, **settings):
    (folder / "good").mkdir()
    for number, pixels in enumerate(pictures):
        Image.fromarray(pixels).save(folder / "good" / f"{number:03}.png")
    return parts.train(folder, method="sfd", group=".*", **settings)


@pytest.fixture(scope="module")
def brackets(tmp_path_factory):
    pictures = (photograph([(sprite(angle=30 * n), MIDDLE, MIDDLE)], n) for n in range(12))
    model = trained(tmp_path_factory.mktemp("brackets"), pictures)
    assert model.preparation.aligns
    return model


@pytest.fixture(scope="module")
def seams(tmp_path_factory):
    pictures = (generate_weld(seed, size=WELD_SIZE)[0] for seed in range(16))
    model = trained(tmp_path_factory.mktemp("seams"), pictures)
    assert model.preparation.aligner is None
    return model


def weld(seed):
    return solid(generate_weld(seed, size=WELD_SIZE)[0])


def welds_conveyed(things, travels, **scene):
    film = conveyed(things, travels, size=WELD_SIZE, belt=(30, 30, 30), **scene)
    return (pixels[..., 0] for pixels in film)


def varying_travels(rng, start, end, fastest):
    """The belt speeds up and slows down, and stops once."""
    travels, step, stop_at = [start], fastest / 2, rng.uniform(start, end)
    while travels[-1] < end:
        step = np.clip(step + rng.normal(0, fastest / 8), fastest / 4, fastest)
        is_stop = travels[-1] < stop_at <= travels[-1] + step
        travels += [travels[-1] + step] * (12 if is_stop else 1)
    return travels


def check_brackets(brackets, seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 6)
    reds = rng.permutation([60, 80, 100, 120, 140])[:count]
    behind = np.cumsum(rng.uniform(1.15, 2.5, count) * LENGTH)
    things = [
        (sprite(angle=45 * int(rng.integers(8)), colour=(red, 90, 70)), far, rng.uniform(-25, 25))
        for red, far in zip(reds, behind, strict=True)
    ]
    travels = varying_travels(rng, -90, behind[-1] + 150, fastest=rng.uniform(10, 22))

    given = follow(brackets, conveyed(things, travels, degrees=rng.uniform(0, 360)))

    assert doubts_in(given) == [None] * count
    assert [passage.picture.name for _, passage in given] == [f"belt#{n + 1}" for n in range(count)]
    for red, (_, passage) in zip(reds, given, strict=True):
        pixels = passage.picture.pixels
        assert np.percentile(pixels[pixels[..., 2] < 85][:, 0], (10, 90)) == pytest.approx(
            (red, red), abs=13
        )


@pytest.mark.parametrize("seed", range(6))
def test_each_part_is_given_once_in_order_and_by_itself(brackets, seed):
    check_brackets(brackets, seed)


def check_welds(seams, seed):
    rng = np.random.default_rng(seed)
    count, degrees = rng.integers(1, 4), 90 * rng.integers(4)
    length = WELD_SIZE[degrees // 90 % 2]
    behind = np.cumsum(rng.uniform(1.2, 2.5, count) * length)
    things = [(weld(100 + n), far, 0) for n, far in enumerate(behind)]
    travels = varying_travels(rng, 0, behind[-1] + length, fastest=0.06 * length)

    given = follow(seams, welds_conveyed(things, travels, degrees=degrees))

    assert doubts_in(given) == [None] * count
    for (thing, _, _), (_, passage) in zip(things, given, strict=True):
        inner = thing.colours[4:-4, 5:-5, 0].astype(np.uint8)
        likeness = cv2.matchTemplate(passage.picture.pixels, inner, cv2.TM_CCOEFF_NORMED)
        assert likeness.max() > 0.98


@pytest.mark.parametrize("seed", range(3))
def test_each_part_that_fills_the_view_is_given_once_when_it_does(seams, seed):
    check_welds(seams, seed)


def test_the_strip_of_belt_beside_a_part_that_nearly_fills_the_view_is_hidden(seams):
    [(_, passage)] = follow(seams, welds_conveyed([(weld(100), 0, 0)], np.arange(-117, 60, 6)))
    assert passage.picture.pixels.min() > 50


def test_close_parts_get_their_own_verdicts_as_they_pass_the_middle(brackets):
    good, broken = sprite(angle=30), sprite(angle=30, flaw="third_missing")
    things = [(good, 0, 0), (broken, 64, 0), (good, 128, 0)]
    travels = np.arange(-128, 256, 8)
    given = follow(brackets, conveyed(things, travels))
    assert outcomes(brackets, given) == ["pass", "fail", "pass"]
    assert [travels[frame] for frame, _ in given] == pytest.approx([0, 64, 128], abs=8)


def test_a_part_that_stops_is_given_soon_and_not_again(brackets):
    travels = [*range(-130, -30, 10), *[-30] * 50, *range(-30, 40, 10), *range(40, -130, -10)]
    [(frame, passage)] = follow(brackets, conveyed([(sprite(), 0, 0)], travels))
    assert frame < 20 and passage.doubt is None


def test_a_blurred_part_is_judged_where_it_stops(brackets):
    travels = [*range(-130, 30, 10), *[30] * 12]
    film = list(conveyed([(sprite(), 0, 0)], travels))
    film[:16] = [cv2.blur(pixels, (9, 1)) for pixels in film[:16]]
    assert outcomes(brackets, follow(brackets, film)) == ["pass"]
    never_sharp = (
        cv2.blur(pixels, (9, 1)) for pixels in conveyed([(sprite(), 0, 0)], right_through())
    )
    [(_, passage)] = follow(brackets, never_sharp)
    assert brackets.inspect_passage(passage, Options())[0].result.messages == [light.OUT_OF_FOCUS]


def test_parts_that_a_hand_brings_and_takes_are_given_once_each(brackets):
    arm = solid(np.full((SIDE, 34, 3), (150, 100, 80), np.float32))
    reach = list(range(SIDE + 30, 80, -10))
    scenes = [[]]
    for part in sprite(), sprite(angle=180):
        carrying = [[(part, MIDDLE, y - 10), (arm, MIDDLE, y + MIDDLE - 20)] for y in reach]
        lying = (part, MIDDLE, reach[-1] - 10)
        empty_handed = [[lying, held] for _, held in carrying]
        scenes += carrying + empty_handed[::-1] + [[lying]] * 12 + empty_handed + carrying[::-1]
        scenes += [[]] * 3
    given = follow(brackets, (photograph(things, n) for n, things in enumerate(scenes)))
    assert doubts_in(given) == [None, None]
    assert "not_judged" not in outcomes(brackets, given)


@pytest.mark.parametrize(
    ("things", "doubt"),
    [
        ([(sprite(), 0, 0), (sprite(), 46, 0)], doubts.TOUCHING),
        ([(sprite(), 0, MIDDLE)], doubts.CUT_OFF),
        ([(sprite("plate", size=1.6), 0, 0)], doubts.TOUCHING),
    ],
    ids=["touching", "over the edge", "large and foreign"],
)
def test_what_cannot_be_judged_is_told_in_its_turn(brackets, things, doubt):
    given = follow(brackets, conveyed([*things, (sprite(), 120, 0)], right_through(120)))
    assert doubts_in(given) == [doubt, None]
    [(result, picture)] = brackets.inspect_passage(given[0].passage, Options())
    assert (result.outcome, result.messages) == ("not_judged", [doubt])
    assert result.image == picture.name == "belt#1"


@pytest.mark.parametrize(
    "thing",
    [sprite("nut", size=0.35), sprite(flaw="third_missing"), sprite(colour=(172, 172, 168))],
    ids=["small and foreign", "broken", "pale"],
)
def test_a_wrong_thing_is_noticed_and_does_not_pass(brackets, thing):
    given = follow(brackets, conveyed([(thing, 0, 0)], right_through()))
    assert outcomes(brackets, given) in (["fail"], ["not_judged"])


def test_a_part_that_runs_into_a_judged_one_is_not_overlooked(brackets):
    waiting = [[(sprite(), 50, MIDDLE)]] * 10
    pushing = [
        [(sprite(), max(x + 46, 50), MIDDLE), (sprite(), x, MIDDLE)] for x in range(-36, 210, 8)
    ]
    given = follow(brackets, map(photograph, waiting + pushing))
    assert doubts_in(given) == [None, doubts.TOUCHING]


def test_parts_that_are_cut_off_when_the_stream_starts_or_ends_are_told(brackets):
    things = [(sprite(), -75, 0), (sprite(), 140, 0)]
    given = follow(brackets, conveyed(things, range(0, 64, 4)))
    assert doubts_in(given) == [doubts.CUT_OFF] * 2


@pytest.mark.parametrize(
    ("lost", "expected"),
    [
        (range(17, 20), [None, None]),
        (range(35, 37), [None, None]),
        (range(40, 72), [None, doubts.LOST_FRAMES]),
        (range(45, 72), [None, doubts.LOST_FRAMES]),
    ],
    ids=["a few at the best moment", "a few between parts", "a whole part", "all but its tip"],
)
def test_lost_frames_are_told_if_they_may_hide_a_part(brackets, lost, expected):
    film = conveyed([(sprite(), 0, 0), (sprite(), 300, 0)], right_through(300))
    assert doubts_in(follow(brackets, film, lost)) == expected


def test_a_part_may_have_been_replaced_in_lost_frames(brackets):
    film = conveyed([(sprite(), 0, 0)], [*range(-120, 0, 8), *[0] * 30])
    assert doubts_in(follow(brackets, film, range(30, 38))) == [None, doubts.LOST_FRAMES]


def restless_belt(frames, **scene):
    rng = np.random.default_rng(0)
    weave = cv2.resize(rng.normal(0, 4, (100, 40)).astype(np.float32), (SIDE, 400))
    surface = np.add(scene.pop("belt", LIGHT_BELT), weave[..., None])
    surface[200:204] *= 0.4
    for number in range(frames):
        gain = (1 - 0.2 * number / frames) * rng.uniform(0.95, 1.05)
        belt = solid(np.roll(surface, 5 * number, axis=0)[:SIDE])
        yield photograph([(belt, MIDDLE, MIDDLE)], number, gain=gain, **scene)


def test_an_empty_belt_gives_nothing(brackets, seams):
    assert follow(brackets, restless_belt(80)) == []
    assert follow(seams, restless_belt(80, size=WELD_SIZE, belt=(60, 60, 60))) == []


def test_a_part_on_a_seam_is_not_taken_for_the_seam(brackets):
    things = [(solid(np.full((400, 4), 70)), 0, 0), (sprite(), 0, 0)]
    given = follow(brackets, conveyed(things, right_through(step=12), degrees=45))
    assert outcomes(brackets, given) == ["not_judged"]


def test_a_part_is_found_straight_after_the_view_was_covered(brackets):
    things = [(solid(np.full((300, 300), 90)), 0, 0), (sprite(), 260, 0)]
    *of_the_cover, last = doubts_in(follow(brackets, conveyed(things, range(-260, 300, 8))))
    assert of_the_cover and all(of_the_cover) and last is None


def test_memory_stays_flat(brackets):
    film = list(conveyed([(sprite(), 0, 0)], np.arange(-120, 120, 20)))
    follower, used, count = brackets.follow("belt", Options()), [], 0
    tracemalloc.start()
    for number, pixels in enumerate(film * 5):
        count += len(follower.add(Frame(pixels, number)))
        used.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert count == 5 and used[-1] - used[2 * len(film) - 1] < film[0].nbytes


def test_the_camera_may_reuse_its_buffer(brackets):
    buffer = photograph([])

    def overwritten():
        for buffer[:] in conveyed([(sprite(angle=30), 0, 0)], [0, 0, 200, 200, 200]):
            yield buffer

    assert outcomes(brackets, follow(brackets, overwritten())) == ["pass"]


def test_darkness_is_told_once(brackets):
    film = [photograph([], gain=gain) for gain in [1] * 3 + [0.02] * 40 + [1] * 3]
    assert doubts_in(follow(brackets, film)) == [light.TOO_DARK]


def test_frames_of_the_wrong_size_are_told_once_and_following_goes_on(brackets):
    wide = [np.zeros((90, 800, 3), np.uint8)] * 5
    given = follow(brackets, [*wide, *conveyed([(sprite(), 0, 0)], right_through())])
    told, judged = doubts_in(given)
    assert "belt is 800x90, too far in size" in told and judged is None


def test_a_line_camera_is_refused(brackets):
    with pytest.raises(FlawscopeError, match="`line_scan`"):
        brackets.follow("belt", Options(), line_scan=True)


def test_parts_that_fill_the_view_and_touch_are_not_judged(seams):
    things = [(weld(100 + n), 96 * n, 0) for n in range(3)]
    given = follow(seams, welds_conveyed(things, np.arange(-110, 300, 5)))
    assert doubts_in(given) == [doubts.ENDLESS] * 2


def test_a_web_that_never_shows_the_belt_is_not_judged(seams):
    things = [(weld(100 + n), 96 * n, 0) for n in range(2)]
    given = follow(seams, welds_conveyed(things, np.arange(0, 96, 8)))
    assert doubts_in(given) == [doubts.NO_BELT]


@pytest.mark.parametrize(("aside", "step"), [(16, 5), (0, 24)], ids=["off to the side", "too fast"])
def test_a_part_that_never_fills_the_view_is_not_judged(seams, aside, step):
    given = follow(seams, welds_conveyed([(weld(100), 0, aside)], np.arange(-108, 120, step)))
    assert doubts_in(given) == [doubts.OUT_OF_PLACE]
