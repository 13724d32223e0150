"""Which pictures are learned from, when not all of them fit."""

from types import SimpleNamespace

import numpy as np
import pytest

from flawscope.parts.methods.method import Labels
from flawscope.parts.methods.patch.method import PatchMethod, zoom_for
from flawscope.parts.training.learners import choose_learners


@pytest.mark.parametrize(
    ("has_good", "pictures", "learned"),
    [
        (True, [200, 10, 10, 10, 10, 10], [20, 4, 4, 4, 4, 4]),
        (True, [200, 2, 50], [20, 2, 18]),
        (True, [200, 3, 3], [34, 3, 3]),
        (True, [10, 50, 50], [10, 15, 15]),
        (False, [200, 50, 50, 50], [10, 10, 10, 10]),
    ],
)
def test_good_parts_get_half_the_room(has_good, pictures, learned):
    numbers, size = np.repeat(np.arange(len(pictures)), pictures), np.array([4000.0, 3000.0])
    labels = Labels(numbers, np.arange(len(numbers)), len(pictures), has_good, supervised=True)
    parts = SimpleNamespace(labels=labels, usual_size=size, is_jostled=True)
    chosen = choose_learners(parts, [PatchMethod(None, zoom_for(size))])
    assert np.bincount(numbers[chosen]).tolist() == learned
