"""From a sawmill's frames to the board finder's graph."""

from collections.abc import Sequence
from pathlib import Path

from flawscope.boards.training.board_finder.network import BoardFinder, board_loss
from flawscope.boards.training.board_finder.scenes import Scenes
from flawscope.boards.training.examples import Example
from flawscope.boards.training.net.export import in_8_bits
from flawscope.boards.training.net.loop import Run, descend
from flawscope.boards.training.painting.paint import painted_examples

_RATE = 5e-3
_PAINTED_FROM_EVERY = 5


def train_board_finder(
    examples: Sequence[Example], kinds: Sequence[str], *, minutes: float, checkpoint: Path
) -> bytes:
    """Learn to tell this wood, also with flaws painted on, from any background."""
    scenes = Scenes([*examples, *painted_examples(examples[::_PAINTED_FROM_EVERY], kinds)])
    network = BoardFinder()
    run = Run(60 * minutes, _RATE, anchor=None, checkpoint=checkpoint, fingerprint="")
    descend(network, scenes.batch, board_loss, run, lambda share: None)
    return in_8_bits(network, scenes.batch, minutes=minutes)
