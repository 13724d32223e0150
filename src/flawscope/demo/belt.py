"""What a camera over a belt would see as boards pass under it."""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import count
from typing import Literal

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from flawscope.core.arrays import Pixels
from flawscope.core.frames import Frame
from flawscope.demo.boards import DARK_BELT

Direction = Literal["up", "left", "down", "right"]

_QUARTER_TURNS = {"up": 0, "left": 1, "down": 2, "right": 3}
_NOISE_PIXELS = 200_000
"""Each row takes its noise from another place in so many, which is far cheaper than drawing it."""
_FRAMES_A_SWING = (40, 90)


@dataclass(frozen=True, kw_only=True)
class Belt:
    """A belt and its camera. Lengths are in pixels."""

    size: tuple[int, int] = (1280, 720)
    """The width and height of a frame."""
    direction: Direction = "right"
    gap: int = 300
    """Between one board's picture and the next."""
    noise: float = 2.0
    """The sensor's, in levels."""
    exposure: float = 0.05
    """The share of the time between frames for which the shutter is open, and the wood smears."""
    surface: Pixels | None = None
    """An RGB picture of the empty belt, as large as a frame. By default it is plain and dark."""
    surface_moves: bool = True
    """Rollers and benches do not."""
    seed: int = 0


def varying_speeds(usual: float, *, swing: float = 0.4, seed: int = 0) -> Iterator[float]:
    """Give endless speeds, in pixels a frame, that stray from `usual` by up to `swing` of it."""
    rng = np.random.default_rng(seed)
    period, phase = rng.uniform(*_FRAMES_A_SWING), rng.uniform(0, math.tau)
    for number in count():
        wave = 0.8 * math.sin(phase + math.tau * number / period) + rng.uniform(-0.2, 0.2)
        yield usual * (1 + swing * wave)


def belt_frames(
    boards: Iterable[Pixels], speeds: Iterable[float], belt: Belt | None = None
) -> Iterator[Frame]:
    """Carry the boards through the view, from an empty belt to an empty belt.

    A board is an RGB picture with its leading end at the top, and is laid in the belt's middle.
    The frames end with the boards or with the speeds, so both may be endless. A speed is in pixels
    a frame, and below zero for backing.
    """
    belt = belt or Belt()
    scene, sensor = _Scene(iter(boards), belt), _Sensor(belt)
    travel = 0.0
    for number, speed in enumerate(speeds):
        whole, fraction = math.floor(travel), travel % 1
        pixels = scene.after(whole)
        if fraction:
            pixels = cv2.addWeighted(pixels, 1 - fraction, scene.after(whole + 1), fraction, 0)
        if (smear := round(abs(speed) * belt.exposure)) > 1:
            pixels = cv2.blur(pixels, (smear, 1) if scene.runs_along_x else (1, smear))
        yield Frame(sensor.with_noise(pixels), number)
        if scene.is_over(whole):
            return
        travel += speed


class _Scene:
    """The boards on the belt. Places count from the border at which they leave the first frame."""

    def __init__(self, boards: Iterator[Pixels], belt: Belt) -> None:
        self._boards, self._belt = boards, belt
        self._turns = _QUARTER_TURNS[belt.direction]
        self.runs_along_x = self._turns % 2 == 1
        self._length, self._width = belt.size if self.runs_along_x else belt.size[::-1]
        plain = np.full((*belt.size[::-1], 3), DARK_BELT, np.uint8)
        self._surface = plain if belt.surface is None else belt.surface
        self._laid: deque[tuple[int, Pixels]] = deque()
        self._next_place = self._length + self._length // 8
        self._last_end = self._length

    def after(self, travel: int) -> Pixels:
        """Paint the view once the belt has run so far."""
        self._lay_boards(travel)
        pixels = self._empty_belt(travel)
        upwards = np.rot90(pixels, -self._turns)
        for place, board in self._laid:
            top, left = place - travel, (self._width - board.shape[1]) // 2
            shown = board[max(-top, 0) : max(self._length - top, 0)]
            upwards[max(top, 0) :][: len(shown), left : left + board.shape[1]] = shown
        return pixels

    def is_over(self, travel: int) -> bool:
        """Whether the last board has left the view."""
        return travel > self._last_end + self._length // 8

    def _empty_belt(self, travel: int) -> Pixels:
        if self._belt.surface is None or not self._belt.surface_moves:
            return self._surface.copy()
        shift = travel if self._belt.direction in ("down", "right") else -travel
        return np.roll(self._surface, shift, axis=int(self.runs_along_x))

    def _lay_boards(self, travel: int) -> None:
        while self._last_end <= travel + self._length:
            if (board := next(self._boards, None)) is None:
                break
            if board.shape[1] > self._width:
                raise ValueError(f"a board is wider than the view's {self._width} pixels")
            # Laid out in memory as the frame is, so that painting is a plain copy.
            turned = np.ascontiguousarray(np.rot90(board, self._turns))
            self._laid.append((self._next_place, np.rot90(turned, -self._turns)))
            self._last_end = self._next_place + len(board)
            self._next_place = self._last_end + self._belt.gap
        while self._laid and self._laid[0][0] + len(self._laid[0][1]) < travel - self._length:
            self._laid.popleft()


class _Sensor:
    def __init__(self, belt: Belt) -> None:
        self._rng = np.random.default_rng(belt.seed)
        noise = self._rng.normal(0, belt.noise, _NOISE_PIXELS + belt.size[0])
        levels = np.repeat(noise.round().clip(-127, 127).astype(np.int8), 3)
        self._rows = sliding_window_view(levels, 3 * belt.size[0])[::3]

    def with_noise(self, pixels: Pixels) -> Pixels:
        noise = self._rows[self._rng.integers(_NOISE_PIXELS, size=len(pixels))]
        return cv2.add(pixels, noise.reshape(pixels.shape), dtype=cv2.CV_8U)
