"""Run the benchmarks. With no names, all that time something."""

import argparse
import tempfile
from pathlib import Path

import belts
import board_accuracy
import commands
import headlines
import line
import other_rigs
import outlines
import page
import painted_flaws
import part_accuracy
import part_outlines
import part_tolerance
import serving
import spoiling
import starting
import training
from timing import Setting

import flawscope

SPEED = {
    "boards": headlines.board_speed,
    "second-thread": headlines.second_thread,
    "sfd": headlines.sfd_speed,
    "parts": headlines.part_speed,
    "cutting": headlines.decision_speed,
    "start-up": starting.one_picture,
    "board-commands": commands.board_commands,
    "part-commands": commands.part_commands,
    "many-parts": commands.many_parts,
    "helpers": commands.helper_processes,
    "http": serving.overhead,
    "soak": serving.soak,
    "page": page.screens,
    "triggers": line.triggers,
    "fast-belt": line.fast_belt,
}
ACCURACY = {
    "net-accuracy": board_accuracy.detection,
    "bow-accuracy": board_accuracy.bag_of_words,
    "knot-paper": board_accuracy.knot_paper,
    "yolo-accuracy": board_accuracy.yolo,
    "fine-tuning": training.fine_tuning,
    "optimisers": training.optimisers,
    "grade-accuracy": board_accuracy.decisions,
    "belts": belts.moving_boards,
    "other-rigs": other_rigs.all_checks,
    "spoiling": spoiling.all_checks,
    "painted-flaws": painted_flaws.all_checks,
    "outlines": outlines.all_checks,
    "part-accuracy": part_accuracy.detection,
    "sfd-paper": part_accuracy.sfd_paper,
    "part-outlines": part_outlines.all_checks,
    "part-tolerance": part_tolerance.still_and_jostled,
    "thorough": part_tolerance.thorough,
    "patchcore-accuracy": part_accuracy.peers,
    "false-rejects": part_accuracy.calibration,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds wood/ and parts/")
    parser.add_argument("names", nargs="*", help=", ".join(SPEED | ACCURACY))
    parser.add_argument("--peers", type=Path, help="a Python that has ultralytics and anomalib")
    parser.add_argument("--soak-seconds", type=float, default=300)
    parser.add_argument("--model", type=Path, help="a timber model to check the accuracy of")
    parser.add_argument(
        "--split",
        choices=("val", "train"),
        default="val",
        help="where spoiling, painted-flaws, outlines, part-outlines and grade-accuracy draw from",
    )
    parser.add_argument(
        "--samples", type=float, default=1, help="they draw so many times the usual number"
    )
    parser.add_argument(
        "--failures", type=Path, help="a folder for sheets of what fails in them and in other-rigs"
    )
    given = parser.parse_args()
    for benchmark in [(SPEED | ACCURACY)[name] for name in given.names or SPEED]:
        flawscope.set_threads(None)
        with tempfile.TemporaryDirectory() as scratch:
            peers = given.peers and given.peers.absolute()
            setting = Setting(
                given.data.absolute(),
                peers,
                Path(scratch),
                given.soak_seconds,
                model=given.model,
                split=given.split,
                failures=given.failures,
                samples=given.samples,
            )
            benchmark(setting)
