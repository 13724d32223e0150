"""Training a network for a set number of steps, so that a busy PC learns as much as an idle one."""

import itertools
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

MINUTES = 0.25


@contextmanager
def counted_steps(steps, minutes=MINUTES):
    """A training of `minutes` takes so many steps in all, on batches of a quarter of the size."""
    from flawscope.boards.training.net import batches, checker_batches, loop

    clock = itertools.count(step=60 * minutes / steps)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "time", SimpleNamespace(monotonic=clock.__next__))
        patch.setattr(loop, "_SAVE_EVERY_S", 8 * minutes)
        patch.setattr(batches, "_BATCH_PIXELS", batches._BATCH_PIXELS // 4)
        patch.setattr(checker_batches, "_BATCH_SIZE", checker_batches._BATCH_SIZE // 4)
        yield
