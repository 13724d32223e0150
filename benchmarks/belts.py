"""Boards in videos of a belt, against the same boards in still pictures."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np
import timber
from shots import BELT, Shot
from timing import Setting, say
from trials import commonest, share

import flawscope
from flawscope.boards import BoardInspector
from flawscope.boards.options import BoardOptions
from flawscope.core.arrays import Array
from flawscope.core.frames import Passage
from flawscope.core.results import BoardResult, MeasuredBoard, MeasuredDefect, is_knot
from flawscope.demo.belt import Belt, belt_frames, varying_speeds
from flawscope.io.video import Video

_BOARDS, _FRAMES_A_BOARD = 60, (2, 5, 8, 12)
_SAME_KNOT_MM = 5
"""A finding this near a label's box, or within it, has found it."""
_LENGTH_SHARE = 0.02


@dataclass(frozen=True)
class _Clip:
    belt: Belt
    speed: float
    codec: str
    suffix: str


_CLIPS = {
    "1280x720, MPEG-4": _Clip(Belt(), 40, "mp4v", ".mp4"),
    "640x480, MJPEG, noisy and smeared": _Clip(
        Belt(size=(640, 480), direction="down", gap=120, noise=4, exposure=0.04), 60, "MJPG", ".avi"
    ),
    "640x224, MPEG-4": _Clip(Belt(size=(640, 224), direction="up", gap=200), 30, "mp4v", ".mp4"),
}


def moving_boards(setting: Setting) -> None:
    """Results a board, lengths, knots and time, for each kind of video."""
    flawscope.set_threads(1)
    model, boards = setting.timber_model(), list(_stacks(setting))
    for name, clip in _CLIPS.items():
        path = _record(boards, clip, setting.scratch / f"belt{clip.suffix}")
        runs_along_x = clip.belt.direction in ("left", "right")
        options = BoardOptions(mm_per_px=timber.SCALE[::-1] if runs_along_x else timber.SCALE)
        # The network finds slightly other knots in a turned picture, so both lie the same way.
        pictures = (np.rot90(_on_a_belt(board), int(runs_along_x)) for board in boards)
        stills = [model.inspect_face(pixels, options) for pixels in pictures]
        results, frame_ms = _inspect(model, path, options, setting.failures)
        say(f"{name}, results", f"{len(results)} for {len(boards)} boards")
        say(f"{name}, following", f"{frame_ms.mean():.1f} ms a frame, at most {frame_ms.max():.0f}")
        say(f"{name}, judged", share(result.outcome != "not_judged" for result in results))
        causes = (result.messages[0][:40] for result in results if result.why_not_judged)
        say(f"{name}, not judged", commonest(causes))
        if len(results) == len(boards):
            _say_lengths(name, boards, results)
            measured = [isinstance(result.board, MeasuredBoard) for result in results]
            _say_knots(name, boards, results, measured)
            _say_knots(f"{name}, the same boards still", boards, stills, measured)


def _stacks(setting: Setting) -> Iterator[Shot]:
    counts = list(islice(cycle(_FRAMES_A_BOARD), setting.count(_BOARDS)))
    frames = iter(timber.shots(setting, sum(counts)))
    for count in counts:
        yield timber.stack([next(frames) for _ in range(count)])


def _on_a_belt(board: Shot) -> Array:
    return cv2.copyMakeBorder(board.pixels, 60, 60, 14, 14, cv2.BORDER_CONSTANT, value=BELT)


def _record(boards: Sequence[Shot], clip: _Clip, path: Path) -> Path:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*clip.codec), 60, clip.belt.size)
    pictures = (board.pixels for board in boards)
    for frame in belt_frames(pictures, varying_speeds(clip.speed), clip.belt):
        writer.write(cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


def _inspect(
    model: BoardInspector, path: Path, options: BoardOptions, failures: Path | None
) -> tuple[list[BoardResult], Array]:
    """Give the results, and the CPU time that the follower took for each frame."""
    follower, results, seconds = model.follow(path.stem, options), [], []

    def take(passages: list[Passage]) -> None:
        for passage in passages:
            its_results = [result for result, _ in model.inspect_passage(passage, options)]
            results.extend(its_results)
            if failures and any(result.why_not_judged for result in its_results):
                failures.mkdir(parents=True, exist_ok=True)
                name = f"{passage.picture.name}-{passage.picture.size[0]}.png"
                cv2.imwrite(str(failures / name), passage.picture.pixels[..., ::-1])

    with closing(Video(path)) as video:
        for frame in video:
            started = time.process_time()
            passages = follower.add(frame)
            seconds.append(time.process_time() - started)
            take(passages)
    take(follower.finish())
    return results, 1000 * np.array(seconds)


def _say_lengths(name: str, boards: Sequence[Shot], results: Sequence[BoardResult]) -> None:
    errors = [
        abs(result.board.length_mm / board.size_mm[1] - 1)
        for board, result in zip(boards, results, strict=True)
        if isinstance(result.board, MeasuredBoard)
    ]
    within = share(error <= _LENGTH_SHARE for error in errors)
    worst = f"median {np.median(errors):.2%}, worst {max(errors):.2%}" if errors else ""
    say(f"{name}, lengths within 2%", f"{within}; {worst}")


def _say_knots(
    name: str, boards: Sequence[Shot], results: Sequence[BoardResult], counted: Sequence[bool]
) -> None:
    """Knots are matched one to one, in millimetres from the leading end and the left edge."""
    labels = hits = found = twice = 0
    for board, result, is_counted in zip(boards, results, counted, strict=True):
        if not is_counted:
            continue
        boxes = [
            np.multiply(mark.box, timber.SCALE * 2) for mark in board.marks if is_knot(mark.kind)
        ]
        knots = [d for d in result.defects if is_knot(d.kind) and isinstance(d, MeasuredDefect)]
        left_mm, is_mirrored = board.edges_mm()[0], result.board.length_axis == "x"
        waiting = list(range(len(boxes)))
        for knot in knots:
            across = result.board.width_mm - knot.across_mm if is_mirrored else knot.across_mm
            near = [
                i for i, box in enumerate(boxes) if _is_at(box, left_mm + across, knot.along_mm)
            ]
            if new := [i for i in near if i in waiting]:
                waiting.remove(new[0])
            twice += bool(near and not new)
        labels, hits, found = (
            labels + len(boxes),
            hits + len(boxes) - len(waiting),
            found + len(knots),
        )
    say(
        f"{name}, knots",
        f"recall {hits / max(labels, 1):.3f} ({hits} of {labels}), {found} found, {twice} twice",
    )


def _is_at(box_mm: Array, x: float, y: float) -> bool:
    return bool(
        (box_mm[:2] - _SAME_KNOT_MM <= (x, y)).all()
        and (box_mm[2:] + _SAME_KNOT_MM >= (x, y)).all()
    )
