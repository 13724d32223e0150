"""Folders of parts are understood, or refused with the cause."""

import shutil

import numpy as np
import pytest
from helpers import save

from flawscope import FlawscopeError
from flawscope.io.parts_data import read_layout, read_mask, read_parts


def touch(root, names):
    """A name with no suffix is a folder, which gets one picture."""
    for name in names.split():
        path = root / (name if name.endswith(".png") else f"{name}/0.png")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
    return root


def labels(data, split="val", **keywords):
    return " ".join(sorted(sample.label for sample in read_parts(data, split, **keywords)))


@pytest.mark.parametrize(
    ("folders", "wanted"),
    [
        ("Good bad", "bad good"),
        ("OK NG", "NG good"),
        ("0.normal 1.abnormal", "1.abnormal good"),
        ("good good2 not_ok", "good good not_ok"),
        ("good root_pass", "good root_pass"),
        ("ok_front def_front", "def_front good"),
        ("ok_front ok_back def_front def_back", "def_back def_front good good"),
        ("casting/train/ok_front casting/test/ok_front casting/test/def_front", "def_front good"),
        ("good/monday good/friday NG/dent NG/scratch", "NG NG good good"),
        ("good/train good/test bad/test", "bad good"),
        ("training_set/good test_set/good test_set/cut", "cut good"),
        ("ok ng ok_visualization ng_visualization ng/viz", "good ng"),
        ("good pore pore/masks pore/0_mask.png", "good pore"),
        ("train/good val/good val/cut test/good test/cut", "cut good"),
        (
            "train/good validation/good test_public/good test_public/bad test_private",
            "bad good good",
        ),
        ("train/good val/good val/cut test", "cut good"),
        ("edge_defect hole_defect scale", "edge_defect hole_defect scale"),
    ],
)
def test_what_is_understood(tmp_path, folders, wanted):
    assert labels(touch(tmp_path, folders)) == wanted


@pytest.mark.parametrize(
    ("folders", "cause"),
    [
        ("good normal_wear", "`good`"),
        ("good no_defect dent", "`good`"),
        ("good Unlabeled dent", "`good`"),
        ("MT_Free MT_Crack MT_Break", "`good`"),
        ("no_good dent scratch", "`good`"),
        ("line1/good line1/bad line2/good line3/bad", "of the class 'line1' or 'good'"),
        ("good good/NG dent", "of the class 'good' or 'NG'"),
        ("nut/test/good nut/test/cut screw/test/good", "of the class 'nut' or 'good'"),
        ("good dent loose.png", "loose.png is in no class"),
        ("train/good val/good extra/dent", "extra.dent.0.png is in none"),
        ("valid invalid", "is in none"),
        ("good dent mask/7.png", "no picture has the name of a mask"),
        ("loose.png", "no subfolders"),
    ],
)
def test_what_is_in_doubt(tmp_path, folders, cause):
    with pytest.raises(FlawscopeError, match=cause):
        labels(touch(tmp_path, folders))


def test_naming_the_good_classes_settles_a_doubt(tmp_path):
    touch(tmp_path, "good no_defect normal_wear")
    assert labels(tmp_path, good="good, no_defect") == "good good normal_wear"


def test_a_good_name_that_no_split_has_is_refused(tmp_path):
    touch(tmp_path, "train/shiny train/matt train/a,b val/shiny val/dent")
    with pytest.raises(FlawscopeError, match=r"'mat'.* a,b, dent, matt, shiny"):
        labels(tmp_path, "train", good="shiny,mat")
    assert labels(tmp_path, "val", good="shiny, Matt,") == "dent good"
    assert labels(tmp_path, "train", good="a,b") == "good matt shiny"


def test_mvtec_loco(tmp_path):
    touch(tmp_path, "train/good validation/good test/good test/logical test/logical/1.png")
    touch(tmp_path, "test/structural")
    left, right = np.zeros((2, 4, 4), np.uint8)
    left[:, 0], right[:, 3] = 255, 241
    for name, mask in (("0/0", left), ("0/1", right), ("1/0", right)):
        save(mask, tmp_path / "ground_truth" / "logical" / f"{name}.png")
    assert labels(tmp_path, "train") == "good"
    assert labels(tmp_path) == "good good logical logical structural"
    masks = {sample.name: sample.mask for sample in read_parts(tmp_path, "val")}
    assert np.array_equal(read_mask(masks["test/logical/0.png"]), (left | right) > 0)
    assert np.array_equal(read_mask(masks["test/logical/1.png"]), right > 0)
    assert masks["test/structural/0.png"] is None


def test_visa_whose_masks_number_the_flaws(tmp_path):
    touch(tmp_path, "Data/Images/Normal Data/Images/Anomaly")
    save(np.array([[0, 1, 3]], np.uint8), tmp_path / "Data" / "Masks" / "Anomaly" / "0.png")
    flawed, good = read_parts(tmp_path, "train")
    assert (flawed.label, good.label) == ("Anomaly", "good")
    assert read_mask(flawed.mask).tolist() == [[False, True, True]]


def test_a_mask_with_a_colour_for_each_kind(tmp_path):
    colours = np.array([[(0, 0, 0), (128, 0, 0), (128, 128, 0)]], np.uint8)
    assert read_mask(save(colours, tmp_path / "m.png")).tolist() == [[False, True, True]]


def test_what_is_passed_over_is_counted(tmp_path):
    touch(tmp_path, "train/good val/good val/good_visualization test/good test/good/1.png")
    drawings, test = read_layout(tmp_path, "val").passed_over
    assert drawings.startswith("1 drawings") and test.startswith("2 pictures of the 'test'")


@pytest.mark.parametrize("folders", ["a b c", "steel/a steel/b steel/c"])
def test_a_zip(tmp_path, folders):
    shutil.make_archive(tmp_path / "parts", "zip", touch(tmp_path / "folder", folders))
    assert labels(tmp_path / "parts.zip") == "a b c"
