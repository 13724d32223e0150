"""How well parts are judged, and whether the false-reject rate holds."""

import numpy as np
from sampling import PART_GROUP, folder_of, some_parts
from timing import Setting, say

from flawscope import parts

SETS = ("solder", "casting", "tile")


def detection(setting: Setting) -> None:
    """AUROC on `val`, from 100 good pictures and then with 15 defective ones."""
    for method in ("sfd", "auto", "thorough"):
        for defective in (0, 15):
            aurocs = []
            for name in SETS:
                data = setting.data / "parts" / name
                few = some_parts(setting.scratch, data, 100, defective)
                found = parts.evaluate(parts.train(few, method=method, group=PART_GROUP), data)
                aurocs.append(found.measures["auroc"])
                if located := found.rates.get("hottest_point_in_mask"):
                    say(f"  {name}, hottest point in the mask", located)
            say(
                f"{method}, {defective} defective: {', '.join(SETS)}",
                f"{np.round(aurocs, 3)}, mean {np.mean(aurocs):.3f}",
            )
        solder = setting.data / "parts" / "solder"
        draws = (some_parts(setting.scratch, solder, 200, 15, seed) for seed in range(5))
        rates = [
            parts.evaluate(parts.train(d, method=method, group=PART_GROUP), solder).rates
            for d in draws
        ]
        say(
            f"{method}, escapes on solder from 200 and 15, five draws",
            np.round([r["escapes"].value for r in rates], 3),
        )
    steel = setting.data / "parts" / "steel"
    for method in ("sfd", "auto"):
        say(
            f"{method}, steel named rightly",
            parts.evaluate(parts.train(steel, method=method), steel).rates["named_rightly"],
        )


def sfd_paper(setting: Setting) -> None:
    """The published classifier from all of `train`: by its own boundary, and by the usual rates."""
    for name in SETS:
        data = setting.data / "parts" / name
        model = parts.train(data, method="sfd-paper", group=PART_GROUP)
        for label, one in (("its boundary", model), ("1% and 4%", model.with_rates(0.01, 0.04))):
            found = parts.evaluate(one, data)
            say(f"sfd-paper on {name}, by {label}", f"AUROC {found.measures['auroc']:.3f}")
            for key in ("false_rejects", "good_in_review", "escapes"):
                say(f"  {key}", found.rates[key])


def peers(setting: Setting) -> None:
    """PatchCore on the same 100 good pictures."""
    for backbone in ("resnet18", "wide_resnet50_2") if setting.peers else ():
        runs = (
            setting.peer("peer_patchcore.py", setting.data / "parts" / n, backbone) for n in SETS
        )
        aurocs = [run["auroc"] for run in runs]
        say(f"PatchCore, {backbone}", f"{np.round(aurocs, 3)}, mean {np.mean(aurocs):.3f}")


def calibration(setting: Setting) -> None:
    """Asked for 2%, over 20 splits of the good pictures by part; 100 pictures to learn from."""
    for method, name in (*(("sfd", name) for name in SETS), ("auto", "solder")):
        files = np.array(sorted((setting.data / "parts" / name).glob("*/good/*")))
        groups, shares = np.array([file.name.split("_")[0] for file in files]), []
        for seed in range(20):
            rng = np.random.default_rng(seed)
            known = np.isin(groups, rng.permutation(np.unique(groups))[: len(set(groups)) * 2 // 3])
            data = folder_of(setting.scratch, {"good": rng.permutation(files[known])[:100]})
            model = parts.train(data, method=method, false_reject=0.02, group=PART_GROUP)
            fresh = folder_of(setting.scratch, {"good": rng.permutation(files[~known])[:200]})
            rates = parts.evaluate(model, fresh).rates
            shares.append([rates[key].value for key in ("false_rejects", "good_in_review")])
        say(
            f"{method} on {name}, asked for 2%",
            "{:.1%} fail, {:.1%} review".format(*np.mean(shares, axis=0)),
        )
