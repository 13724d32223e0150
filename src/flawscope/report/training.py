"""The report on the training of a model of either job."""

import os
from pathlib import Path

from flawscope.boards.inspector import BoardInspector
from flawscope.io.atomic import write_file
from flawscope.parts.inspector import PartInspector
from flawscope.report.boards.training import board_training_report
from flawscope.report.identity import Model
from flawscope.report.page import render_page
from flawscope.report.parts.training import part_training_report
from flawscope.report.wording import Reword, in_plain_words


def training_page(model: Model, *, name: str, reword: Reword) -> str:
    """Give the report as HTML."""
    if isinstance(model, BoardInspector):
        return render_page(board_training_report(model, name), reword)
    assert isinstance(model, PartInspector)
    return render_page(part_training_report(model, name), reword)


def write_training_report(
    model: Model, path: str | os.PathLike[str], *, name: str = "", reword: Reword = in_plain_words
) -> Path:
    """Write one HTML file that says what training showed of `model`, and return its path."""
    write_file(Path(path), training_page(model, name=name, reword=reword))
    return Path(path)
