import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest

import flawscope
from flawscope import FlawscopeError
from flawscope.boards.shipped import SHIPPED
from flawscope.io.atomic import replacing, write_file
from flawscope.io.modelfile import ModelFile


def altered(path, **members):
    with (
        zipfile.ZipFile(SHIPPED) as old,
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as new,
    ):
        for name, data in ({name: old.read(name) for name in old.namelist()} | members).items():
            new.writestr(name, data)


def manifest(**changes):
    with zipfile.ZipFile(SHIPPED) as old:
        return {"model.json": json.dumps(json.loads(old.read("model.json")) | changes)}


def npy(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_a_saved_model_gives_the_same_answers(tmp_path, timber, board):
    timber.save(tmp_path / "m.flaw")
    assert flawscope.load(tmp_path / "m.flaw").inspect(board.pixels) == timber.inspect(board.pixels)
    assert SHIPPED.stat().st_size < 4e6
    assert timber.recipe.data is None  # no user has the folder that it was trained on


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        (lambda p: p.write_bytes(pickle.dumps({})), "pickles are never opened"),
        (lambda p: p.write_bytes(SHIPPED.read_bytes()[:50_000]), "damaged"),
        (lambda p: altered(p, **{"x.npy": bytes(2**28)}), "limit of 256 MB"),
        (lambda p: altered(p, **manifest(format=99)), "format 99, newer"),
        (lambda p: altered(p, **manifest(threshold="high")), "threshold"),
        (lambda p: altered(p, **manifest(kinds=["knot"])), "wrong shape"),
        (lambda p: altered(p, **{"forms.npy": npy(np.array([{}]))}), "not plain numbers"),
        (lambda p: altered(p, **{"finder.onnx": b"junk"}), "network is damaged"),
        (lambda p: None, "(No such file|not found|cannot find)"),
    ],
)
def test_bad_models_are_refused(tmp_path, write, cause):
    write(tmp_path / "m.flaw")
    with pytest.raises(FlawscopeError, match=f"m.flaw.*{cause}"):
        flawscope.load(tmp_path / "m.flaw")


def test_a_network_may_not_read_other_files(tmp_path, timber, monkeypatch):
    onnx = pytest.importorskip("onnx")
    monkeypatch.chdir(tmp_path)
    network = onnx.load_from_string(timber.detector.graphs["finder"])
    onnx.save(network, "n.onnx", save_as_external_data=True, location="weights.bin")
    altered("m.flaw", **{"finder.onnx": Path("n.onnx").read_bytes()})
    with pytest.raises(FlawscopeError, match="outside the model"):
        flawscope.load("m.flaw")


@pytest.mark.parametrize("stop", [KeyboardInterrupt(), OSError(28, "No space left on device")])
def test_a_failed_save_leaves_the_old_file(tmp_path, stop):
    write_file(tmp_path / "a", "old")
    with pytest.raises((KeyboardInterrupt, FlawscopeError)), replacing(tmp_path / "a") as new:
        new.write_text("half")
        raise stop
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("a", "old")]


def test_a_setting_that_would_exhaust_memory_is_refused(tmp_path):
    file = ModelFile.read(Path(__file__).with_name("stored") / "1" / "bow-paper.flaw")
    file.arrays["bow/radius"] = np.array(32769)
    file.save(tmp_path / "m.flaw")
    with pytest.raises(FlawscopeError, match="radius"):
        flawscope.load(tmp_path / "m.flaw")


def test_sizes_beyond_any_integer_are_refused(tmp_path):
    file = ModelFile.read(Path(__file__).with_name("stored") / "1" / "patch.flaw")
    file.manifest["examples"]["more"] = 10**30
    file.save(tmp_path / "m.flaw")
    with pytest.raises(FlawscopeError, match="damaged"):
        flawscope.load(tmp_path / "m.flaw")
