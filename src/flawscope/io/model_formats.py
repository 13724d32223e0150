"""Bringing the `model.json` of an earlier format up to date. See docs/formats.md."""

from typing import Any

FORMAT = 2


def upgrade(manifest: dict[str, Any], version: int) -> None:
    """Change a manifest of format `version`, in place, to today's."""
    if version < 2:
        _separate_the_recipe(manifest)
        if "zoom" in manifest:
            manifest |= {"broad_zoom": 0.5, "border": 0.0}


def _separate_the_recipe(manifest: dict[str, Any]) -> None:
    """Format 1 kept the training's settings and the usual ranges in its summary."""
    summary = manifest.get("summary")
    if not isinstance(summary, dict):
        return
    manifest["usual"] = summary.pop("usual", {})
    settings = ("data", "group", "good", "zoom", "mm_per_px", "minutes")
    recipe = {name: summary.pop(name) for name in settings if name in summary}
    recipe["method"] = manifest.get("method")
    if manifest.get("job") == "parts":
        recipe["roi"] = manifest["preparation"]["roi"]
        recipe["bit_depth"] = manifest["preparation"]["bit_depth"]
        if "rates" in manifest:
            _, recipe["false_reject"], recipe["review"] = manifest["rates"]
    else:
        recipe["bit_depth"] = manifest.get("bit_depth")
        recipe["from_scratch"] = summary.pop("fine_tuned", None) is False
    manifest["recipe"] = recipe
