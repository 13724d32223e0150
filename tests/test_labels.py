import json

import numpy as np
import pytest
from helpers import save
from PIL import Image

from flawscope import FlawscopeError
from flawscope.io.labels.dataset import read_dataset
from flawscope.io.labels.marks import kind_name

BLANK = np.zeros((100, 200), np.uint8)
BOX = (20, 10, 60, 50)


def yolo(root, text, folder=""):
    save(BLANK, root / "images" / folder / "a.png")
    (root / "labels" / folder).mkdir(parents=True, exist_ok=True)
    (root / "labels" / folder / "a.txt").write_bytes(text.encode())
    (root / "data.yaml").write_text("names: [crack, Dead Knot]")


def coco(root, file="labels.json", folder="", size=(200, 100)):
    save(BLANK, root / folder / "a.png")
    document = {
        "images": [{"id": 7, "file_name": "a.png", "width": size[0], "height": size[1]}],
        "annotations": [{"image_id": 7, "category_id": 3, "bbox": [20, 10, 40, 40]}],
        "categories": [{"id": 3, "name": "dead_knot"}],
    }
    (root / file).parent.mkdir(exist_ok=True)
    (root / file).write_text(json.dumps(document), encoding="utf-8-sig")


def voc(root, name="a"):
    save(BLANK, root / "JPEGImages" / f"{name}.png")
    (root / "Annotations").mkdir(exist_ok=True)
    (root / "Annotations" / f"{name}.xml").write_text(
        "<annotation><size><width>200</width><height>100</height></size><object>"
        "<name>knot_dead</name><bndbox><xmin>21</xmin><ymin>11</ymin><xmax>60</xmax>"
        "<ymax>50</ymax></bndbox></object></annotation>"
    )


@pytest.mark.parametrize(
    "write",
    [
        lambda root: yolo(root, "1 0.2 0.3 0.2 0.4"),
        lambda root: yolo(root, "\ufeff\r\n1  0.2\t0.3 0.2 0.4 \r\n\r\n"),
        lambda root: yolo(root, "1 0.1 0.1 0.3 0.2 0.2 0.5"),
        coco,
        voc,
    ],
)
def test_every_format_gives_the_same_box(tmp_path, write):
    write(tmp_path)
    [picture] = read_dataset(tmp_path, "train").pictures
    [(kind, box, _)] = picture.marks
    assert (kind, box) == ("dead_knot", pytest.approx(BOX))


def test_clear_boards_and_unreadable_pictures(tmp_path):
    yolo(tmp_path, "")
    save(BLANK, tmp_path / "images" / "b.png")
    (tmp_path / "images" / "c.png").touch()
    dataset = read_dataset(tmp_path, "val")
    assert [(p.marks, p.has_label_file) for p in dataset.pictures] == [([], True), ([], False)]
    assert "c.png is empty" in dataset.unreadable[0]


def test_a_coordinate_just_outside_is_clipped(tmp_path):
    yolo(tmp_path, "0 0.902 0.5 0.2 0.2")
    assert read_dataset(tmp_path, "val").pictures[0].marks[0].box[2] == 200


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("1 40 30 40 40", "pixels"),
        ("1 0,2 0,3 0,2 0,4", "decimal points"),
        ("5 0.2 0.3 0.2 0.4", "class 5"),
        ("1 0.2 0.3", "width, height"),
        ("1 nan 0.3 0.2 0.4", "outside"),
        ("1 0.5 0.5 -0.2 0.4", "negative"),
    ],
)
def test_bad_lines_name_file_and_line(tmp_path, line, cause):
    yolo(tmp_path, f"\n{line}")
    with pytest.raises(FlawscopeError, match=f"a.txt, line 2.*{cause}"):
        read_dataset(tmp_path, "val")


def test_labels_refer_to_the_picture_as_shown(tmp_path):
    coco(tmp_path)
    exif = Image.Exif()
    exif[0x0112] = 6
    save(BLANK.T.copy(), tmp_path / "a.png", exif=exif)
    assert read_dataset(tmp_path, "val").pictures[0].marks[0].box == BOX
    coco(tmp_path, size=(100, 200))
    with pytest.raises(FlawscopeError, match="resized or turned"):
        read_dataset(tmp_path, "val")


def only(root, split):
    [picture] = read_dataset(root, split).pictures
    assert picture.marks
    return picture.path.relative_to(root).as_posix()


def test_yolo_splits(tmp_path):
    yolo(tmp_path, "1 0.2 0.3 0.2 0.4", "train")
    with pytest.raises(FlawscopeError, match="no 'val' split"):
        read_dataset(tmp_path, "val")
    yolo(tmp_path, "1 0.2 0.3 0.2 0.4", "valid")
    assert only(tmp_path, "train") == "images/train/a.png"
    assert only(tmp_path, "val") == "images/valid/a.png"
    assert only(tmp_path / "images" / "valid", "train") == "a.png"
    assert len(read_dataset(tmp_path / "data.yaml", "val").pictures) == 1


def test_coco_splits(tmp_path):
    for split in ("train2017", "val2017"):
        coco(tmp_path, f"annotations/instances_{split}.json", split)
    assert only(tmp_path, "val") == "val2017/a.png"


def test_voc_splits(tmp_path):
    (tmp_path / "ImageSets" / "Main").mkdir(parents=True)
    for split, name in (("train", "a"), ("val", "b.1")):
        voc(tmp_path, name)
        (tmp_path / "ImageSets" / "Main" / f"{split}.txt").write_text(name)
    assert only(tmp_path, "val") == "JPEGImages/b.1.png"


def test_a_folder_without_labels_is_refused(tmp_path):
    save(BLANK, tmp_path / "a.png")
    with pytest.raises(FlawscopeError, match="no YOLO, COCO or Pascal VOC"):
        read_dataset(tmp_path, "val")


@pytest.mark.parametrize(
    ("label", "kind"),
    [("Live_Knot", "live_knot"), ("Knot_missing", "missing_knot"), ("knots", "knot"),
     ("knot_with_crack", "cracked_knot"), ("Worm hole", "worm_hole"),
     ("Ka\u0308rna\u0308", "kärnä")],
)  # fmt: skip
def test_kind_names(label, kind):
    assert kind_name(label) == kind


@pytest.mark.parametrize(
    "splits",
    [
        "train: [images/monday, images/train]\nval: images/friday",
        "path: /home/other/set\ntrain: [./images/monday/, ./images/train]\nval: [../images/friday]",
        "train: autosplit_train.txt\nval: C:\\sets\\autosplit_val.txt",
    ],
    ids=["lists", "another PC", "files"],
)
def test_the_yaml_file_decides_the_splits(tmp_path, splits):
    for folder in ("monday", "train", "friday"):
        yolo(tmp_path, "1 0.2 0.3 0.2 0.4", folder)
    (tmp_path / "data.yaml").write_text(f"names: [crack, knot]\n{splits}")
    (tmp_path / "autosplit_train.txt").write_text("./images/monday/a.png\n./images/train/a.png\n")
    (tmp_path / "autosplit_val.txt").write_text("D:\\old\\images\\friday\\a.png")
    assert only(tmp_path, "val") == "images/friday/a.png"
    assert len(read_dataset(tmp_path, "train").pictures) == 2


def test_a_listed_name_that_two_pictures_have_is_refused(tmp_path):
    for folder in ("monday", "friday"):
        yolo(tmp_path, "", folder)
    (tmp_path / "train.txt").write_text("a.png")
    with pytest.raises(FlawscopeError, match=r"train.txt lists a.png, which could be"):
        read_dataset(tmp_path, "train")


def test_an_empty_split_never_stands_for_all_the_pictures(tmp_path):
    for folder in ("a", "b"):
        yolo(tmp_path, "1 0.2 0.3 0.2 0.4", folder)
    (tmp_path / "data.yaml").write_text("{names: [crack, knot], train: images/a, val: none.txt}")
    (tmp_path / "none.txt").touch()
    assert only(tmp_path, "train") == "images/a/a.png"
    with pytest.raises(FlawscopeError, match="no 'val' split"):
        read_dataset(tmp_path, "val")
