"""One picture's labels, as each tool writes them. Boxes are (kind, x0, y0, x1, y1)."""

import json

import numpy as np
from helpers import save

from flawscope.io.labels.dataset import read_dataset

WIDTH, HEIGHT = 200, 100
KINDS = ["crack", "dead_knot", "kärnä"]
KNOT = ("dead_knot", 20, 10, 60, 50)


def write(root, files):
    """A value of None makes a picture, and one that is not text or bytes makes JSON."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            save(np.zeros((HEIGHT, WIDTH), np.uint8), root / name, format="PNG")
        elif isinstance(content, bytes):
            (root / name).write_bytes(content)
        else:
            text = content if isinstance(content, str) else as_json(content)
            (root / name).write_bytes(text.encode())
    return root


def as_json(content):
    return json.dumps(content, indent=1, ensure_ascii=False)


def boxes_of(labels):
    return [(label.kind, *(round(value, 1) for value in label.box)) for label in labels]


def read_boxes(data, split="val"):
    pictures = read_dataset(data, split).pictures
    return {picture.path.name: boxes_of(picture.marks) for picture in pictures}


def yolo_text(boxes):
    return "".join(
        f"{KINDS.index(kind)} {(x0 + x1) / 2 / WIDTH} {(y0 + y1) / 2 / HEIGHT} "
        f"{(x1 - x0) / WIDTH} {(y1 - y0) / HEIGHT}\n"
        for kind, x0, y0, x1, y1 in boxes
    )


def coco_annotation(box=KNOT, **changes):
    kind, x0, y0, x1, y1 = box
    bbox = [x0, y0, x1 - x0, y1 - y0]
    return {"id": 1, "image_id": 7, "category_id": KINDS.index(kind), "bbox": bbox} | changes


def coco_image(**changes):
    return {"id": 7, "file_name": "a.png", "width": WIDTH, "height": HEIGHT} | changes


def coco_document(*annotations, **changes):
    categories = [{"id": number, "name": kind} for number, kind in enumerate(KINDS)]
    parts = {"images": [coco_image()], "categories": categories, "annotations": [*annotations]}
    return parts | changes


def voc_object(box=KNOT, more=""):
    kind, x0, y0, x1, y1 = box
    corners = f"<xmin>{x0 + 1}</xmin><ymin>{y0 + 1}</ymin><xmax>{x1}</xmax><ymax>{y1}</ymax>"
    return f"<object>\n<name>{kind}</name>{more}\n<bndbox>{corners}</bndbox></object>\n"


def voc_text(*objects):
    size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
    return f"<annotation>{size}\n{''.join(objects)}</annotation>"


def labelme_shape(shape_type, points, label="dead_knot", **more):
    return {"label": label, "points": points, "shape_type": shape_type, "group_id": None} | more


def labelme_document(*shapes, **changes):
    picture = {"imagePath": "a.png", "imageData": None, "imageWidth": WIDTH, "imageHeight": HEIGHT}
    return {"version": "5.5.0", "flags": {}, "shapes": [*shapes]} | picture | changes


def cvat_box(box=KNOT, more=""):
    kind, x0, y0, x1, y1 = box
    return f'<box label="{kind}" xtl="{x0}" ytl="{y0}" xbr="{x1}" ybr="{y1}" {more}/>\n'


def cvat_image(*shapes, name="a.png", more=""):
    size = f'width="{WIDTH}" height="{HEIGHT}"'
    return f'<image id="0" name="{name}" {size} {more}>\n{"".join(shapes)}</image>\n'


def cvat_text(*elements):
    return f'<?xml version="1.0" encoding="utf-8"?>\n<annotations>{"".join(elements)}</annotations>'


def _labelme_file(boxes):
    shapes = [labelme_shape("rectangle", [box[1:3], box[3:]], box[0]) for box in boxes]
    return {"a.json": as_json(labelme_document(*shapes))}


FORMATS = {
    "yolo": lambda boxes: {"a.txt": yolo_text(boxes), "classes.txt": "\n".join(KINDS)},
    "coco": lambda boxes: {"coco.json": as_json(coco_document(*map(coco_annotation, boxes)))},
    "voc": lambda boxes: {"a.xml": voc_text(*map(voc_object, boxes))},
    "labelme": _labelme_file,
    "cvat": lambda boxes: {"annotations.xml": cvat_text(cvat_image(*map(cvat_box, boxes)))},
}
"""From the boxes of `a.png` to each file's text."""
