"""Opening a model of either job."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

from flawscope import boards, parts
from flawscope.boards.options import BoardOptions
from flawscope.boards.shipped import SHIPPED
from flawscope.core.errors import FlawscopeError
from flawscope.core.inspector import Inspector
from flawscope.io.modelfile import ModelFile, read_model_bytes

if TYPE_CHECKING:  # a job is imported only when a model of it is opened, as that takes time
    from flawscope.boards.inspector import BoardInspector
    from flawscope.parts.inspector import PartInspector

Model = Inspector[BoardOptions]
"""A model of either job. `BoardOptions` holds the options of parts too."""

TIMBER = "timber"


@overload
def load(path: None = None) -> BoardInspector: ...
@overload
def load(path: str | os.PathLike[str]) -> Any: ...
def load(path: str | os.PathLike[str] | None = None) -> Model:
    """Open a `.flaw` file as a `BoardInspector` or a `PartInspector`.

    With no path, or `timber`, it is the timber model that ships with Flawscope.
    """
    file = SHIPPED if path is None or means_timber(path) else Path(path)
    return restore(read_model_bytes(file), name=file)


def restore(content: bytes, *, name: Path) -> Model:
    """Open the content of a model's file. Errors call it `name`."""
    try:
        file = ModelFile.parse(content)
        job = file.setting("job", str)
        if job == "boards":
            return boards.BoardInspector.restore(file)
        if job == "parts":
            return parts.PartInspector.restore(file)
        raise FlawscopeError(f"its job, '{job}', is unknown to this Flawscope; upgrade")
    except FlawscopeError as error:
        raise FlawscopeError(f"cannot load the model {name}: {error}") from error


def load_as[M: (BoardInspector, PartInspector)](
    kind: type[M], path: str | os.PathLike[str] | None
) -> M:
    """`load`, refusing a model for the other job."""
    model = load(path)
    if not isinstance(model, kind):
        job = model.job
        raise FlawscopeError(f"{path} is a model for {job}; use it with 'flawscope {job}'")
    return model


def means_timber(path: str | os.PathLike[str]) -> bool:
    """Whether this is the shipped model's name, and no file's."""
    return os.fspath(path) == TIMBER and not Path(path).is_file()
