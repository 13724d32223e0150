"""Ways to present the same board again, none of which should change its grade."""

from dataclasses import replace

import cv2
import numpy as np
from shots import BELT, Shot


def half_turn(shot: Shot) -> Shot:
    """End for end."""
    return Shot(shot.name, cv2.rotate(shot.pixels, cv2.ROTATE_180), shot.scale)


def quarter_turn(shot: Shot) -> Shot:
    """The camera is mounted the other way."""
    return Shot(shot.name, cv2.rotate(shot.pixels, cv2.ROTATE_90_CLOCKWISE), shot.scale[::-1])


def two_degrees(shot: Shot) -> Shot:
    """Askew, on enough belt for all of it to stay in view."""
    turn = cv2.getRotationMatrix2D((0, 0), 2, 1)[:, :2]
    in_pixels = turn * shot.scale / np.array(shot.scale)[:, None]
    size = np.ceil(np.abs(in_pixels) @ shot.size).astype(int)
    matrix = np.column_stack([in_pixels, (size - in_pixels @ shot.size) / 2])
    pixels = cv2.warpAffine(shot.pixels, matrix, size.tolist(), borderValue=BELT)
    return Shot(shot.name, pixels, shot.scale)


def shifted(shot: Shot) -> Shot:
    """By 5 pixels across and 3 along, with no wood cut off."""
    return Shot(shot.name, np.pad(shot.pixels, ((3, 0), (5, 0), (0, 0)), "edge"), shot.scale)


def dimmed(shot: Shot) -> Shot:
    """To 70%."""
    return replace(shot, pixels=cv2.convertScaleAbs(shot.pixels, alpha=0.7))
