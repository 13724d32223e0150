"""The process of the `flawscope` command, which `python -m flawscope` starts too."""

import atexit
import gc
import os
import threading

_START_UP_S = 2


def run() -> None:
    """Run the command, without work that only lengthens its start."""
    # Pydantic would look through every installed package for plug-ins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    # OpenBLAS's idle threads would spin for 2**28 cycles, from the moment that NumPy loads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    _collect_garbage_later()
    from flawscope.cli.main import main

    main()


def _collect_garbage_later() -> None:
    """Importing makes many objects that last, and the collector would go over them repeatedly."""
    gc.disable()
    timer = threading.Timer(_START_UP_S, gc.enable)
    timer.daemon = True
    timer.start()
    atexit.register(gc.freeze)  # and again at the end, when the memory is given back anyway


if __name__ == "__main__":
    run()
