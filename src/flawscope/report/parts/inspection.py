"""The report on a batch of parts."""

from collections import Counter
from collections.abc import Sequence

from flawscope.core.arrays import Pixels
from flawscope.core.results import PartResult, Result
from flawscope.core.threads import parallel_map
from flawscope.report.batch import GONE, MOST_PICTURES, Batch, not_judged_table
from flawscope.report.explaining import explain
from flawscope.report.fates import (
    WORST_FIRST,
    conclude,
    doubt_about,
    fate,
    fate_tiles,
    in_brief,
    main_cause,
    worst,
)
from flawscope.report.identity import Model, describe_scales, identity, model_identity, scale_of
from flawscope.report.page import Figure, Gallery, Report, embed
from flawscope.report.pictures import part_beside_good
from flawscope.report.tables import Table, sentence
from flawscope.report.wording import percent


def part_report(batch: Batch, model: Model) -> Report:
    """Say what became of the parts, and show the worst."""
    about, ranked = model.describe(), sorted(batch.results, key=_badness)
    fates = Counter(map(fate, ranked))
    findings = main_cause(Counter(result.cause for result in ranked if result.rejected))
    if fates["listed"]:
        findings.append("This model only names each part's class; it neither passes nor fails.")
    facts = batch.data_identity() | model_identity(model, batch.names.model)
    return Report(
        title="Part inspection",
        jobs=["parts"],
        conclusion=conclude(fates, "part", findings + doubt_about("this model", about)),
        identity=identity(facts | {"Scale": describe_scales([scale_of(about)])}),
        tiles=fate_tiles(fates),
        sections=[
            not_judged_table(batch),
            _classes(ranked),
            _pictures(ranked, batch, model),
            _table(ranked, batch.folder),
        ],
    )


def part_figure(
    result: PartResult, pixels: Pixels | None, name: str, model: Model, link: str | None = None
) -> Figure:
    """Show a part with its verdict, beside the good one that is most like it."""
    said = [in_brief(result), "" if result.score is None else f"Score {result.score:.2f}."]
    source = ""
    if pixels is None:
        said.append(GONE)
    else:
        example = model.examples.get(result.nearest_good or "")
        source = embed(part_beside_good(pixels, result, example, scale_of(model.describe())))
        if example:
            said.append(f"Beside it, the nearest good part: {result.nearest_good}.")
    detail, verdict = " ".join(filter(None, said)), sentence(result.headline)
    return Figure(source, name, detail, link, verdict=verdict, fate=fate(result))


def heat_key(results: Sequence[PartResult]) -> str:
    """Explain the heat maps, if these results have any."""
    has_heat = any(result.heat_png for result in results)
    return "Yellow to red shows where a part is unlike the good ones." if has_heat else ""


def _badness(result: Result) -> tuple[int, float]:
    score = result.score if isinstance(result, PartResult) else None
    return WORST_FIRST.index(fate(result)), -(score or 0)


def _classes(results: Sequence[Result]) -> Table:
    labels = Counter(r.label for r in results if isinstance(r, PartResult) and r.label)
    rows = [
        (sentence(label), f"{number:,}", percent(number / labels.total()))
        for label, number in labels.most_common()
    ]
    says_more = any(result.cause or result.outcome == "found" for result in results)
    return Table("Classes", ("Class", "Count", "Share"), rows if says_more else [])


def _pictures(ranked: Sequence[Result], batch: Batch, model: Model) -> Gallery:
    def figure(result: PartResult) -> Figure:
        name, link = result.image.removeprefix(batch.folder), batch.overlays[result.image]
        return part_figure(result, batch.pixels_of(result), name, model, link)

    drawn = [r for r in ranked if isinstance(r, PartResult) and r.image in batch.overlays]
    shown = worst(drawn, MOST_PICTURES, fate)
    note = f"{batch.how_many(len(shown), len(drawn))} {heat_key(shown)}"
    return Gallery("Pictures", list(parallel_map(figure, shown)), note)


def _table(ranked: Sequence[Result], folder: str) -> Table:
    def row(result: Result) -> tuple[str, ...]:
        flaw, size, reasons = explain(result)
        score = result.score if isinstance(result, PartResult) else None
        return (
            sentence(result.headline),
            result.image.removeprefix(folder),
            "" if score is None else f"{score:.2f}",
            "\n".join(filter(None, [flaw, size])),
            " ".join(reasons),
        )

    header = ("Result", "Picture", "Score", "Flaw", "Why")
    note = "The worst first. The file parts.csv lists them all."
    table = Table("Parts", header, [*map(row, ranked)], note, [*map(fate, ranked)])
    return table.without_empty_columns()
