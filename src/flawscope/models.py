"""Opening a model of either job."""

import os
from pathlib import Path
from typing import Any, TypeVar, overload

from flawscope.boards.inspector import SHIPPED, BoardInspector
from flawscope.core.errors import FlawscopeError
from flawscope.io.modelfile import ModelFile
from flawscope.parts.inspector import PartInspector

Model = BoardInspector | PartInspector
M = TypeVar("M", BoardInspector, PartInspector)

TIMBER = "timber"


@overload
def load(path: None = None) -> BoardInspector: ...
@overload
def load(path: str | os.PathLike[str]) -> Any: ...
def load(path: str | os.PathLike[str] | None = None) -> Model:
    """Open a `.flaw` file as a `BoardInspector` or a `PartInspector`.

    With no path, or `timber`, it is the timber model that ships with Flawscope.
    """
    file = model_path(path)
    try:
        contents = ModelFile.read(file)
        job = contents.setting("job", str)
        if job not in ("boards", "parts"):
            raise FlawscopeError(f"its job, '{job}', is unknown to this Flawscope; upgrade")
        return (BoardInspector if job == "boards" else PartInspector).restore(contents)
    except FlawscopeError as error:
        raise FlawscopeError(f"cannot load the model {file}: {error}") from error


def load_as(kind: type[M], path: str | os.PathLike[str] | None) -> M:
    """`load`, refusing a model for the other job."""
    model = load(path)
    if not isinstance(model, kind):
        job = model.describe()["job"]
        raise FlawscopeError(f"{path} is a model for {job}; use it with 'flawscope {job}'")
    return model


def model_path(path: str | os.PathLike[str] | None) -> Path:
    """The file that `load` would open."""
    shipped = path is None or (os.fspath(path) == TIMBER and not Path(path).is_file())
    return SHIPPED if shipped or path is None else Path(path)
