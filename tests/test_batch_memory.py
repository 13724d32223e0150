"""A batch keeps no more of a result than it will write."""

from pathlib import Path

import flawscope
from flawscope.batch.run import run_batch
from flawscope.boards.options import BoardOptions

STORED = Path(__file__).with_name("stored") / "2"


def test_heat_arrays_are_not_kept():
    model, picture = flawscope.load(STORED / "patch.flaw"), STORED / "part.png"
    [kept], alone = run_batch(model, BoardOptions(), [picture]), model.inspect(picture)
    assert kept.heat is None and alone.heat is not None
    assert kept.heat_png == alone.heat_png
