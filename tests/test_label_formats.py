"""What each labelling tool writes is read as that tool means it, or refused with the cause."""

import base64

import numpy as np
import pytest
from helpers import png
from label_writers import (
    HEIGHT,
    KINDS,
    KNOT,
    WIDTH,
    boxes_of,
    coco_annotation,
    coco_document,
    coco_image,
    cvat_box,
    cvat_image,
    cvat_text,
    labelme_document,
    labelme_shape,
    read_boxes,
    voc_object,
    voc_text,
    write,
)
from pycocotools import mask as coco_masks

from flawscope import FlawscopeError
from flawscope.io.labels.dataset import read_dataset

CRACK = ("crack", 80, 40, 140, 60)
CRACK_ON_END = ("crack", 100, 20, 120, 80)
TRIANGLE = [20, 10, 60, 20, 40, 50]
NAMES = {"classes.txt": "\n".join(KINDS)}
POSE_NAMES = {"data.yaml": "names: [crack, dead_knot]\nkpt_shape: [2, 2]"}


def coco(*annotations, **changes):
    return {"labels.json": coco_document(*annotations, **changes)}


def voc(*objects):
    return {"a.xml": voc_text(*objects)}


def labelme(*shapes, **changes):
    return {"a.json": labelme_document(*shapes, **changes)}


def cvat(*shapes):
    return {"annotations.xml": cvat_text(cvat_image(*shapes))}


def read_one(root, files):
    [picture] = read_dataset(write(root, {"a.png": None} | files), "val").pictures
    return picture


def knot_mask():
    mask = np.zeros((HEIGHT, WIDTH), np.uint8, order="F")
    mask[10:50, 20:30] = mask[40:50, 20:60] = 1
    return mask


def packed_runs(mask):
    packed = coco_masks.encode(mask)
    return {"size": packed["size"], "counts": packed["counts"].decode()}


def plain_runs(cells):
    changes = np.flatnonzero(np.diff(cells, prepend=0))
    return np.diff([0, *changes, len(cells)]).tolist()


COCO_RUNS = {"size": [HEIGHT, WIDTH], "counts": plain_runs(knot_mask().ravel("F"))}
CVAT_MASK = '<mask label="dead_knot" rle="{}" left="20" top="10" width="40" height="40"/>'
CVAT_RUNS = str(plain_runs(knot_mask()[10:50, 20:60].ravel()))[1:-1]
LABELME_MASK = base64.b64encode(png(knot_mask()[10:50, 20:60])).decode()
CVAT_ANGLE = (
    "<attributes><attribute><name>rotation</name><value>90</value></attribute></attributes>"
)
TURNED_VOC = (
    "<object><name>crack</name><robndbox><cx>110</cx><cy>50</cy><w>60</w><h>20</h>"
    "<angle>{}</angle></robndbox></object>"
)
KEYPOINTS = [{"id": 1, "name": "dead_knot", "keypoints": ["pith"]}]
CAPTIONS = {"images": [coco_image()], "annotations": [{"image_id": 7, "caption": "a board"}]}

READ = {
    "coco turned": (coco(coco_annotation(CRACK, attributes={"rotation": 90})), [CRACK_ON_END]),
    "coco not turned": (coco(coco_annotation(attributes={"rotation": 0.0})), [KNOT]),
    "coco ids as text": (coco(coco_annotation(image_id="7", category_id="1")), [KNOT]),
    "coco one id twice": (coco(coco_annotation(), coco_annotation(CRACK)), [KNOT, CRACK]),
    "coco null sizes": (
        coco(coco_annotation(), images=[coco_image(width=None, height=None)]),
        [KNOT],
    ),
    "coco listed twice": (
        coco(
            coco_annotation(),
            coco_annotation(image_id=8),
            coco_annotation(CRACK, image_id=8),
            images=[coco_image(), coco_image(id=8, file_name="./a.png"), coco_image(id=9)],
        ),
        [KNOT, CRACK],
    ),
    "coco label studio": (
        coco(
            coco_annotation(segmentation=[], ignore=0, iscrowd=0),
            images=[coco_image(file_name="..\\..\\media\\upload\\4\\A.PNG")],
        ),
        [KNOT],
    ),
    "coco no bbox": (coco(coco_annotation(bbox=[], segmentation=[TRIANGLE])), [KNOT]),
    "coco two pieces": (
        coco(coco_annotation(bbox=None, segmentation=[[20, 10, 30, 10, 25, 20], TRIANGLE])),
        [KNOT],
    ),
    "coco runs": (coco(coco_annotation(bbox=None, segmentation=COCO_RUNS)), [KNOT]),
    "coco captions": (coco(coco_annotation()) | {"words.json": CAPTIONS}, [KNOT]),
    "coco keypoints": (
        coco(coco_annotation(), coco_annotation(CRACK))
        | {"points.json": coco_document(coco_annotation(), categories=KEYPOINTS)},
        [KNOT, CRACK],
    ),
    "voc no size": ({"a.xml": f"<annotation>{voc_object()}</annotation>"}, [KNOT]),
    "voc namespace": ({"a.xml": f'<annotation xmlns="v">{voc_object()}</annotation>'}, [KNOT]),
    "voc part": (voc(voc_object(more=voc_object(CRACK).replace("object", "part"))), [KNOT]),
    "voc not difficult": (voc(voc_object(more="<difficult>Unspecified</difficult>")), [KNOT]),
    "voc robndbox": (voc(TURNED_VOC.format(np.pi / 2)), [CRACK_ON_END]),
    "voc from cvat": (voc(voc_object(CRACK, CVAT_ANGLE)), [CRACK_ON_END]),
    "voc latin-1": (
        {
            "a.xml": b"<?xml version='1.0' encoding='ISO-8859-1'?>"
            + voc_text(voc_object(("kärnä", 20, 10, 60, 50))).encode("latin-1")
        },
        [("kärnä", 20, 10, 60, 50)],
    ),
    "yolo score": (NAMES | {"a.txt": "1 0.2 0.3 0.2 0.4 0.87"}, [KNOT]),
    "yolo obb": (NAMES | {"a.txt": "1 0.2 0.1 0.3 0.3 0.2 0.5 0.1 0.3"}, [KNOT]),
    "yolo pose": (POSE_NAMES | {"a.txt": "1 0.2 0.3 0.2 0.4 0.9 0.9 0 0"}, [KNOT]),
    "yolo pose, undeclared": (NAMES | {"a.txt": "1 0.2 0.3 0.2 0.4 0.2 0.3 1 0 0 0"}, [KNOT]),
    "yolo pose, visible": (NAMES | {"a.txt": "1 0.2 0.3 0.2 0.4 0.2 0.3 2"}, [KNOT]),
    "labelme dragged up": (labelme(labelme_shape("rectangle", [[60, 10], [20, 50]])), [KNOT]),
    "labelme circle": (labelme(labelme_shape("circle", [[40, 30], [52, 46]])), [KNOT]),
    "labelme circle on the edge": (
        labelme(labelme_shape("circle", [[40, 0], [40, 20]])),
        [("dead_knot", 20, 0, 60, 20)],
    ),
    "labelme old polygon": (labelme(labelme_shape(None, [[20, 10], [60, 20], [40, 50]])), [KNOT]),
    "labelme line": (
        labelme(labelme_shape("linestrip", [[80, 50], [90, 50], [140, 50]], "crack")),
        [("crack", 80, 45, 140, 55)],
    ),
    "labelme mask": (
        labelme(labelme_shape("mask", [[20, 10], [59, 49]], mask=LABELME_MASK)),
        [KNOT],
    ),
    "labelme group": (
        labelme(
            labelme_shape("rectangle", [[20, 10], [30, 20]], group_id=0),
            labelme_shape("rectangle", [[50, 40], [60, 50]], group_id=0),
            labelme_shape("point", [[25, 15]], "pith", group_id=0),
        ),
        [KNOT],
    ),
    "labelme under another name": (
        {"first.json": labelme_document(labelme_shape("rectangle", [[20, 10], [60, 50]]))},
        [KNOT],
    ),
    "labelme clear": (labelme(flags={"clear": True, "knotty": False}), []),
    "cvat turned": (cvat(cvat_box(CRACK, 'rotation="270"')), [CRACK_ON_END]),
    "cvat polygon": (cvat('<polygon label="dead_knot" points="20,10;60,20;40,50"/>'), [KNOT]),
    "cvat polyline": (
        cvat('<polyline label="crack" points="100,20;100,80"/>'),
        [("crack", 95, 20, 105, 80)],
    ),
    "cvat ellipse": (
        cvat('<ellipse label="crack" cx="110" cy="50" rx="30" ry="10" rotation="90"/>'),
        [CRACK_ON_END],
    ),
    "cvat mask": (cvat(CVAT_MASK.format(CVAT_RUNS)), [KNOT]),
    "cvat tag": (cvat('<tag label="pine"/>', cvat_box()), [KNOT]),
    "cvat clear": (cvat('<tag label="OK"/>'), []),
}


@pytest.mark.parametrize(("files", "boxes"), READ.values(), ids=READ)
def test_what_is_read(tmp_path, files, boxes):
    picture = read_one(tmp_path, files)
    assert (boxes_of(picture.marks), picture.ignored, picture.has_label_file) == (boxes, [], True)


REFUSED = {
    "image 8 is not listed": coco(coco_annotation(image_id=8)),
    "category 9 is not listed": coco(coco_annotation(category_id=9)),
    "id 7 to two images": coco(images=[coco_image(), coco_image(file_name="b.png")]),
    "id 1 to two categories": coco(categories=[{"id": 1, "name": "a"}, {"id": "1", "name": "b"}]),
    "b.png, which is not in": coco(images=[coco_image(file_name="b.png")]),
    "both x/a.png and y/a.png": coco(
        images=[coco_image(file_name="x/a.png"), coco_image(id=8, file_name="y/a.png")]
    ),
    r"labels a 400x\? picture": coco(images=[coco_image(width=400, height=None)]),
    "a bbox is four numbers": coco(coco_annotation(bbox=[20, 10, 40, 40, 0.5])),
    "shares of the picture": coco(coco_annotation(bbox=[0.1, 0.1, 0.2, 0.4])),
    "neither a bbox nor": coco(coco_annotation(bbox=None)),
    "do not add up to the picture": coco(
        coco_annotation(segmentation={"size": [HEIGHT, WIDTH], "counts": [5, 10**12]})
    ),
    "'annotations' twice": {"x.json": '{"images": [], "annotations": [1], "annotations": []}'},
    "Label Studio's": {"tasks.json": [{"id": 1, "annotations": [], "data": {}}]},
    "no <bndbox>": voc("<object><name>knot</name><polygon/></object>"),
    "no <ymax>": voc(voc_object().replace("<ymax>50</ymax>", "")),
    "not a number": voc(TURNED_VOC.format("inf")),
    "entities": {"a.xml": '<!DOCTYPE a [<!ENTITY b "c">]><annotation/>'},
    "give their kpt_shape": NAMES | {"a.txt": "1 0.7 0.6 0.2 0.4 0.65 0.5 0.75 0.7"},
    "then 2 keypoints": POSE_NAMES | {"a.txt": "1 0.2 0.3 0.2 0.4 0.2 0.3"},
    "must be a score": NAMES | {"a.txt": "1 0.2 0.3 0.2 0.4 -0.6"},
    "class 1.5 is not": NAMES | {"a.txt": "1.5 0.2 0.3 0.2 0.4"},
    "'point' shape does not say": labelme(labelme_shape("point", [[20, 10]])),
    "rectangle is incomplete": labelme(labelme_shape("rectangle", [[20, 10]])),
    "at least 3 points": labelme(labelme_shape("polygon", [[20, 10], [30, 30]])),
    "resized or turned": labelme(imageWidth=HEIGHT, imageHeight=WIDTH),
    "tag 'knotty' but no shape": labelme(flags={"knotty": True}),
    "tag 'dead_knot' but no shape": cvat('<tag label="dead_knot"/>'),
    "'cuboid' shape does not say": cvat('<cuboid label="dead_knot"/>'),
    "no xbr": cvat('<box label="crack" xtl="1" ytl="1" ybr="5"/>'),
    "do not add up to its width": cvat(CVAT_MASK.format("3, 999999999999")),
    "lists a.png twice": {"annotations.xml": cvat_text(cvat_image(), cvat_image())},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_what_is_refused(tmp_path, cause):
    with pytest.raises(FlawscopeError, match=cause) as refusal:
        read_one(tmp_path, REFUSED[cause])
    assert any(name in str(refusal.value) for name in REFUSED[cause])


@pytest.mark.parametrize(
    ("files", "kind", "is_crowd"),
    [
        (coco(coco_annotation(iscrowd=1, segmentation=COCO_RUNS)), "dead_knot", True),
        (coco(coco_annotation(ignore=1)), "dead_knot", False),
        (voc(voc_object(more="<difficult>1</difficult>")), "dead_knot", False),
        (labelme(labelme_shape("rectangle", [[20, 10], [60, 50]], "__ignore__")), None, True),
    ],
)
def test_regions_to_ignore_are_no_marks(tmp_path, files, kind, is_crowd):
    picture = read_one(tmp_path, files)
    assert (picture.marks, picture.ignored) == ([], [(kind, KNOT[1:], is_crowd)])


@pytest.mark.parametrize(
    "files",
    [
        coco(coco_annotation(CRACK, attributes={"rotation": 30})),
        voc(TURNED_VOC.format(np.pi / 6)),
        cvat(cvat_box(CRACK, 'rotation="30"')),
    ],
)
def test_a_box_turns_clockwise_about_its_middle(tmp_path, files):
    [found] = read_one(tmp_path, files).marks
    corners = [(89.0, 26.3), (141.0, 56.3), (131.0, 73.7), (79.0, 43.7)]
    assert np.array(found.outline) == pytest.approx(np.array(corners), abs=0.1)


def test_a_polygon_keeps_its_outline_unless_it_is_just_the_box(tmp_path):
    polygons = ([TRIANGLE], [[20, 10, 60, 10, 60, 50, 20, 50]])
    files = coco(*(coco_annotation(segmentation=polygon) for polygon in polygons))
    outlines = [found.outline for found in read_one(tmp_path, files).marks]
    assert outlines == [((20, 10), (60, 20), (40, 50)), ()]


@pytest.mark.parametrize("seed", range(5))
def test_packed_runs_give_the_box_that_pycocotools_gives(tmp_path, seed):
    rng = np.random.default_rng(seed)
    mask = np.asfortranarray(rng.random((HEIGHT, WIDTH)) < 0.0004, np.uint8)
    mask[: rng.integers(HEIGHT), 70:90] = 1
    x, y, width, height = coco_masks.toBbox(coco_masks.encode(mask))
    files = coco(coco_annotation(bbox=None, segmentation=packed_runs(mask)))
    assert read_one(tmp_path, files).marks[0].box == (x, y, x + width, y + height)


def test_a_track_labels_the_frames_in_which_it_is_in_view(tmp_path):
    def track(*frames):
        shapes = [cvat_box(more=f'frame="{n}" outside="{int(n == frames[-1])}"') for n in frames]
        return {"annotations.xml": cvat_text('<track label="dead_knot">', *shapes, "</track>")}

    write(tmp_path, {f"images/frame_{n:06}.PNG": None for n in range(4)} | track(1, 2, 3))
    assert [*read_boxes(tmp_path).values()] == [[], [KNOT], [KNOT], []]
    with pytest.raises(FlawscopeError, match="only its key frames"):
        read_boxes(write(tmp_path, track(0, 3)))


def test_a_cvat_project_has_the_same_name_in_each_subset(tmp_path):
    images = [
        cvat_image(cvat_box(box), more=f'subset="{subset}"')
        for subset, box in (("Train", KNOT), ("Validation", CRACK))
    ]
    pictures = {"images/Train/a.png": None, "images/Validation/a.png": None}
    write(tmp_path, pictures | {"annotations.xml": cvat_text(*images)})
    assert read_boxes(tmp_path, "train") == {"a.png": [KNOT]}
    assert read_boxes(tmp_path, "val") == {"a.png": [CRACK]}
