"""The demonstration's pictures, written as a camera would leave them."""

from pathlib import Path

from flawscope.core.threads import parallel_map
from flawscope.demo.boards import generate_board, random_flaws
from flawscope.demo.parts import FLAWS, generate_weld
from flawscope.io.atomic import write_file
from flawscope.io.encoding import encode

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


def write_products(path: Path) -> Path:
    """A short list of clear pieces."""
    write_file(path, "name,length_mm,price\nblock,100,1\nrail,300,4\nstile,600,10\n")
    return path


def write_welds(folder: Path) -> Path:
    """A data set of welds, with `train` and `val`."""
    counts = {"train": (100, 5), "val": (6, 2)}
    jobs = [
        (split, flaw)
        for split, (good, flawed) in counts.items()
        for flaw in [None] * good + [*FLAWS] * flawed
    ]

    def write(seed: int) -> None:
        split, flaw = jobs[seed]
        path = folder / split / (flaw or "good") / f"weld-{seed + 1}.jpg"
        write_file(path, encode(generate_weld(seed, flaw)[0], quality=95), durable=False)

    list(parallel_map(write, range(len(jobs))))
    return folder
