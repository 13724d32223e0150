"""The event loop on which the page and the PLC are served.

Windows' usual loop closes the listening port for good if one client hangs up just as it is being
accepted. The station would run on, deaf. So the selector loop is used there, as on other systems.
"""

import asyncio
import math
import sys

new_loop = asyncio.SelectorEventLoop

MOST_CONNECTIONS = 250 if sys.platform == "win32" else math.inf
"""To one port. On Windows this loop fails beyond 512 sockets, and the PLC's has two ports."""
