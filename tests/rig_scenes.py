"""Pictures through a pinhole camera and OpenCV's lens model, which is not the rig's own."""

import tempfile
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from flawscope.demo.boards import DARK_BELT, Flaw, generate_board
from flawscope.report.rig_sheet import PNG_PX_PER_MM, write_sheet

TEXTURE_MM = 0.25
BOARD_MM = (600, 140)
KNOTS = (
    Flaw("dead_knot", 60, 45, 18, 20),
    Flaw("dead_knot", 290, 90, 26, 30),
    Flaw("dead_knot", 535, 60, 14, 16),
)


@cache
def sheet_texture(paper="a4"):
    with tempfile.TemporaryDirectory() as folder:
        write_sheet(Path(folder) / "sheet.png", paper)
        printed = np.array(Image.open(Path(folder) / "sheet.png").convert("RGB"))
    third = round(PNG_PX_PER_MM * TEXTURE_MM)
    small = cv2.resize(printed, None, fx=1 / third, fy=1 / third, interpolation=cv2.INTER_AREA)
    return (25 + small * 0.8).astype(np.uint8)


@cache
def board_texture(seed=0, size_mm=BOARD_MM):
    """A board that runs along x."""
    board = generate_board(
        KNOTS,
        length_mm=size_mm[0],
        width_mm=size_mm[1],
        mm_per_px=(TEXTURE_MM, TEXTURE_MM),
        margin_mm=(0, 0),
        seed=seed,
    )
    return cv2.transpose(board.pixels)


def turn(degrees):
    return cv2.Rodrigues(np.array([0, 0, np.radians(degrees)]))[0]


@dataclass(frozen=True)
class Scene:
    """A camera that looks at the belt's origin, leaning by `tilt` about the axis at `towards`."""

    size: tuple = (1280, 800)
    mm_per_px: float = 0.62
    distance_mm: float = 800
    tilt: float = 25
    towards: float = 0
    lens: tuple = (-0.18, 0.03)
    off_centre_px: tuple = (9, -6)
    dark_corners: float = 0.0
    belt: tuple = DARK_BELT

    @cached_property
    def on_belt(self):
        """Where each pixel's ray meets the belt, in mm."""
        focal = self.distance_mm / self.mm_per_px
        middle = np.array(self.size) / 2 + self.off_centre_px
        pixels = np.stack(np.meshgrid(*(np.arange(side) + 0.5 for side in self.size)), axis=-1)
        bent = ((pixels - middle) / focal).astype(np.float32)
        radii = np.linspace(0, 1.3 * np.hypot(*middle) / focal, 2000)
        bent_radii = radii * (1 + self.lens[0] * radii**2 + self.lens[1] * radii**4)
        seen = np.linalg.norm(bent, axis=-1, keepdims=True) + 1e-9
        rays = np.dstack([bent * np.interp(seen, bent_radii, radii) / seen, np.ones_like(seen)])
        lean = cv2.Rodrigues(np.radians(self.tilt) * turn(self.towards)[:, 0])[0]
        rays, camera = rays @ lean.T, -self.distance_mm * lean[:, 2]
        return (camera[:2] - rays[..., :2] * camera[2] / rays[..., 2:]).astype(np.float32)

    @cached_property
    def light(self):
        x, y = np.meshgrid(*(np.linspace(-1, 1, side, dtype=np.float32) for side in self.size))
        return 1 - self.dark_corners * (0.7 * x**2 + 0.3 * y**2)

    def shoot(self, texture=None, at=(0, 0), degrees=0, *, zoom=1, warp=None, seed=0):
        """Picture a texture whose middle lies `at`. `warp` moves its points, given in mm."""
        pixels = np.full((*self.size[::-1], 3), self.belt, np.uint8)
        if texture is not None:
            own_mm = cv2.transform(self.on_belt - np.float32(at), turn(-degrees)[:2, :2] / zoom)
            if warp:
                own_mm = warp(own_mm)
            places = own_mm / TEXTURE_MM + np.float32(texture.shape[1::-1]) / 2 - 0.5
            padded = cv2.copyMakeBorder(texture, *[16] * 4, cv2.BORDER_CONSTANT, value=self.belt)
            soft = cv2.GaussianBlur(padded, (0, 0), 0.45 * self.mm_per_px / TEXTURE_MM)
            places = (places + 16).astype(np.float32)
            pixels = cv2.remap(soft, places, None, cv2.INTER_LINEAR, borderValue=self.belt)
        noise = np.random.default_rng(seed).standard_normal(self.light.shape, np.float32)
        lit = pixels * self.light[..., None] + 2 * noise[..., None]
        return lit.clip(0, 255).astype(np.uint8)

    def sheet(self, at=(0, 0), degrees=10, paper="a4", **more):
        return self.shoot(sheet_texture(paper), at, degrees, **more)

    def board(self, at=(0, 0), degrees=0, seed=0, **more):
        return self.shoot(board_texture(seed), at, degrees, seed=seed, **more)

    def boards(self):
        return [pixels.copy() for pixels in self._boards]

    @cached_property
    def _boards(self):
        places = [((0, -80), 1), ((10, 0), -2), ((-10, 80), 0)]
        return [self.board(at, degrees, seed) for seed, (at, degrees) in enumerate(places)]

    def true_length_errors(self, camera, reach_mm=(300, 150), length_mm=140):
        """The shares by which `camera` mismeasures lengths near the middle of the belt."""
        rng = np.random.default_rng(0)
        ends = rng.integers((0, 0), self.size, (40_000, 2, 2))
        true = self.on_belt[ends[..., 1], ends[..., 0]]
        lengths = np.linalg.norm(true[:, 0] - true[:, 1], axis=-1)
        used = (np.abs(true) < reach_mm).all(axis=(1, 2)) & (np.abs(lengths - length_mm) < 30)
        measured = camera.to_mm(ends[used] + 0.5)
        return np.linalg.norm(measured[:, 0] - measured[:, 1], axis=-1) / lengths[used] - 1


def painted_knots(pixels, mm_per_px):
    """The long and short axes of the dark patches on a board, in mm, found with no model."""
    red = cv2.GaussianBlur(pixels[..., 0], (0, 0), 0.7)
    wood = (red > 0.62 * np.median(red[red > 100])).astype(np.uint8)
    rims, nesting = cv2.findContours(wood, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_NONE)
    holes = [rim for rim, links in zip(rims, nesting[0], strict=True) if links[3] >= 0]
    knots = [(rim * mm_per_px).astype(np.float32) for rim in holes if cv2.contourArea(rim) > 100]
    return np.array(sorted(sorted(cv2.fitEllipse(knot)[1]) for knot in knots))
