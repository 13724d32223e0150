"""Training a model again on its corrections, and trying it beside the old one before a switch."""

import os
import shutil
import subprocess
import sys
import threading
import time
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

from flawscope import boards, parts
from flawscope.boards.inspector import BoardInspector
from flawscope.core.errors import FlawscopeError
from flawscope.core.threads import threads
from flawscope.io.atomic import write_file
from flawscope.io.output_folders import claim_folder
from flawscope.io.parts_data import NO_GOOD, read_parts
from flawscope.io.splits import Split
from flawscope.models import Model, load
from flawscope.parts.inspector import PartInspector
from flawscope.report.tables import sentence, share, text
from flawscope.station.corrections import corrected, data_set
from flawscope.station.pictures import picture_hash
from flawscope.station.station import Shift


@dataclass
class Retraining:
    """One attempt. Training runs in a process of its own, so that it cannot stop the line."""

    shift: Shift
    name: str
    minutes: float | None = None
    backbone: Path | None = None
    state: Literal["running", "ready", "failed", "switched"] = "running"
    message: str = "Gathering the pictures"
    comparison: list[tuple[str, str, str]] = field(default_factory=list)
    """A measure, then its value for the old model and for the new."""
    _process: subprocess.Popen[str] | None = None

    @property
    def _folder(self) -> Path:
        return self.shift.log.folder / "retraining" / self.name

    def start(self) -> None:
        """Begin, in the background."""
        if not corrected(self.shift.log, self.name):
            raise FlawscopeError("there is nothing new to learn from; review some pictures first")
        threading.Thread(target=self._run, name="retraining", daemon=True).start()

    def stop(self) -> None:
        """End the training process, if there is one."""
        if self._process:
            self._process.kill()

    def switch(self) -> None:
        """Serve the new model from the old one's file, and keep the old one beside it."""
        if self.state != "ready":
            raise FlawscopeError("no retrained model is ready")
        file = self.shift.models[self.name].file
        self.message = f"The new model is served, from {file}."
        if file.exists():
            backup = file.with_stem(f"{file.stem}-until-{time.strftime('%Y%m%d-%H%M%S')}")
            write_file(backup, file.read_bytes())
            self.message += f" The old one is kept as {backup.name}."
        write_file(file, (self._folder / "new.flaw").read_bytes())
        self.shift.open(self.name, file)
        self.state = "switched"

    def _run(self) -> None:
        station, data = self.shift.models[self.name].station, self._folder / "data"
        try:
            shutil.rmtree(self._folder, ignore_errors=True)
            claim_folder(self._folder)  # the log may lie in a watched folder
            for name, content in data_set(self.shift.log, self.name):
                write_file(data / name, content, durable=False)
            old = station.model
            options = {
                k: v for k, v in station.options.items() if k in ("mm_per_px", "length_axis")
            }
            depth = station.options.get("bit_depth") or old.bit_depth
            if isinstance(old, PartInspector):
                self._add_first_pictures(old, data)
                flags = _part_flags(old) | {"backbone": self.backbone}
            else:
                flags = self._board_flags(old) | options
            self._train(station.job, data, flags | {"bit_depth": depth})
            self.message = "Comparing the old and the new model"
            before, after = (
                _figures(m, data, depth, options) for m in (old, load(self._folder / "new.flaw"))
            )
            self.comparison = [(sentence(key), before.get(key, "-"), after[key]) for key in after]
            self.state, self.message = (
                "ready",
                "Compare the two, then switch if the new one is better.",
            )
        except Exception as error:  # whatever it is, the page must not wait for ever
            self.state, self.message = "failed", str(error)

    def _add_first_pictures(self, model: PartInspector, data: Path) -> None:
        """Corrections are mostly hard cases, so what the model first learned from is added."""
        first = Path(model.summary.get("data", ""))
        if not first.is_absolute() or not first.is_dir():
            return
        seen = {row["picture_hash"] for row in corrected(self.shift.log, self.name)}
        splits: tuple[Split, ...] = ("train", "val")
        for split in splits:
            try:
                samples = read_parts(first, split, good=model.summary.get("good"))
            except FlawscopeError:
                continue
            for number, sample in enumerate(samples):
                if (digest := picture_hash(content := sample.path.read_bytes())) not in seen:
                    seen.add(digest)
                    stem = f"{sample.path.stem}_{split}{number}"
                    write_file(
                        data / split / sample.label / f"{stem}{sample.path.suffix}",
                        content,
                        durable=False,
                    )
                    if sample.mask:
                        write_file(
                            data / "masks" / f"{stem}{sample.mask.suffix}",
                            sample.mask.read_bytes(),
                            durable=False,
                        )

    def _board_flags(self, model: BoardInspector) -> dict[str, Any]:
        method = model.detector.method
        if method != "net" or not find_spec("torch"):
            return {"method": "bow" if method == "net" else method}
        model.save(self._folder / "old.flaw")
        return {"base": self._folder / "old.flaw", "minutes": self.minutes}

    def _train(self, job: str, data: Path, flags: dict[str, Any]) -> None:
        flags |= {"out": self._folder / "new.flaw", "threads": max(threads() - 1, 1)}
        command = [sys.executable, "-m", "flawscope", job, "train", os.path.abspath(data)]
        for name, value in flags.items():
            spelled = ",".join(map(str, value)) if isinstance(value, tuple) else value
            command += [f"--{name.replace('_', '-')}={spelled}"] * (value is not None)
        said = ""
        with subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, errors="replace"
        ) as self._process:
            for line in self._process.stderr or ():
                said, self.message = (said + line)[-4000:], line.strip()
        if self._process.returncode:
            raise FlawscopeError(said.rpartition("Error: ")[2].strip() or "training was stopped")


def _part_flags(model: PartInspector) -> dict[str, Any]:
    flags: dict[str, Any] = {
        "method": model.method,
        "roi": model.preparation.roi,
        "zoom": model.summary.get("zoom"),
    }
    if limits := model.thresholds:
        return flags | {"false_reject": limits.false_reject, "review": limits.review}
    return flags | {"good": NO_GOOD}


def _figures(
    model: Model, data: Path, depth: int | None, options: dict[str, Any]
) -> dict[str, str]:
    """On the held-out pictures, if there are any; and as each model's own training estimated."""
    own = {
        f"in training, {k}": text(v)
        for k, v in model.describe().items()
        if k.startswith("held_out") and v
    }
    if isinstance(model, BoardInspector):
        own["finds"] = text(model.detector.kinds)
        if not (data / "images" / "val").is_dir():
            return own
        measures = boards.evaluate(model, data, bit_depth=depth, **options).measures
        knots = {f"knot {key}": share(measures["knots"][key]) for key in ("precision", "recall")}
        return {"held-out pictures": str(measures["pictures"])} | knots | own
    if not (data / "val").is_dir():
        return own
    evaluation = parts.evaluate(
        model, data, good="good" if (data / "val" / "good").is_dir() else NO_GOOD, bit_depth=depth
    )
    rates = {name: str(rate) for name, rate in evaluation.rates.items()}
    return {"held-out pictures": str(len(evaluation.judged))} | rates | own
