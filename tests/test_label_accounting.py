"""Every label file reaches its picture with its own kinds, or is an error."""

import shutil
import tempfile
import zipfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from label_writers import (
    FORMATS,
    KINDS,
    KNOT,
    coco_annotation,
    coco_document,
    coco_image,
    labelme_document,
    read_boxes,
    voc_object,
    voc_text,
    write,
    yolo_text,
)

from flawscope import FlawscopeError
from flawscope.io import zipped
from flawscope.io.labels.dataset import read_dataset

CRACK = ("crack", 80, 40, 140, 60)
ROW, VOC, COCO = yolo_text([KNOT]), voc_text(voc_object()), coco_document(coco_annotation())
NAMES = {"classes.txt": "\n".join(KINDS)}
LABELLED = NAMES | {"images/a.png": None, "labels/a.txt": ROW}
OWN_EXPORT = coco_document(
    coco_annotation(CRACK), info={"description": "Model-labelled by Flawscope"}
)

REACHED = {
    "letter case": NAMES | {"Images/A.PNG": None, "LABELS/a.TXT": ROW},
    "accents": NAMES | {"ka\u0308rna\u0308.png": None, "kärnä.txt": ROW},
    "whole name": NAMES | {"a.png": None, "a.png.txt": ROW},
    "dots": NAMES | {"a.1.png": None, "a.1.txt": ROW},
    "other folders": NAMES | {"img/a.png": None, "ann/a.txt": ROW},
    "all in a folder named as masks are": {"ground_truth/a.png": None, "ground_truth/a.xml": VOC},
    "notes": LABELLED | {"README.txt": b"K\xe4rn\xe4", "notes.json": {}, "meta/a.txt": "shift 2"},
    "an empty file of no picture": LABELLED | {"labels/gone.txt": ""},
    "lists that agree": LABELLED | {"data.yaml": "names: {1: Dead Knot}", "labels/obj.names": "x"},
    "a list apart": {"cfg/Obj.NAMES": "crack\ndead_knot", "a.png": None, "a.txt": ROW},
    "formats that agree": LABELLED | {"voc/a.xml": VOC, "coco.json": COCO},
    "an earlier inspection": LABELLED | {"results/coco.json": OWN_EXPORT},
    "labelme's exports": {
        "JPEGImages/a.png": None,
        "Annotations/a.xml": VOC,
        "AnnotationsVisualization/a.png": None,
        "SegmentationClass/a.png": None,
        "class_visualization/a.png": None,
        "a_json/img.png": None,
        "a_json/label_viz.png": None,
    },
}


@pytest.mark.parametrize("files", REACHED.values(), ids=REACHED)
def test_a_label_reaches_its_picture(tmp_path, files):
    assert [*read_boxes(write(tmp_path, files)).values()] == [[KNOT]]


LOST = {
    "b.txt holds labels, but no picture": LABELLED | {"labels/b.txt": ROW},
    "a.txt.txt holds labels": NAMES | {"a.png": None, "a.txt.txt": ROW.encode("utf-16")},
    "b.xml holds labels": {"a.png": None, "a.xml": VOC, "b.xml": VOC},
    "b.json holds labels": {"a.png": None, "b.json": labelme_document(imagePath="b.png")},
    "monday.a.txt holds labels": NAMES
    | {"monday/b.png": None, "monday/a.txt": ROW, "friday/a.png": None},
    "val.a.txt holds labels": NAMES | {"images/train/a.png": None, "labels/val/a.txt": ROW},
    "could label": {"x/a.png": None, "y/a.png": None, "a.xml": VOC},
    "is 'dead_knot' in .*classes.txt but 'resin' in .*data.yaml": {
        "data.yaml": "names: [crack, resin]",
        "labels/classes.txt": "crack\ndead_knot",
        "images/a.png": None,
        "labels/a.txt": ROW,
    },
    "says nc: 3, but names 2": LABELLED | {"data.yaml": "nc: 3\nnames: [crack, dead_knot]"},
    "does not name its classes": {"a.png": None, "a.txt": ROW},
    "zero bytes": LABELLED | {"classes.txt": "crack\ndead_knot".encode("utf-16-le")},
    "disagree about .*a.png: only the first has a dead_knot": LABELLED
    | {"labels/a.txt": "", "a.xml": VOC},
    "disagree about .*a.png: only the first has a crack": {
        "a.png": None,
        "cracks.json": coco_document(coco_annotation(CRACK)),
        "knots.json": COCO,
    },
    "val.json is not valid JSON": {"a.png": None, "train.json": COCO, "val.json": '{"images": ['},
    "b.png.json seems to label": LABELLED | {"images/b.png": None, "b.png.json": {"objects": []}},
    "b.txt seems to label": LABELLED | {"images/b.png": None, "kitti/b.txt": "knot 0 0 20 10"},
    "b.xml.txt seems to label": LABELLED | {"images/b.png": None, "b.xml.txt": VOC},
    "B.json.bak seems to label": LABELLED | {"images/b.png": None, "B.json.bak": COCO},
    "b - Copy seems to label": LABELLED | {"images/b.png": None, "labels/b - Copy": ROW},
    "a.png has no labels, but a.jpg beside it has": {
        "a.jpg": None,
        "a.png": None,
        "a.xml": VOC.replace("<size>", "<filename>a.jpg</filename><size>"),
    },
}


@pytest.mark.parametrize("cause", LOST)
def test_a_label_that_would_be_lost_is_an_error(tmp_path, cause):
    with pytest.raises(FlawscopeError, match=cause):
        read_dataset(write(tmp_path, LOST[cause]), "train")


def test_a_file_that_is_named_after_no_clear_picture_is_passed_over(tmp_path):
    files = {"1.png": None, "1_2.png": None, "1_2.xml": VOC, "1_2.xml.bak": VOC}
    write(tmp_path, files | {"10.bak": VOC, "1.lock": ""})
    assert read_boxes(tmp_path) == {"1.png": [], "1_2.png": [KNOT]}


@pytest.mark.parametrize("form", FORMATS)
@pytest.mark.parametrize("box", [(20, 10, 20, 50), (20, 10, 60, 10), (202, 10, 206, 50)])
def test_an_empty_box_is_refused(tmp_path, form, box):
    write(tmp_path, FORMATS[form]([("crack", *box)]) | {"a.png": None})
    with pytest.raises(FlawscopeError, match="no width or no height"):
        read_dataset(tmp_path, "val")


@pytest.mark.parametrize("form", FORMATS)
def test_a_box_of_less_than_a_pixel_is_read(tmp_path, form):
    tiny = ("crack", 20, 10, 20.5, 10.5)
    assert read_boxes(write(tmp_path, FORMATS[form]([tiny]) | {"a.png": None})) == {"a.png": [tiny]}


def test_a_segmentation_stands_in_for_an_empty_bbox(tmp_path):
    pieces = [[20, 10, 60, 10, 40, 50], [30, 20, 30, 21, 30, 22]]
    document = coco_document(coco_annotation(bbox=[20, 10, 0, 40], segmentation=pieces))
    assert read_boxes(write(tmp_path, {"a.png": None, "c.json": document})) == {"a.png": [KNOT]}


def test_two_boxes_in_one_voc_object_are_refused(tmp_path):
    box = "<bndbox><xmin>1</xmin><ymin>1</ymin><xmax>9</xmax><ymax>9</ymax></bndbox>"
    write(tmp_path, {"a.png": None, "a.xml": voc_text(voc_object(more=box))})
    with pytest.raises(FlawscopeError, match="object 1: it has more than one <bndbox>"):
        read_dataset(tmp_path, "val")


def test_each_folder_may_have_its_own_format_and_class_list(tmp_path):
    files = {
        "monday/classes.txt": "crack\ndead_knot",
        "friday/classes.txt": "dead_knot\ncrack",
        "monday/a.txt": ROW,
        "friday/b.txt": ROW,
        "sunday/c.xml": VOC,
    }
    write(tmp_path, files | dict.fromkeys(["monday/a.png", "friday/b.png", "sunday/c.png"]))
    wanted = {"a.png": [KNOT], "b.png": [("crack", *KNOT[1:])], "c.png": [KNOT]}
    assert read_boxes(tmp_path) == wanted


def test_a_converted_copy_does_not_make_a_difficult_label_ordinary(tmp_path):
    difficult = voc_text(voc_object(more="<difficult>1</difficult>"))
    [picture] = read_dataset(write(tmp_path, LABELLED | {"a.xml": difficult}), "val").pictures
    assert (picture.marks, len(picture.ignored)) == ([], 1)


def test_one_file_is_read_by_itself(tmp_path):
    other = coco_document(coco_annotation(CRACK))
    files = {"annotations/knots.json": COCO, "annotations/cracks.json": other}
    write(tmp_path, files | {"images/a.png": None, "images/b.png": None})
    assert read_boxes(tmp_path / "annotations" / "knots.json") == {"a.png": [KNOT]}


def test_pictures_that_nothing_reads_are_counted(tmp_path):
    documents = {
        f"{split}.json": coco_document(images=[coco_image(file_name=f"{split}.png")])
        for split in ("train", "val", "test")
    }
    pictures = ["train.png", "val.png", "test.png", "stray.png", "masks/val.png"]
    notes = read_dataset(write(tmp_path, documents | dict.fromkeys(pictures)), "val").passed_over
    for note, said in zip(notes, ("masks", "stray.png", "'test' split"), strict=True):
        assert note.startswith("1 ") and said in note


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


@pytest.mark.parametrize("top", ["", "export/"])
def test_a_zip_is_read_and_not_what_lies_beside_it(tmp_path, top):
    picture = (write(tmp_path, LABELLED) / "images" / "a.png").read_bytes()
    members = {
        "/": "",
        f"{top}obj_train_data/ö.png": picture,
        f"{top}obj_train_data\\ö.txt": yolo_text([CRACK]),
        f"{top}obj.names": "crack",
        "__MACOSX/._ö.png": "x",
    }
    assert read_boxes(write_zip(tmp_path / "set.ZIP", members)) == {"ö.png": [CRACK]}


def link():
    member = zipfile.ZipInfo("link")
    member.external_attr = 0o120777 << 16
    return member


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"../a.txt": ""}, "outside"),
        ({"x\\..\\..\\a.txt": ""}, "outside"),
        ({"/a.txt": ""}, "outside"),
        ({"x/C:a.txt": ""}, "outside"),
        ({link(): "a.txt"}, "is a link"),
        ({"x/a.txt": "", "x\\a.txt": ""}, "twice"),
        ({"a.bmp": bytes(2**21)}, "100 times its size"),
        (dict.fromkeys("abcd", ""), "limit of 3 files"),
    ],
)
def test_a_zip_that_does_not_stay_in_bounds_is_refused(tmp_path, monkeypatch, members, cause):
    monkeypatch.setattr(zipped, "ALWAYS_ALLOWED_BYTES", 2**20)
    monkeypatch.setattr(zipped, "MAX_FILES", 3)
    with pytest.raises(FlawscopeError, match=f"set.zip.*{cause}"):
        read_dataset(write_zip(tmp_path / "set.zip", members), "val")


def test_another_file_does_not_stand_for_its_folder(tmp_path):
    whole = write_zip(tmp_path / "whole.zip", {"a.txt": ROW}).read_bytes()
    write(tmp_path, LABELLED | {"set.tar.gz": "x", "cut.zip": whole[:-9]})
    for name, cause in (("set.tar.gz", "is no data set"), ("cut.zip", "cut off")):
        with pytest.raises(FlawscopeError, match=cause):
            read_dataset(tmp_path / name, "val")


@st.composite
def a_box(draw):
    x, y = draw(st.integers(0, 150)), draw(st.integers(0, 60))
    width, height = draw(st.integers(2, 50)), draw(st.integers(2, 40))
    return draw(st.sampled_from(KINDS)), x, y, x + width, y + height


BOXES = st.lists(a_box(), max_size=4)
A_FORMAT = st.sampled_from(sorted(FORMATS))


def read_back(files):
    """The boxes of `a.png`, or None for an error. A sound file for `b.png` lies beside them."""
    root = Path(tempfile.mkdtemp())
    try:
        sound = {"a.png": None, "b.png": None, "b.xml": VOC}
        return read_boxes(write(root / "in" / "set", sound | files))["a.png"]
    except FlawscopeError:
        return None
    finally:
        shutil.rmtree(root)


@given(BOXES, st.sets(A_FORMAT, min_size=1))
def test_any_formats_together_give_the_same_marks(boxes, formats):
    files = {name: text for one in formats for name, text in FORMATS[one](boxes).items()}
    assert read_back(files) == boxes


@pytest.mark.parametrize("name", FORMATS)
@given(
    BOXES,
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"]),
    st.sampled_from(["\n", "\r\n", "\r", "\r\r\n", " \n"]),
    st.sampled_from(["", "\n\n", " \t", "\0" * 9, "\x1a"]),
    st.booleans(),
)
def test_a_file_saved_another_way_gives_the_same_marks_or_an_error(
    name, boxes, encoding, line_end, padding, pads_the_start
):
    def saved(text):
        padded = padding + text if pads_the_start else text + padding
        return padded.replace("\n", line_end).encode(encoding)

    found = read_back({file: saved(text) for file, text in FORMATS[name](boxes).items()})
    must_be_read = encoding in ("utf-8", "utf-8-sig", "utf-16") and not padding.strip()
    assert found == boxes or (found is None and not must_be_read)


@pytest.mark.parametrize("name", sorted(set(FORMATS) - {"yolo"}))
@given(BOXES, st.floats(0, 1, exclude_max=True), st.booleans())
def test_a_cut_file_is_an_error(name, boxes, share, is_filled_with_zeros):
    [(file, text)] = FORMATS[name](boxes).items()
    whole = text.encode()
    cut = whole[: int(share * len(whole))]
    assert read_back({file: cut.ljust(len(whole) * is_filled_with_zeros, b"\0")}) is None


@given(BOXES, a_box(), st.integers(1, 4))
def test_a_yolo_row_cut_before_its_last_number_is_an_error(boxes, last, numbers):
    row = " ".join(yolo_text([last]).split()[:numbers])
    assert read_back(NAMES | {"a.txt": yolo_text(boxes) + row}) is None
