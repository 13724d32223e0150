"""How kernels are compiled.

The first run waits for the compiler, so kernels are kept small. They cannot allocate: Python makes
their arrays. Those of SFD do without `min` and `max`, which Numba would have to compile too.
Python calls them in turn, as a function is compiled once more in each kernel that calls it.
"""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, cast

import numba
from numba.extending import register_jitable

_OPTIONS = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "_nrt": False,  # Numba has no public way to leave out its counts of references to arrays
}


def kernel[F: Callable[..., Any]](function: F) -> F:
    """Compile on first use, release the GIL, and keep the machine code where that is possible."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # neither the install nor the home folder can be written
        compiled.enable_caching()
    return cast(F, compiled)


def in_kernels[F: Callable[..., Any]](**options: Any) -> Callable[[F], F]:
    """Let kernels call a function, which is compiled with these further options of Numba's."""
    return cast(Callable[[F], F], register_jitable(**_OPTIONS, **options))
