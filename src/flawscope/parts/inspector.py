"""The one way a picture of a part becomes a result."""

import os
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from flawscope.core.arrays import Pixels
from flawscope.core.conditions import Ranges, measure_conditions
from flawscope.core.errors import FlawscopeError, PictureError
from flawscope.core.frames import Follower, Passage
from flawscope.core.inspector import Inspected, ThresholdChart, Trial, Workpiece, inspect_safely
from flawscope.core.pictures import NamedFile, Picture, Source
from flawscope.core.progress import Progress
from flawscope.core.results import Job, PartResult, Result
from flawscope.core.retraining import Lesson, Retrained
from flawscope.core.settings import Options
from flawscope.io.encoding import encode_heat
from flawscope.io.images import read_picture
from flawscope.io.modelfile import ModelFile
from flawscope.parts.deciding.blend import Blend
from flawscope.parts.deciding.finding import Finding, classify, judge
from flawscope.parts.deciding.fitness import Fitness, fitness_in_training
from flawscope.parts.deciding.heat import heat_in_picture
from flawscope.parts.deciding.naming import name_class
from flawscope.parts.deciding.regions import as_regions
from flawscope.parts.deciding.specks import excusing, without_specks
from flawscope.parts.deciding.thresholds import Escapes, Thresholds
from flawscope.parts.deciding.trial import try_thresholds
from flawscope.parts.methods.ensemble import Ensemble
from flawscope.parts.preparation.checks import NotJudged
from flawscope.parts.preparation.views import Preparation
from flawscope.parts.preparation.window import crop
from flawscope.parts.recipe import PartRecipe, PartSummary


@dataclass(frozen=True)
class PartInspector:
    """A model that passes or fails parts, or names their class. It implements `Inspector`."""

    job: ClassVar[Job] = "parts"

    recipe: PartRecipe
    classes: list[str]
    preparation: Preparation
    ensemble: Ensemble = field(repr=False)
    blend: Blend | None = field(default=None, repr=False)
    thresholds: Thresholds | None = field(default=None, repr=False)
    """None, like `blend`, where there is no good class."""
    examples: dict[str, bytes] = field(default_factory=dict, repr=False)
    """A small JPEG of each good picture that was learned from, by name."""
    summary: PartSummary = field(default_factory=PartSummary, repr=False)
    usual: Ranges = field(default_factory=dict, repr=False)
    digest: str = ""

    @property
    def kinds(self) -> list[str]:
        """The classes that it tells apart."""
        return self.classes

    @property
    def bit_depth(self) -> int | None:
        """How many bits of a 16-bit picture it takes to be used."""
        return self.preparation.limits.bit_depth

    @property
    def fitness(self) -> Fitness | None:
        """Whether its held-out pictures show it fit for use. None without a good class."""
        return fitness_in_training(self.thresholds) if self.thresholds else None

    def inspect(self, source: Source, *, bit_depth: int | None = None) -> PartResult:
        """Judge a file, an RGB or grey array, or a PIL image.

        One that is unreadable, blank, or of a size far from training's raises `PictureError`.
        One that does not show one part well is `not_judged`, and its `messages` say why.
        """
        return self._judge(self._read(source, Options(bit_depth=bit_depth)))

    def _read(self, source: Source, options: Options) -> Picture:
        return read_picture(source, bit_depth=options.depth_or(self.bit_depth))

    def _judge(self, picture: Picture) -> PartResult:
        try:
            view = self.preparation(picture)
        except NotJudged as cause:
            return _not_judged(picture, self.recipe, str(cause))
        finding, messages = self._examine(view.pixels), []
        scale, min_flaw = self.recipe.mm_per_px, self.recipe.min_flaw
        if scale and min_flaw:
            cleaned = without_specks(view, finding.flaws, scale, min_flaw)
            if cleaned is not None:
                finding = self._examine(cleaned)
                messages = [excusing(min_flaw)]
        if not np.isfinite(finding.score):
            raise PictureError(f"{picture.name} could not be scored")

        label, likelihoods = name_class(finding.logits, self.classes, finding.verdict)
        heat, heat_box = heat_in_picture(finding.heat, view)
        return PartResult(
            image=picture.name,
            outcome=finding.verdict or "found",
            bit_depth=picture.bit_depth,
            verdict=finding.verdict,
            score=finding.score,
            label=label,
            classes=likelihoods,
            regions=as_regions(finding.flaws, view.to_picture, picture.size, scale),
            reasons=finding.reasons,
            nearest_good=self._name_of_good(finding.nearest),
            conditions=measure_conditions(crop(picture, self.recipe.roi)[0]),
            heat=heat,
            heat_png=None if heat is None else encode_heat(heat),
            heat_box=heat_box,
            messages=messages,
        )

    def _examine(self, pixels: Pixels) -> Finding:
        if self.blend and self.thresholds:
            return judge(pixels, self.ensemble, self.blend, self.thresholds)
        return classify(pixels, self.ensemble)

    def _name_of_good(self, row: int | None) -> str | None:
        """Methods learn the good pictures as they are, and then each again jostled."""
        return None if row is None else list(self.examples)[row % len(self.examples)]

    def joins(self, options: Options) -> bool:
        return False

    def group(self, files: Sequence[NamedFile], options: Options) -> list[Workpiece]:
        return [Workpiece.alone(file) for file in files]

    def inspect_picture(self, picture: Picture, options: Options) -> list[Inspected]:
        return self.inspect_passage(Passage(picture), options)

    def inspect_workpiece(self, workpiece: Workpiece, options: Options) -> list[Inspected]:
        [file] = workpiece.files
        read = partial(self._read, file, options)
        return inspect_safely(file.name, read, lambda picture: [self._judge(picture)])

    def follow(self, name: str, options: Options, *, line_scan: bool = False) -> Follower:
        """Start to find each part that passes through the stream called `name`."""
        from flawscope.parts.following import PartFollower

        if line_scan:
            raise FlawscopeError(
                "`line_scan` is for boards. A model of parts needs whole pictures: leave it out"
            )
        return PartFollower(name, self.preparation, self.examples.values())

    def inspect_passage(self, passage: Passage, options: Options) -> list[Inspected]:
        """Judge a part that has passed, unless there is a doubt about it."""

        def judge_unless_doubted(picture: Picture) -> list[PartResult]:
            if passage.doubt:
                return [_not_judged(picture, self.recipe, passage.doubt)]
            return [self._judge(picture)]

        return inspect_safely(passage.picture.name, lambda: passage.picture, judge_unless_doubted)

    def check(self, options: Options) -> None:
        """Any options suit a model of parts."""

    def warm_up(self, options: Options) -> None:
        """Judge a tiny picture, which also shows whether the model's parts fit together."""
        finding = self._examine(np.arange(64, dtype=np.uint8).reshape(8, 8) * 4)
        if not np.isfinite(finding.score):
            raise FlawscopeError("its scores are not numbers")
        name_class(finding.logits, self.classes, finding.verdict)
        self._name_of_good(finding.nearest)

    def with_rates(
        self,
        false_reject: float | None = None,
        review: float | None = None,
        escapes: Escapes = None,
    ) -> Self:
        """Give the same model with other thresholds; nothing is retrained."""
        if self.thresholds is None:
            raise FlawscopeError("this model has no good class, so it has no thresholds")
        thresholds = self.thresholds
        if self.recipe.svm_decides:  # a rate that is not given is then the usual one
            thresholds = thresholds.with_rates(self.recipe.false_reject, self.recipe.review)
        return self._with(thresholds.with_rates(false_reject, review, escapes))

    def _with(self, new: Thresholds) -> Self:
        recipe = replace(
            self.recipe, false_reject=new.false_reject, review=new.review, escapes=new.escapes
        )
        return replace(self, thresholds=new, recipe=replace(recipe, svm_decides=False), digest="")

    def threshold_chart(self, recent: Sequence[Result], options: Options) -> ThresholdChart:
        if self.thresholds is None:
            return ThresholdChart()
        parts = [result for result in recent if isinstance(result, PartResult)]
        scores = {
            "good in training": self.thresholds.good.tolist(),
            "defective in training": self.thresholds.defective.tolist(),
            "recent": [result.score for result in parts if result.score is not None],
        }
        return ThresholdChart(self.thresholds.review_above, self.thresholds.fail_above, scores)

    def try_thresholds(
        self, wanted: ThresholdChart, recent: Sequence[Result], options: Options
    ) -> Trial:
        moved = self.with_thresholds(wanted, options)
        assert self.thresholds and moved.thresholds
        return try_thresholds(self.thresholds, moved.thresholds, recent)

    def with_thresholds(self, wanted: ThresholdChart, options: Options) -> Self:
        if self.thresholds is None or wanted.review_above is None or wanted.fail_above is None:
            raise FlawscopeError("give both thresholds, of a model that has a good class")
        return self._with(self.thresholds.moved_to(wanted.review_above, wanted.fail_above))

    def retrain(self, lesson: Lesson, progress: Progress) -> Retrained:
        from flawscope.parts.training.retraining import retrain

        return retrain(self, lesson, progress)

    def describe(self) -> dict[str, object]:
        """Say what it tells apart, how it was trained and how well it is expected to do."""
        settings: dict[str, object] = {
            "job": self.job,
            "method": self.recipe.method,
            "classes": self.classes,
            "roi": self.recipe.roi,
            "bit_depth": self.bit_depth,
            "data": self.recipe.data,
            "good": self.recipe.good,
            "group": self.recipe.group,
            "zoom": self.recipe.zoom,
            "mm_per_px": self.recipe.mm_per_px,
            "min_flaw_mm": self.recipe.min_flaw,
            "looks_at": self.preparation.describe(),
            "usual": self.usual,
        }
        svm_decides = self.recipe.svm_decides
        thresholds = self.thresholds.describe(svm_decides=svm_decides) if self.thresholds else {}
        summary = asdict(self.summary)
        del summary["seen"], summary["suspects"]
        fitness = asdict(self.fitness) if self.fitness else {}
        return fitness | settings | summary | thresholds

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a `.flaw` file."""
        file = ModelFile(
            {
                "job": self.job,
                "method": self.recipe.method,
                "classes": self.classes,
                "blend": self.blend and asdict(self.blend),
                "usual": self.usual,
                "recipe": asdict(self.recipe),
                "summary": asdict(self.summary),
            }
        )
        if self.thresholds:
            self.thresholds.store(file)
        self.preparation.store(file)
        _store_examples(file, self.examples)
        self.ensemble.store(file)
        file.save(Path(path))

    @classmethod
    def restore(cls, file: ModelFile) -> Self:
        """Give the model that `save` wrote, tried once so that a damaged one is refused now."""
        blend = file.setting("blend", Blend | None)
        recipe = file.setting("recipe", PartRecipe)
        model = cls(
            recipe=recipe,
            classes=file.setting("classes", list[str]),
            preparation=Preparation.restore(file, recipe.ignore),
            ensemble=Ensemble.restore(file),
            blend=blend,
            thresholds=Thresholds.restore(file) if blend else None,
            examples=_restore_examples(file),
            summary=file.setting("summary", PartSummary),
            usual=file.setting("usual", Ranges),
            digest=file.digest,
        )
        try:
            model.warm_up(Options())
        except Exception as error:  # arrays of the wrong shape fail in many ways
            raise FlawscopeError(
                f"it is damaged: its parts do not fit together ({error})"
            ) from error
        return model


def _not_judged(picture: Picture, recipe: PartRecipe, why: str) -> PartResult:
    return PartResult(
        image=picture.name,
        outcome="not_judged",
        bit_depth=picture.bit_depth,
        verdict=None,
        score=None,
        label=None,
        conditions=measure_conditions(crop(picture, recipe.roi)[0]),
        messages=[why],
    )


def _store_examples(file: ModelFile, examples: dict[str, bytes]) -> None:
    file.manifest["examples"] = {name: len(jpeg) for name, jpeg in examples.items()}
    file.arrays["example_jpegs"] = np.frombuffer(b"".join(examples.values()), np.uint8)


def _restore_examples(file: ModelFile) -> dict[str, bytes]:
    sizes, jpegs = file.setting("examples", dict[str, int]), file.array("example_jpegs", None)
    if sum(map(abs, sizes.values())) != len(jpegs):
        raise FlawscopeError("it is damaged: its pictures of good parts are not all there")
    pieces = np.split(jpegs, np.cumsum([*sizes.values()], dtype=int))
    return {name: jpeg.tobytes() for name, jpeg in zip(sizes, pieces, strict=False)}
