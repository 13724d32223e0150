"""Which painters are used, and how often."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from flawscope.boards.detectors.net.layout import AREA, SPOT
from flawscope.boards.training.examples import Example
from flawscope.boards.training.painting import flaws, harmless, knots
from flawscope.boards.training.painting.canvas import Canvas
from flawscope.core.threads import parallel_map

Painter = Callable[[Canvas], None]

PAINTED_FORMS = {"hole": SPOT, "other": AREA, "stain": AREA, "wane": AREA}
"""A network that learns from scratch gets these kinds without any label of them."""

_FLAWS: list[tuple[Painter, set[str], float]] = [
    (knots.drawn_knot, {"live_knot", "dead_knot", "cracked_knot"}, 2.0),
    (flaws.hole, {"hole"}, 1.2),
    (flaws.worm_holes, {"hole"}, 0.25),
    (flaws.wane, {"wane"}, 1.0),
    (flaws.stain, {"stain"}, 1.0),
    (flaws.split, {"crack"}, 1.2),
    (flaws.pith, {"pith"}, 0.5),
    (flaws.rot, {"other"}, 0.8),
    (flaws.foreign_matter, {"other"}, 0.5),
]
"""Each painter, the kinds that the network must have for it to be used, and its odds."""
_COPIED_KNOT_ODDS = 2.5
_UNDER_THE_FLAWS = [(harmless.bold_grain, 0.2)]
_OVER_THE_FLAWS = [
    (harmless.saw_marks, 0.25),
    (harmless.rough_surface, 0.25),
    (harmless.pencil, 0.25),
    (harmless.stamp, 0.25),
]
"""Each painter and its chance."""
_MOST_EXAMPLES = 8000
"""At half a megabyte each."""
_PER_REAL_EXAMPLE = 2


def painted_examples(examples: Sequence[Example], kinds: Sequence[str]) -> list[Example]:
    """Make more examples from these, with up to two flaws and some harmless marks on each."""
    usable = [(painter, odds) for painter, needed, odds in _FLAWS if needed <= set(kinds)]
    if originals := knots.knots_to_copy(examples, kinds):
        usable.append((partial(knots.copied_knot, originals=originals), _COPIED_KNOT_ODDS))
    odds = np.array([odds for _, odds in usable])

    def paint(number: int) -> Example:
        canvas = Canvas(examples[number % len(examples)], kinds, np.random.default_rng(number))
        painters: list[Painter] = [p for p, chance in _UNDER_THE_FLAWS if canvas.chance(chance)]
        for _ in range(canvas.rng.choice([0, 1, 1, 2, 2]) if usable else 0):
            painters.append(usable[canvas.rng.choice(len(usable), p=odds / odds.sum())][0])
        painters += [painter for painter, chance in _OVER_THE_FLAWS if canvas.chance(chance)]
        for painter in painters:
            painter(canvas)
        return canvas.example()

    return list(parallel_map(paint, range(min(_PER_REAL_EXAMPLE * len(examples), _MOST_EXAMPLES))))
