"""What a command must not import, as it would only keep the user waiting."""

import subprocess
import sys
from pathlib import Path

STORED = Path(__file__).with_name("stored") / "2"
_LIST_MODULES = """
import sys
from flawscope.__main__ import run
try:
    run()
finally:
    print(*sys.modules, file=sys.stderr)
"""


def modules_of(*arguments):
    command = [sys.executable, "-c", _LIST_MODULES, *map(str, arguments)]
    return set(subprocess.run(command, capture_output=True, check=True, text=True).stderr.split())


def test_planning_cuts_needs_no_compiler(tmp_path):
    products = tmp_path / "products.csv"
    products.write_text("name,length_mm,price\nblock,40,1\n")
    board = STORED / "board.png"
    modules = modules_of("boards", "inspect", board, "--mm-per-px", 0.6, "--products", products)
    assert "flawscope.boards.grading.best_cuts" in modules
    assert "numba" not in modules


def test_inspecting_a_part_leaves_out_what_training_and_large_batches_need():
    modules = modules_of("parts", "inspect", STORED / "part.png", "--model", STORED / "patch.flaw")
    assert not modules & {"numba", "scipy", "multiprocessing", "numpy.ma", "numpy.random"}


def test_numba_loads_without_linear_algebra():
    modules = modules_of("parts", "inspect", STORED / "part.png", "--model", STORED / "sfd.flaw")
    assert "numba" in modules
    assert "scipy.linalg" not in modules
