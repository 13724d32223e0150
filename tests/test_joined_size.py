import tracemalloc

import numpy as np
from helpers import png

from flawscope.boards.options import BoardOptions
from flawscope.core.pictures import Encoded


def test_frames_over_the_limit_are_refused_before_they_are_decoded(timber):
    frame = png(np.full((2000, 2000), 99, np.uint8))
    options = BoardOptions(join="(.*)_")
    [board] = timber.group([Encoded(f"b_{n}.png", frame) for n in range(44)], options)
    tracemalloc.start()
    try:
        [(failure, picture)] = timber.inspect_workpiece(board, options)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert failure.error == "the frames from b_0.png on pass the limit of 175 megapixels"
    assert picture.name == "b_0.png"
    assert peak < 3 * 2000 * 2000
