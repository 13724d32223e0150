"""The files of the demonstration's line: a video of its belt, its products and its station."""

from pathlib import Path

import cv2

from flawscope.core.arrays import Pixels
from flawscope.core.errors import FlawscopeError
from flawscope.core.threads import parallel_map
from flawscope.demo.belt import Belt, belt_frames, varying_speeds
from flawscope.demo.boards import Flaw, generate_board, random_flaws
from flawscope.demo.files import BOARD_MM_PER_PX, write_products
from flawscope.io.atomic import write_file

_BELT = Belt(size=(640, 360), gap=400)
_FRAMES_PER_SECOND = 30
_PIXELS_A_FRAME = 24
_BOARD_LENGTH_MM = 1000
_FLAWS_OF_EACH_BOARD = (0, 2, 1, 9, 4)
_REJECTED_BOARD, _RUINOUS = 2, Flaw("dead_knot", 500, 70, 75, 85)

_STATION = f"""\
model = "timber"
mm_per_px = {BOARD_MM_PER_PX}
rules = "appearance"
products = "products.csv"

[source]
video = "belt.avi"          # on a line, such as: camera = "usb:0"
loop = true
trigger = "continuous"

[plc]
modbus = "127.0.0.1:0"      # port 0 is any that is free; a real PLC needs a fixed one

[page]
port = 0
"""


def write_line(folder: Path) -> Path:
    """Write everything, and give the station file."""
    _film_belt(folder / "belt.avi")
    write_products(folder / "products.csv")
    write_file(folder / "station.toml", _STATION)
    return folder / "station.toml"


def _film_belt(path: Path) -> None:
    codec = cv2.VideoWriter.fourcc(*"MJPG")
    writer = cv2.VideoWriter(str(path), codec, _FRAMES_PER_SECOND, _BELT.size)
    if not writer.isOpened():
        raise FlawscopeError(f"cannot write {path}")
    try:
        boards = parallel_map(_board, range(len(_FLAWS_OF_EACH_BOARD)))
        for frame in belt_frames(boards, varying_speeds(_PIXELS_A_FRAME), _BELT):
            writer.write(cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2BGR))
    finally:
        writer.release()


def _board(number: int) -> Pixels:
    flaws = random_flaws(number, _FLAWS_OF_EACH_BOARD[number], _BOARD_LENGTH_MM)
    if number == _REJECTED_BOARD:
        flaws = [_RUINOUS]
    scale = (BOARD_MM_PER_PX, BOARD_MM_PER_PX)
    return generate_board(
        flaws, length_mm=_BOARD_LENGTH_MM, mm_per_px=scale, margin_mm=(0, 0), seed=number
    ).pixels
