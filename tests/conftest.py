import json
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

import flawscope
from flawscope.cli.main import main
from flawscope.demo.boards import Flaw, generate_board

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

SHARED = Path(__file__).parents[2] / "shared" / "data"


class Ran(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def lines(self):
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def cli(capsys, monkeypatch):
    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["flawscope", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return Ran(stopped.value.code or 0, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def timber():
    return flawscope.load()


@pytest.fixture(scope="session")
def board():
    """Three plain knots, at 0.5 mm a pixel."""
    flaws = [
        Flaw("dead_knot", 70, 40, 16, 18),
        Flaw("live_knot", 200, 95, 22, 25),
        Flaw("dead_knot", 320, 70, 12, 14),
    ]
    return generate_board(flaws)


@pytest.fixture(scope="session")
def real_data():
    if not SHARED.is_dir():
        pytest.skip("the public data sets are not beside the checkout")
    return SHARED
