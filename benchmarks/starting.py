"""How long a command takes on one picture, against importing the libraries that it needs."""

import compileall
import os
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import timber
from PIL import Image
from sampling import PART_GROUP, sample, some_parts
from timing import FLAWSCOPE, Setting, medians_ms, say

import flawscope
from flawscope import parts

_IMPORTS = "import numpy, cv2, onnxruntime"


def one_picture(setting: Setting) -> None:
    """Each command when its kernels are compiled, and the wait for the compiler on a first run."""
    compileall.compile_dir(Path(flawscope.__file__).parent, quiet=1)  # as installing does
    scratch, casting = setting.scratch, setting.data / "parts" / "casting"
    part, board = sample(casting / "val" / "defective", 1)[0], scratch / "board.jpg"
    Image.fromarray(timber.four_metre_board(setting.data / "wood")).save(board, quality=92)
    (scratch / "products.csv").write_text("name,length_mm,price\nblock,40,1\nrail,100,4\n")
    inspect = ("boards", "inspect", board, "--mm-per-px", "0.258,0.888")
    commands = {
        "--help": ("--help",),
        "boards inspect": inspect,
        "boards inspect --products": (*inspect, "--products", scratch / "products.csv"),
    }
    for defective in (0, 15):
        model = scratch / f"{defective}.flaw"
        parts.train(some_parts(scratch, casting, 100, defective), group=PART_GROUP).save(model)
        name = f"parts inspect, model of {defective} defective"
        commands[name] = ("parts", "inspect", part, "--model", model)

    def run(command: tuple[object, ...], **environment: str) -> None:
        whole = [str(word) for word in command]
        subprocess.run(whole, env=os.environ | environment, check=True, stdout=subprocess.DEVNULL)

    def first_run(command: tuple[object, ...]) -> None:
        run(command, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=scratch))

    imports = partial(run, (sys.executable, "-c", _IMPORTS), ORT_DISABLE_TELEMETRY="1")
    for name, arguments in commands.items():
        later_run = partial(run, (*FLAWSCOPE, *arguments))
        baseline, later = medians_ms(imports, later_run, rounds=9)
        say(name, f"{later / 1000:.2f} s, {later / baseline:.1f}x imports ({baseline:.0f} ms)")
        [first] = medians_ms(partial(first_run, (*FLAWSCOPE, *arguments)), rounds=1)
        say("  more on the first run", f"{(first - later) / 1000:.1f} s")
