"""The demonstration's pictures, written as a camera would leave them."""

from pathlib import Path

from flawscope.core.threads import parallel_map
from flawscope.demo.boards import generate_board, random_flaws
from flawscope.io.atomic import write_file
from flawscope.report.overlay import encode

BOARD_MM_PER_PX = 0.5
_BOARD_LENGTH_MM = 1000


def write_boards(folder: Path) -> list[Path]:
    """Six boards, from clear to knotty, lying along x."""

    def write(number: int) -> Path:
        flaws = random_flaws(number, (0, 1, 2, 4, 6, 9)[number], _BOARD_LENGTH_MM)
        scale = (BOARD_MM_PER_PX, BOARD_MM_PER_PX)
        board = generate_board(
            flaws, length_mm=_BOARD_LENGTH_MM, mm_per_px=scale, margin_mm=(14, 14), seed=number
        )
        path = folder / f"board-{number + 1}.jpg"
        write_file(path, encode(board.pixels.swapaxes(0, 1).copy(), quality=93))
        return path

    return list(parallel_map(write, range(6)))
