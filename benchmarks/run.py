"""Run the benchmarks. With no names, all that time something."""

import argparse
import tempfile
from pathlib import Path

import board_accuracy
import commands
import headlines
import part_accuracy
import serving
import training
from timing import Setting

import flawscope

SPEED = {
    "boards": headlines.board_speed,
    "sfd": headlines.sfd_speed,
    "parts": headlines.part_speed,
    "cutting": headlines.decision_speed,
    "board-commands": commands.board_commands,
    "part-commands": commands.part_commands,
    "many-parts": commands.many_parts,
    "helpers": commands.helper_processes,
    "http": serving.overhead,
    "soak": serving.soak,
}
ACCURACY = {
    "net-accuracy": board_accuracy.detection,
    "bow-accuracy": board_accuracy.bag_of_words,
    "yolo-accuracy": board_accuracy.yolo,
    "fine-tuning": training.fine_tuning,
    "optimisers": training.optimisers,
    "grade-accuracy": board_accuracy.decisions,
    "part-accuracy": part_accuracy.detection,
    "patchcore-accuracy": part_accuracy.peers,
    "false-rejects": part_accuracy.calibration,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds wood/ and parts/")
    parser.add_argument("names", nargs="*", help=", ".join(SPEED | ACCURACY))
    parser.add_argument("--peers", type=Path, help="a Python that has ultralytics and anomalib")
    parser.add_argument("--soak-seconds", type=float, default=300)
    given = parser.parse_args()
    for benchmark in [(SPEED | ACCURACY)[name] for name in given.names or SPEED]:
        flawscope.set_threads(None)
        with tempfile.TemporaryDirectory() as scratch:
            peers = given.peers and given.peers.absolute()
            benchmark(Setting(given.data.absolute(), peers, Path(scratch), given.soak_seconds))
