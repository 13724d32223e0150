"""Opening a model of either job."""

import os
from pathlib import Path

from flawscope.boards.inspector import SHIPPED, BoardInspector
from flawscope.core.errors import FlawscopeError
from flawscope.io.modelfile import ModelFile


def load(path: str | os.PathLike[str] | None = None) -> BoardInspector:
    """Open a `.flaw` file; with no path, or `timber`, the shipped timber model."""
    file = (
        SHIPPED if path is None or (path == "timber" and not Path(path).is_file()) else Path(path)
    )
    try:
        return BoardInspector.restore(ModelFile.read(file))
    except FlawscopeError as error:
        raise FlawscopeError(f"cannot load the model {file}: {error}") from error
