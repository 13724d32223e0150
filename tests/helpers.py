import numpy as np
from PIL import Image

from flawscope.core.boxes import iou
from flawscope.core.results import is_knot
from flawscope.demo.boards import generate_board, random_flaws


def save(pixels, path, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def knot_boxes(things):
    return np.array([thing.box for thing in things if is_knot(thing.kind)]).reshape(-1, 4)


def assert_same_knots(found, wanted, least=0.5):
    found, wanted = (b if isinstance(b, np.ndarray) else knot_boxes(b) for b in (found, wanted))
    assert len(found) == len(wanted)
    assert (iou(wanted, found).max(axis=1, initial=0) >= least).all()


def write_yolo_set(root, count, *, rename=None, splits=("train",), flaws=3):
    """Short generated boards at 0.6 mm a pixel, with labels."""
    names = []
    for s, split in enumerate(splits):
        for i in range(count):
            seed = 1000 * s + i
            made = generate_board(
                random_flaws(seed, flaws, 200), length_mm=200, mm_per_px=(0.6, 0.6), seed=seed
            )
            height, width = made.pixels.shape[:2]
            lines = []
            for kind, (x0, y0, x1, y1) in made.marks:
                kind = (rename or {}).get(kind, kind)
                names += [kind] * (kind not in names)
                lines.append(
                    f"{names.index(kind)} {(x0 + x1) / 2 / width} {(y0 + y1) / 2 / height} "
                    f"{(x1 - x0) / width} {(y1 - y0) / height}\n"
                )
            save(made.pixels, root / "images" / split / f"{seed}.png", compress_level=1)
            (root / "labels" / split).mkdir(parents=True, exist_ok=True)
            (root / "labels" / split / f"{seed}.txt").write_text("".join(lines))
    (root / "classes.txt").write_text("\n".join(names))
    return root
