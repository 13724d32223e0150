"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use, release the GIL, and keep the machine code where that is possible."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    with suppress(RuntimeError):  # neither the install nor the home folder can be written
        compiled.enable_caching()
    return cast(F, compiled)
