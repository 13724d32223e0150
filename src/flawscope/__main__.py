"""The process of the `flawscope` command, which `python -m flawscope` starts too."""

import gc
import os
import threading

_START_UP_S = 2


def run() -> None:
    """Run the command, without work that only lengthens its start."""
    # Pydantic would look through every installed package for plug-ins.
    os.environ.setdefault("PYDANTIC_DISABLE_PLUGINS", "__all__")
    _collect_garbage_later()
    from flawscope.cli.main import main

    main()


def _collect_garbage_later() -> None:
    """Importing makes many objects that last, and the collector would go over them repeatedly."""
    gc.disable()
    timer = threading.Timer(_START_UP_S, gc.enable)
    timer.daemon = True
    timer.start()


if __name__ == "__main__":
    run()
