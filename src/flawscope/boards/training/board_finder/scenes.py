"""Thumbnails of real wood on made-up rigs, with what the board finder should answer."""

import math
from collections.abc import Sequence
from functools import lru_cache

import cv2
import numpy as np

from flawscope.boards.geometry import thumbnail
from flawscope.boards.training.board_finder.backgrounds import (
    random_background,
    random_surface,
    smooth_noise,
)
from flawscope.boards.training.examples import Example
from flawscope.core.arrays import Array

_SHAPES = ((128, 128), (128, 176), (176, 128), (224, 128), (128, 224), (176, 128), (352, 128))
"""The heights and widths of scenes, taken in turn. Boards run down them, and are turned after."""
_BATCH_PIXELS = 16 * 128 * 176
_USES, _KEPT_BATCHES = 3, 200
"""Making a scene takes longer than learning from it, so each is used about three times."""
_TILE = 128
"""Each frame's wood is kept as a square of this side."""
_SEAM_WIDTH = 4
_NOT_ASKED = -1
_REAL_BELT, _BACKLIT = 0.1, 0.14
_BOARD_COUNTS, _BOARD_COUNT_ODDS = (0, 1, 2, 3, 4), (0.08, 0.66, 0.17, 0.06, 0.03)


class Scenes:
    """An endless source of batches, each fixed by its step."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self._frames = [_square(example.pixels) for example in examples if not example.is_painted]
        self._tiles = [tile for tile in map(_wood_alone, examples) if tile is not None]
        self._kept_scenes = lru_cache(2 * _KEPT_BATCHES)(self._scenes)

    def batch(self, step: int) -> tuple[Array, Array]:
        """Return inputs (N, H, W, 4) and maps (N, 3, H/2, W/2), negative where none is asked."""
        rng = np.random.default_rng([1, step])
        pixels, maps = self._kept_scenes(step // _USES + int(rng.integers(_KEPT_BATCHES)))
        down, across = rng.choice([-1, 1], 2)
        pixels, maps = pixels[:, ::down, ::across].copy(), maps[..., ::down, ::across].copy()
        if step % 2:
            pixels, maps = pixels.swapaxes(1, 2).copy(), maps.swapaxes(2, 3).copy()
            runs_along_x = maps[:, thumbnail.RUNS_ALONG_X]
            runs_along_x[runs_along_x != _NOT_ASKED] = 1 - runs_along_x[runs_along_x != _NOT_ASKED]
        return pixels / np.float32(128) - 1, maps

    def _scenes(self, number: int) -> tuple[Array, ...]:
        rng = np.random.default_rng(number)
        height, width = _SHAPES[number % len(_SHAPES)]
        scenes = [self._scene(rng, height, width) for _ in range(_BATCH_PIXELS // (height * width))]
        return tuple(map(np.stack, zip(*scenes, strict=True)))

    def _scene(self, rng: np.random.Generator, height: int, width: int) -> tuple[Array, Array]:
        if rng.random() < _REAL_BELT:
            pixels, wood = self._real_frames(rng, height, width)
            seams, angle = np.zeros_like(wood), 0.0
        else:
            is_backlit = rng.random() < _BACKLIT
            pixels = random_background(rng, height, width)
            if is_backlit:
                pixels = np.float32(rng.uniform(0.9, 1.6)) - pixels * np.float32(rng.random())
            wood, seams, angle = self._lay_boards(rng, pixels, _wood_colour(rng, is_backlit))
            if rng.random() < (0.6 if is_backlit else 0.15):
                _hide_ends(rng, pixels, wood, seams, brightest=0.2 if is_backlit else 2)
        _cast_shadows(rng, pixels, wood)

        cells = (width // thumbnail.STRIDE, height // thumbnail.STRIDE)
        wood, seams = (cv2.resize(m, cells, interpolation=cv2.INTER_AREA) for m in (wood, seams))
        across = math.sin(angle) ** 2
        is_plain = (wood > 0.5) & (abs(across - 0.5) > 0.25)
        maps = np.stack([wood, seams, np.where(is_plain, round(across), _NOT_ASKED)])
        photograph = _photograph(rng, pixels)
        # Wood that is pure white or black all over cannot be told from a lamp, or from the dark.
        levels = photograph[:: thumbnail.STRIDE, :: thumbnail.STRIDE, 1][wood > 0.5]
        if len(levels) and ((levels < 20) | (levels > 253)).mean() > 0.9:
            maps[:, wood > 0] = _NOT_ASKED
        return thumbnail.network_input(photograph), maps.astype(np.float32)

    def _real_frames(
        self, rng: np.random.Generator, height: int, width: int
    ) -> tuple[Array, Array]:
        count = rng.choice([1, 1, 1, 3, 7, 26])
        frames = np.concatenate([self._frames[i] for i in rng.choice(len(self._frames), count)])
        rgba = cv2.resize(frames[:, :: rng.choice([-1, 1])], (width, height)) / np.float32(255)
        return rgba[..., :3].copy(), rgba[..., 3].copy()

    def _lay_boards(
        self, rng: np.random.Generator, pixels: Array, colour: Array
    ) -> tuple[Array, Array, float]:
        """Paint boards side by side. Give where the wood is, where the seams are, and the angle."""
        height, width = pixels.shape[:2]
        count = rng.choice(_BOARD_COUNTS, p=_BOARD_COUNT_ODDS)
        angles = [0, rng.normal(0, 0.04), rng.uniform(-1.57, 1.57)]
        angle = float(rng.choice(angles, p=[0.35, 0.4, 0.25]))
        share = rng.choice(
            [rng.uniform(0.04, 0.3), rng.uniform(0.25, 0.97), 2], p=[0.18, 0.71, 0.11]
        )
        all_wide = width * max(share, 0.1 * count if count > 1 else 0)
        widths = all_wide / max(count, 1) * rng.uniform(1 if count == 1 else 0.6, 1, count)
        touching, apart = rng.uniform(-1.5, 2, count), rng.uniform(2, 25, count)
        gaps = np.where(rng.random(count) < 0.6, touching, apart)
        slack = max(width - widths.sum() - gaps[1:].sum(), 0) / 2
        left = -(widths.sum() + gaps[1:].sum()) / 2 + rng.uniform(-1, 1) * (slack + 0.04 * width)
        to_scene = _viewpoint(rng, angle, height, width)
        ends = _ends(rng, height)

        wood, seams = np.zeros((2, height, width), np.float32)
        for number in range(count):
            if number and rng.random() < 0.5:
                ends = _ends(rng, height)
            texture = self._texture(rng, widths[number], ends[1] - ends[0])
            zoom = np.array([widths[number], ends[1] - ends[0]]) / texture.shape[1::-1]
            to_board = np.array([[zoom[0], 0, left], [0, zoom[1], ends[0]], [0, 0, 1]])
            rgba = cv2.warpPerspective(texture, to_scene @ to_board, (width, height))
            opacity = rgba[..., 3]
            if rng.random() < 0.4:  # the board's own shadow
                shift = np.column_stack([np.eye(2), rng.normal(0, 2, 2)])
                shadow = cv2.blur(cv2.warpAffine(opacity, shift, (width, height)), (3, 3))
                pixels *= (1 - rng.uniform(0.2, 0.8) * shadow * (1 - wood))[..., None]
            pixels *= 1 - opacity[..., None]
            pixels += rgba[..., :3] * (colour * np.exp(rng.normal(0, 0.06))).astype(np.float32)
            reach = np.ones((_SEAM_WIDTH + 1, _SEAM_WIDTH + 1), np.uint8)
            seams = np.maximum(seams, cv2.dilate(wood, reach) * cv2.dilate(opacity, reach))
            wood = np.minimum(wood + opacity, 1)
            left += widths[number] + gaps[(number + 1) % count]
        return wood, seams, angle

    def _texture(self, rng: np.random.Generator, width: float, length: float) -> Array:
        """Give RGBA wood at about this size, as ratios to its colour."""
        squeeze = rng.choice([rng.uniform(0.5, 1.5), rng.uniform(1, 4)], p=[0.7, 0.3])
        tiles_needed = length / width * squeeze
        drawn = rng.choice(len(self._tiles), min(math.ceil(tiles_needed), 24))
        if rng.random() < 0.5:  # one frame and its mirror images, as real boards have no joins
            drawn[:] = drawn[0]
        strip = np.concatenate([self._tiles[i][:: (-1) ** n] for n, i in enumerate(drawn)])
        shown = rng.uniform(0.3, 1) if rng.random() < 0.4 else 1  # a narrow board, or a close view
        strip = strip[: max(int(shown * tiles_needed * _TILE), 16), -int(shown * _TILE) :]
        size = (max(round(width), 2), max(round(length), 2))
        smoothing = cv2.INTER_AREA if rng.random() < 0.6 else cv2.INTER_LINEAR
        ratios = cv2.resize(strip, size, interpolation=smoothing) / np.float32(128)
        if rng.random() < 0.2:  # the even, straight grain of a quarter-sawn board
            lines = np.sin(np.arange(size[0]) * rng.uniform(0.5, 3)) * rng.uniform(0.01, 0.07)
            ratios = cv2.blur(ratios, (5, 41)) ** 0.5 + (lines[:, None] * (1, 1.3, 1.8)).astype(
                "f4"
            )
        ratios = np.maximum(1 + (ratios - 1) * np.float32(math.exp(rng.normal(-0.1, 0.45))), 0)
        for _ in range(rng.choice([0, 0, 1, 3])):  # black knots and lit holes belong to the board
            spot = (rng.random(2) * size, width * rng.uniform(0.08, 0.45, 2), rng.uniform(0, 180))
            cv2.ellipse(ratios, spot, [rng.choice([0.1, 0.3, 0.5, 4])] * 3, cv2.FILLED)
        return cv2.cvtColor(ratios, cv2.COLOR_RGB2RGBA)


def _square(pixels: Array) -> Array:
    return cv2.resize(pixels, (_TILE, _TILE), interpolation=cv2.INTER_AREA)


def _wood_alone(example: Example) -> Array | None:
    """Give the wood of an example that it fills from end to end, with its colour at 128."""
    columns = np.flatnonzero(example.pixels[..., 3].all(axis=0))
    if len(columns) < example.pixels.shape[1] / 2:
        return None
    trim = 1 + len(columns) // 60
    wood = _square(example.pixels[:, columns[trim] : columns[-trim], :3])
    return cv2.transform(wood, np.diag(128 / example.colour))


def _viewpoint(rng: np.random.Generator, angle: float, height: int, width: int) -> Array:
    """Draw the 3x3 map from across and along the boards to the scene, maybe at a slant."""
    cos, sin = math.cos(angle), math.sin(angle)
    slant = rng.normal(0, 0.15, 2) / (width, height) if rng.random() < 0.25 else (0, 0)
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [*slant, 1]])
    return np.array([[1, 0, width / 2], [0, 1, height / 2], [0, 0, 1]]) @ turn


def _ends(rng: np.random.Generator, height: int) -> Array:
    """Draw where a board starts and stops, from the scene's middle. Either may be out of view."""
    reach = np.where(rng.random(2) < 0.5, 0.8, rng.choice([0.48, 0.3], 2) - rng.uniform(0, 0.2, 2))
    if rng.random() < 0.1:  # it is only just coming into view
        reach = np.array([0.8, -rng.uniform(0, 0.3)])[:: rng.choice([-1, 1])]
    return reach * (-height, height)


def _wood_colour(rng: np.random.Generator, is_backlit: bool) -> Array:
    """Draw a species and its light: from white spruce to brown oak, and from dim to clipped."""
    hue = np.array([1, rng.uniform(0.72, 0.9), rng.uniform(0.52, 0.66)]) ** rng.uniform(-0.15, 1.4)
    levels = [rng.uniform(0.14, 0.45), rng.uniform(0.45, 0.95), rng.uniform(0.85, 1.15)]
    return (
        hue
        * np.exp(rng.normal(0, 0.04, 3))
        * rng.choice(levels, p=[0.8, 0.2, 0] if is_backlit else [0.2, 0.58, 0.22])
    )


def _hide_ends(
    rng: np.random.Generator, pixels: Array, wood: Array, seams: Array, *, brightest: float
) -> None:
    """Put a part of the machine in front of an end or both, as conveyors are from below."""
    height, width = wood.shape
    surface = random_surface(rng, height, width)
    surface *= min(brightest * rng.uniform(0.2, 1) / (surface.mean() + 1e-3), 1)
    top, bottom = (rng.uniform(0.03, 0.38, 2) * height).astype(int)
    for rows in [slice(0, top), slice(height - bottom, height)][: rng.choice([1, 2, 2])]:
        pixels[rows], wood[rows], seams[rows] = surface[rows], 0, 0


def _cast_shadows(rng: np.random.Generator, pixels: Array, wood: Array) -> None:
    """Light the scene unevenly, and maybe lay a shadow or a glare on it, mostly lengthwise."""
    height, width = wood.shape
    gain = np.exp(rng.uniform(0, 0.3) * smooth_noise(rng, height, width, rng.uniform(2, 4, 2)))
    y, x = np.ogrid[:height, :width]
    if rng.random() < 0.3:  # a lens is darker towards its corners
        gain *= 1 - rng.uniform(0, 1.2) * ((x / width - 0.5) ** 2 + (y / height - 0.5) ** 2)
    if rng.random() < 0.25:
        angle = rng.choice([0, rng.normal(0, 0.1), rng.uniform(0, 3.14)]) + rng.choice([0, np.pi])
        beyond = (x - rng.uniform(0.1, 0.9) * width) * math.cos(angle)
        beyond = beyond + (y - rng.uniform(0.1, 0.9) * height) * math.sin(angle)
        shadow = np.clip(0.5 + beyond / rng.choice([1, 4, 15]), 0, 1)
        gain *= 1 - rng.uniform(0.25, 0.92) * shadow * (wood if rng.random() < 0.2 else 1)
    pixels *= gain[..., None]
    if rng.random() < 0.1:
        (centre_x, centre_y), (wide, long) = rng.random(2) * (width, height), rng.uniform(5, 40, 2)
        glare = np.exp(-(((x - centre_x) / wide) ** 2) - ((y - centre_y) / long) ** 2)
        pixels += (rng.uniform(0.2, 1.2) * glare)[..., None]


def _photograph(rng: np.random.Generator, pixels: Array) -> Array:
    """Take the picture, with a camera's colour cast, haze, blur, noise and clipping."""
    saturation = 0 if rng.random() < 0.12 else math.exp(rng.normal(0, 0.2))
    cast = np.exp(rng.normal(0, 0.08 * min(saturation, 1), (3, 1)))
    mix = (saturation * np.eye(3) + (1 - saturation) / 3) * cast
    haze = rng.uniform(0, 0.6) ** 2 * 2 if rng.random() < 0.15 else 0
    pixels = cv2.transform(
        pixels, 255 * np.column_stack([mix * (1 - haze), np.full(3, 0.7 * haze)])
    )
    if rng.random() < 0.3:
        pixels = cv2.GaussianBlur(pixels, (0, 0), rng.uniform(0.4, 1.5))
    if rng.random() < 0.6:
        noise = rng.standard_normal((*pixels.shape[:2], 1), np.float32)
        if rng.random() < 0.4:  # as compression leaves it
            noise = 3 * cv2.blur(noise, rng.integers(2, 6, 2).tolist())[..., None]
        pixels += noise * np.float32(math.exp(rng.uniform(-1.5, 1.6)))
    return cv2.convertScaleAbs(np.maximum(pixels, 0))
