"""`flawscope fetch`, with the real pip and an index of empty packages in a folder."""

import os
import re
import shlex
import subprocess
import sys
import zipfile
from importlib.metadata import requires
from pathlib import Path

import pytest

import flawscope
from flawscope.features.patches.weights import Pretrained

NETWORKS = {"model.safetensors", "dinov2.safetensors"}
BY_SYSTEM = ["for_windows; sys_platform == 'win32'", "for_others; platform_system != 'Windows'"]


def write_wheel(folder, name, needs=(), version="9999"):
    name = name.replace("-", "_")
    about = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
    about += [f"Requires-Dist: {need}" for need in needs]
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}-{version}.dist-info/METADATA", "\n".join(about))
        wheel.writestr(
            f"{name}-{version}.dist-info/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true"
        )
        wheel.writestr(f"{name}-{version}.dist-info/RECORD", "")


@pytest.fixture(autouse=True)
def index(tmp_path, monkeypatch):
    """It is empty at first, and pip knows no other."""
    (folder := tmp_path / "index").mkdir()
    (weights := tmp_path / "weights").write_bytes(b"weights")
    monkeypatch.setattr(Pretrained, "download", lambda _: weights)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", folder.as_uri())
    return folder


@pytest.fixture
def full_index(index):
    """It also has a stranger's package of our name, in a later version."""
    needed = [re.match(r"[\w-]+", one)[0] for one in requires("flawscope") if "extra" not in one]
    for name in (*needed, "flawscope", "for_windows", "for_others"):
        write_wheel(index, name)
    write_wheel(index, "watchfiles", BY_SYSTEM)


def gathered(folder):
    return {wheel.name.split("-")[0] for wheel in folder.glob("packages/*.whl")}


def files_in(package):
    files = (one for one in package.rglob("*.*") if one.parent.name != "__pycache__")
    return {one.relative_to(package): one.read_bytes() for one in files}


def test_unasked_it_saves_only_the_networks(cli, tmp_path):
    assert cli("fetch", tmp_path / "carry").status == 0
    assert set(os.listdir(tmp_path / "carry")) == NETWORKS


def test_the_notes_command_installs_this_flawscope(cli, full_index, tmp_path, monkeypatch):
    carry = tmp_path / "to carry"
    assert cli("fetch", carry, "--packages", "--extras", "watch").status == 0
    assert set(os.listdir(carry)) == NETWORKS | {"packages", "install-flawscope.txt"}
    assert ("for_windows" in gathered(carry)) == (sys.platform == "win32")

    monkeypatch.delenv("PIP_FIND_LINKS")
    [command] = re.findall(r"-m pip .*", (carry / "install-flawscope.txt").read_text())
    there = tmp_path / "there"
    install = [sys.executable, *shlex.split(command), "--no-compile", "--target", there]
    subprocess.run(install, cwd=carry, check=True)
    assert files_in(there / "flawscope") == files_in(Path(flawscope.__file__).parent)
    assert list(there.glob("watchfiles-*")) and list(there.glob("bin/flawscope*"))


def test_the_manuals_command(cli, index, tmp_path, monkeypatch):
    for need in requires("flawscope"):
        write_wheel(index, re.match(r"[\w-]+", need)[0])
    write_wheel(index, "asyncua", version="3.9999")  # it has an upper limit
    manual = (Path(__file__).parents[1] / "docs" / "install.md").read_text(encoding="utf-8")
    [command] = re.findall(r"^flawscope (fetch .*)", manual, re.MULTILINE)
    monkeypatch.chdir(tmp_path)
    assert cli(*shlex.split(command)).status == 0
    assert {"fastapi", "watchfiles", "pymodbus"} < gathered(tmp_path / "carry")
    [install] = re.findall(r"^py (-m pip install .*)", manual, re.MULTILINE)
    note = (tmp_path / "carry" / "install-flawscope.txt").read_text(encoding="utf-8")
    assert install.split("==")[0] in note


def test_for_windows_it_takes_what_windows_needs(cli, full_index, tmp_path):
    assert cli("fetch", tmp_path / "carry", "--windows", "--extras", "watch").status == 0
    assert gathered(tmp_path / "carry") & {"for_windows", "for_others"} == {"for_windows"}
    assert "Visual C++" in (tmp_path / "carry" / "install-flawscope.txt").read_text()


def test_a_folder_that_lacks_a_package_gets_no_note(cli, tmp_path):
    ran = cli("fetch", tmp_path / "carry", "--packages")
    assert ran.status == 2 and "is not complete" in ran.err
    assert not (tmp_path / "carry" / "install-flawscope.txt").exists()


def test_a_misspelt_extra_is_refused_at_once(cli, tmp_path):
    ran = cli("fetch", tmp_path / "carry", "--extras", "serve,plk")
    assert ran.status == 2 and "no extra 'plk'" in ran.err and "plc" in ran.err
    assert not (tmp_path / "carry").exists()
