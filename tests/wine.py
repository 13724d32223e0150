"""The tests that Wine 8 cannot run, though Windows should. They are skipped only under Wine."""

import ctypes
import sys

_NO_LINKS = "Wine says that it has made a symbolic link, but makes none"

CANNOT_RUN = {
    "test_events_follow_a_swapped_folder[-True]": _NO_LINKS,
    "test_events_follow_a_swapped_folder[left-True]": _NO_LINKS,
    "test_a_subfolder_that_is_unmounted_or_unlinked_or_closed": _NO_LINKS,
}

NO_SCREEN = "Failed to create DXGI factory.\n"
"""What loading ONNX Runtime prints under a Wine that has no screen."""

IS_WINE = sys.platform == "win32" and hasattr(ctypes.WinDLL("ntdll"), "wine_get_version")
