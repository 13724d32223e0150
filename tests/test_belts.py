import tracemalloc
from contextlib import closing
from itertools import chain, cycle, islice, repeat

import cv2
import numpy as np
import pytest
from belt_scenes import SIZE, assert_is_plank, frames, plank, rollers, speckled
from hypothesis import given, settings
from hypothesis import strategies as st

from flawscope import FlawscopeError, PictureError
from flawscope.boards.following import doubts, lookout
from flawscope.boards.options import BoardOptions
from flawscope.boards.rig import Camera, Rig
from flawscope.core.frames import Frame, Passage
from flawscope.core.pictures import Picture
from flawscope.demo.belt import varying_speeds
from flawscope.demo.boards import DARK_BELT
from flawscope.io.video import Video

OPTIONS = BoardOptions().changed(mm_per_px=1, rules="appearance")


@pytest.fixture(scope="module")
def results_of(timber):
    def inspect(stream, options=OPTIONS, **how):
        follower = timber.follow("belt", options, **how)
        passages = [passage for frame in stream for passage in follower.add(frame)]
        passages += follower.finish()
        return [one.result for each in passages for one in timber.inspect_passage(each, options)]

    return inspect


def altered(stream, change):
    return (Frame(change(pixels), number) for pixels, number in stream)


def assert_not_judged(result, why):
    assert result.outcome == "not_judged" and result.messages[0] == why
    assert result.grade is None and result.board is None


def assert_both(results):
    long, short = results
    assert_is_plank(long, 600)
    assert_is_plank(short, 150)


@pytest.mark.parametrize("direction", ["up", "down", "left", "right"])
def test_each_board_gets_one_result_measured_from_its_leading_end(direction, results_of):
    results = results_of(frames(direction=direction))
    assert_both(results)
    assert [result.image for result in results] == ["belt@1", "belt@2"]


def test_a_belt_may_stop_creep_and_back(results_of):
    speeds = cycle([30] * 8 + [0] * 4 + [-12] * 5 + [0.4] * 4)
    assert_both(results_of(frames(speeds=speeds)))


def test_a_board_that_backs_into_view_again_counts_once(results_of):
    there_and_back = list(frames([150], repeat(24)))
    back = there_and_back[:-10:-1]
    stream = [*there_and_back, *back, *reversed(back)]
    [result] = results_of(Frame(frame.pixels, number) for number, frame in enumerate(stream))
    assert_is_plank(result, 150)


def test_the_belt_may_be_reversed_between_boards(results_of):
    stream = chain(frames([600]), frames([150], direction="left"))
    assert_both(results_of(Frame(frame.pixels, number) for number, frame in enumerate(stream)))


def test_dirt_glare_and_uneven_light_neither_pin_the_wood_nor_mark_it(results_of):
    y, x = np.mgrid[: SIZE[1], : SIZE[0]]
    light = 1 - 1.2 * (x / SIZE[0] - 0.3) ** 2
    for middle in ((146, 60), (40, 100), (220, 50), (100, 80)):
        cv2.circle(light, middle, 4, 0.3, -1)
    glare = 200 * np.exp(-((x - 140) ** 2 + (y - 100) ** 2) / 30)

    def spoil(pixels):
        return (pixels * light[..., None] + glare[..., None]).clip(0, 255).astype(np.uint8)

    assert_both(results_of(altered(frames(), spoil)))


def test_boards_pass_over_rollers_that_stand_still(results_of):
    assert_both(results_of(frames(surface=rollers(), surface_moves=False)))


def test_a_grey_camera_may_hang_askew_over_a_patterned_belt(results_of):
    pattern = cv2.resize(np.random.default_rng(0).integers(30, 80, (30, 50, 3), np.uint8), SIZE)
    turn = cv2.getRotationMatrix2D(np.divide(SIZE, 2), 3, 1)

    def askew(pixels):
        return cv2.warpAffine(pixels[..., 1], turn, SIZE, borderMode=cv2.BORDER_REPLICATE)

    assert_both(results_of(altered(frames(surface=pattern), askew)))


def test_a_noisy_belt_in_a_compressed_video_is_no_board(results_of, tmp_path):
    path = tmp_path / "belt.mp4"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 25, SIZE)
    for frame in frames([plank(150, 144)] * 2, repeat(24), surface=speckled(18, 6), noise=0):
        writer.write(cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2BGR))
    writer.release()
    with closing(Video(path)) as video:
        assert [result.outcome for result in results_of(video)] == ["graded", "graded"]


@pytest.fixture
def finder_sees_wood_everywhere(monkeypatch):
    monkeypatch.setattr(lookout, "wood_cells", lambda _: np.ones((8, 8), np.uint8))


@pytest.mark.usefixtures("finder_sees_wood_everywhere")
@pytest.mark.parametrize(("level", "noise", "skipped"), [(18, 3, 0), (90, 6, 0), (50, 3, 3)])
def test_bare_belt_parts_boards_whatever_the_finder_says(level, noise, skipped, results_of):
    stream = frames([150, 150], repeat(24), surface=speckled(level, noise))
    first, second = results_of(islice(stream, skipped, None))
    assert_is_plank(first, 150)
    assert_is_plank(second, 150)


def test_clear_wood_wider_than_the_view_is_no_gap(results_of):
    [result] = results_of(frames([plank(600, 160)]))
    assert result.outcome == "not_judged"


def test_boards_may_follow_closely_but_not_touch(results_of):
    assert_both(results_of(frames(gap=12)))
    [both] = results_of(frames(gap=4))
    assert_not_judged(both, doubts.TOO_CLOSE)


def test_boards_side_by_side_get_a_result_each_unless_one_slips(results_of):
    def in_two_lanes(other_speed):
        lanes = [frames([plank(600, 60)], repeat(v), size=(288, 90)) for v in (24, other_speed)]
        for (one, number), (other, _) in zip(*lanes, strict=False):
            yield Frame(np.vstack([one, other]), number)

    first, second = results_of(in_two_lanes(24))
    assert_is_plank(first, 600)
    assert_is_plank(second, 600)
    assert {result.outcome for result in results_of(in_two_lanes(27))} == {"not_judged"}


@pytest.mark.parametrize(
    ("stream", "why"),
    [
        (lambda: (frame for frame in frames() if frame.number != 20), doubts.DROPPED),
        (lambda: frames(speeds=chain([24] * 15, [220], repeat(24)), exposure=0), doubts.LOST),
        (lambda: islice(frames(), 16, None), doubts.BEGAN),
    ],
    ids=["dropped", "lost", "began"],
)
def test_a_board_that_was_not_all_seen_is_not_judged_but_the_next_is(stream, why, results_of):
    spoiled, following = results_of(stream())
    assert_not_judged(spoiled, why)
    assert spoiled.defects
    assert_is_plank(following, 150)


def with_a_loss(stream, before, count):
    return (Frame(pixels, number + count * (number >= before)) for pixels, number in stream)


def test_a_board_that_passes_within_dropped_frames_is_reported(results_of):
    stream = frames([150, 150, 150], repeat(24), gap=400)
    first, missed, last = results_of(frame for frame in stream if not 22 < frame.number < 45)
    assert_is_plank(first, 150)
    assert_not_judged(missed, doubts.MISSED)
    assert_is_plank(last, 150)


@pytest.mark.parametrize(
    ("gap", "lost"),
    [(400, range(28, 48)), (400, range(17, 45)), (110, range(18, 24))],
    ids=["as it enters", "as the last one leaves", "half a view"],
)
def test_a_board_does_not_vanish_in_a_loss_that_begins_with_wood_in_view(gap, lost, results_of):
    stream = frames([150, 150, 150], repeat(24), gap=gap)
    first, missed, last = results_of(frame for frame in stream if frame.number not in lost)
    assert_is_plank(first, 150)
    assert missed.outcome == "not_judged"
    assert missed.messages[0] in (doubts.MISSED, doubts.DROPPED)
    assert_is_plank(last, 150)


def test_a_loss_too_short_for_a_board_at_the_belts_speed_is_not_reported(results_of):
    stream = with_a_loss(frames([150, 150], repeat(24), gap=400), before=22, count=6)
    assert [result.outcome for result in results_of(stream)] == ["graded", "graded"]


def test_a_board_that_comes_in_within_dropped_frames_gets_one_result(results_of):
    [result] = results_of(f for f in frames([600], repeat(24)) if not 0 < f.number < 18)
    assert_not_judged(result, doubts.DROPPED)


def test_a_run_of_losses_on_an_empty_belt_is_reported_once(results_of):
    [result] = results_of(Frame(speckled(18, 3), number) for number in (0, 10, 20, 30, 31, 32))
    assert_not_judged(result, doubts.MISSED)


def test_at_the_end_only_boards_that_were_seen_whole_are_judged(results_of):
    whole, begun = results_of(islice(frames([150, 600], repeat(24)), 20))
    assert_is_plank(whole, 150)
    assert_not_judged(begun, doubts.ENDED)


def test_a_board_that_is_too_fast_is_reported(results_of):
    [result] = results_of(frames([600], repeat(230), exposure=0))
    assert_not_judged(result, doubts.LOST)


def test_what_is_no_board_is_reported(results_of):
    stranger, board = results_of(
        frames([np.full((120, 100, 3), (30, 60, 200), "u1"), 150], gap=400)
    )
    assert_not_judged(stranger, doubts.NOT_A_BOARD)
    assert_is_plank(board, 150)


def test_endless_wood_is_refused_once(results_of, monkeypatch):
    monkeypatch.setattr(doubts, "LONGEST_IN_WIDTHS", 2)
    endless, following = results_of(frames())
    assert_not_judged(endless, doubts.TOO_LONG)
    assert_is_plank(following, 150)


@pytest.mark.parametrize("frames_before", [0, 14], ids=["empty", "under a board"])
def test_a_belt_that_stands_gives_nothing_and_takes_no_memory(frames_before, timber):
    stream = frames(speeds=chain([24] * frames_before, repeat(0)), surface=rollers())
    follower = timber.follow("belt", OPTIONS)
    assert not any(map(follower.add, islice(stream, 20)))
    tracemalloc.start()
    assert not any(map(follower.add, islice(stream, 100)))
    grown, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert grown < 3 * rollers().nbytes


def test_each_frame_is_corrected_by_the_rig(results_of):
    camera = Camera(
        width=SIZE[0], height=SIZE[1], mm_per_px=(1, 1), slant=(0.15, 0), distortion=(-0.1, 0)
    )
    rig = Rig(camera, region_x=(8, 280), light=((100, 70),))
    pixel_middles = np.dstack(np.meshgrid(*map(np.arange, SIZE))) + 0.5
    on_belt = (camera.flatten(pixel_middles) + 40 - 0.5).astype(np.float32)
    light = np.linspace(1, 0.7, SIZE[0])[:, None]

    def photograph(belt):
        return (cv2.remap(belt, on_belt, None, cv2.INTER_LINEAR) * light).astype(np.uint8)

    options = BoardOptions(rig=rig)
    assert_both(results_of(altered(frames(size=(368, 240)), photograph), options))
    with pytest.raises(PictureError, match="the rig is for 288 by 160"):
        results_of(frames(size=(368, 240)), options)
    with pytest.raises(FlawscopeError, match="area camera"):
        results_of([], options, line_scan=True)


def line_frames(lines_each, gap=40):
    strip = np.full((750 + 3 * gap, 160, 3), DARK_BELT, np.uint8)
    strip[gap:, 30:130][:600] = plank(600)
    strip[600 + 2 * gap :, 30:130][:150] = plank(150)
    starts = range(0, len(strip), lines_each)
    return [Frame(strip[start : start + lines_each], n) for n, start in enumerate(starts)]


@pytest.mark.parametrize("lines_each", [1, 50, 700])
def test_a_line_cameras_strip_is_cut_at_the_gaps(lines_each, results_of):
    assert_both(results_of(line_frames(lines_each), line_scan=True))


def test_single_lines_are_not_taken_for_an_area_cameras_frames(results_of):
    with pytest.raises(PictureError, match="give `line_scan`"):
        results_of(line_frames(1))


def test_a_strip_that_is_taken_for_an_area_cameras_frames_names_line_scan(results_of):
    results = results_of(line_frames(58))
    assert {result.outcome for result in results} == {"not_judged"}
    assert any("`line_scan`" in result.messages[0] for result in results)


def test_a_line_cameras_rig_says_which_way_the_lines_follow(results_of):
    rig = Rig(Camera(width=None, height=160, mm_per_px=(1, 1)), region_y=(10, 150))
    turned = altered(line_frames(50), cv2.transpose)
    assert_both(results_of(turned, BoardOptions(rig=rig)))


def test_lost_lines_spoil_only_their_own_board(results_of):
    stream = line_frames(50)
    spoiled, following = results_of(stream[:4] + stream[5:], line_scan=True)
    assert_not_judged(spoiled, doubts.DROPPED)
    assert_is_plank(following, 150)


def test_lost_lines_that_hold_a_boards_end_put_it_in_doubt(results_of):
    strip = np.pad(plank(150), ((150, 150), (30, 30), (0, 0)), constant_values=18)
    for seam in range(120, 124):  # it falls differently among the cells of the mask
        stream = [Frame(strip[: seam - 30], 0), Frame(strip[seam - 30 : seam], 1)]
        [result] = results_of([*stream, Frame(strip[170:], 3)], line_scan=True)
        assert_not_judged(result, doubts.DROPPED)


def test_a_long_loss_of_lines_between_boards_is_reported_in_its_turn(results_of):
    stream = with_a_loss(line_frames(50, gap=100), before=15, count=4)
    long, missed, short = results_of(stream, line_scan=True)
    assert_both([long, short])
    assert_not_judged(missed, doubts.MISSED)


def test_a_built_board_needs_both_its_ends(timber):
    endless = np.pad(plank(150), ((0, 0), (30, 30), (0, 0)), constant_values=18)
    passage = Passage(Picture("belt@1", endless, (0, 0, 160, 150)))
    [(result, _)] = timber.inspect_passage(passage, OPTIONS)
    assert_not_judged(result, doubts.NO_END)


@settings(max_examples=12)
@given(
    speed=st.floats(20, 220),
    gap=st.integers(15, 400),
    direction=st.sampled_from(["up", "down", "left", "right"]),
    lost=st.sets(st.integers(0, 30), max_size=4),
    seed=st.integers(0, 1000),
)
def test_whatever_is_judged_is_a_whole_board(speed, gap, direction, lost, seed, results_of):
    speeds = varying_speeds(speed, seed=seed)
    stream = frames(speeds=speeds, gap=gap, direction=direction, seed=seed, exposure=0.02)
    results = results_of(frame for frame in stream if frame.number not in lost)
    judged = [result for result in results if result.outcome != "not_judged"]
    lengths = [600 if result.board.length_mm > 300 else 150 for result in judged]
    assert results and lengths in ([], [600], [150], [600, 150])
    for result, length in zip(judged, lengths, strict=True):
        assert_is_plank(result, length)
