import os
import re
import subprocess
import sys

import cv2
import numpy as np
import pytest
from helpers import save, write_welds

from flawscope import FlawscopeError, parts
from flawscope.core.curves import auroc
from flawscope.core.neighbours import nearest
from flawscope.core.onnx import Session
from flawscope.demo.parts import FLAWS, generate_weld
from flawscope.features.patches.backbone import BACKBONE, build_backbone
from flawscope.features.patches.grid import NEAR_CHANNELS, widened

pytestmark = pytest.mark.usefixtures("one_thread")


def test_the_features_are_timms(backbone):
    torch = pytest.importorskip("torch")
    timm = pytest.importorskip("timm")
    model = timm.create_model("mobilenetv2_100.ra_in1k").eval()
    model.load_state_dict(
        pytest.importorskip("safetensors.torch").load_file(backbone / BACKBONE.file_name)
    )
    pixels = np.dstack([generate_weld(i)[0] for i in range(3)])[None]
    mean, std = (np.array(model.pretrained_cfg[key]) for key in ("mean", "std"))
    x = torch.from_numpy(((pixels / 255 - mean) / std).astype(np.float32)).permute(0, 3, 1, 2)
    with torch.no_grad():
        fine = model.blocks[:3](model.bn1(model.conv_stem(x)))
        middle = model.blocks[3](fine)
        deep = model.blocks[4](middle)
        theirs = torch.cat([torch.nn.functional.avg_pool2d(fine, 2), middle, deep], 1)
        wide = model.blocks[5](deep)
    ours = Session(build_backbone(backbone))(pixels)
    near, around = ours[..., :NEAR_CHANNELS], ours[:, ::2, ::2, NEAR_CHANNELS:]
    np.testing.assert_allclose(near, theirs.permute(0, 2, 3, 1).numpy(), atol=2e-3)
    np.testing.assert_allclose(around, wide.permute(0, 2, 3, 1).numpy(), atol=2e-3)


@pytest.fixture(scope="module")
def model(tmp_path_factory, backbone):
    """From good welds alone."""
    return parts.train(write_welds(tmp_path_factory.mktemp("good"), 40), backbone=backbone)


def test_a_texture_bears_light_and_pose_without_being_aligned(model):
    assert model.describe()["looks_at"] == "the whole picture"
    rng, of_good, of_flawed = np.random.default_rng(0), [], []
    for seed in range(100, 140):
        move = cv2.getRotationMatrix2D((96, 64), rng.uniform(-4, 4), 1)
        move[:, 2] += rng.uniform(-0.03, 0.03, 2) * (192, 128)
        gain = rng.uniform(0.85, 1.15)
        for flaw, outcomes in ((None, of_good), ("pore", of_flawed)):
            pixels = generate_weld(seed, flaw)[0]
            moved = cv2.warpAffine(pixels, move, (192, 128), borderMode=cv2.BORDER_REFLECT)
            outcomes.append(model.inspect(cv2.convertScaleAbs(moved, alpha=gain)).outcome)
    assert of_good.count("fail") + of_good.count("not_judged") <= 2
    assert of_flawed.count("fail") >= 38


def test_the_heat_map_shows_the_flaw_and_good_parts_stay_cool(model):
    assert model.summary.chosen.startswith("no sfd")
    for seed, flaw in enumerate(FLAWS, 500):
        pixels, mask = generate_weld(seed, flaw)
        result = model.inspect(pixels)
        x0, y0, x1, y1 = map(int, result.regions[0].box)
        assert result.verdict == "fail"
        assert mask[y0:y1, x0:x1].sum() > 0.5 * mask.sum()
        assert (x1 - x0) * (y1 - y0) < mask.size / 2
    assert np.median([model.inspect(generate_weld(i)[0]).heat.max() for i in range(600, 610)]) < 0.3
    assert model.inspect(generate_weld(700)[0][::-1, ::-1]).verdict == "fail"


@pytest.mark.parametrize("unseen", FLAWS)
def test_a_kind_left_out_is_still_caught(tmp_path, backbone, unseen):
    known = [flaw for flaw in FLAWS if flaw != unseen]
    write_welds(tmp_path, 20, 4, flaws=known)
    for seed, flaw in enumerate(known * 2, 20):
        save(generate_weld(seed, flaw)[1], tmp_path / "masks" / f"{seed}.png")
    model = parts.train(tmp_path, backbone=backbone)
    good, bad = (
        [model.inspect(generate_weld(i, f)[0]).score for i in range(500, 515)]
        for f in (None, unseen)
    )
    assert auroc(np.array(good), np.array(bad)) > 0.97


def test_a_hairline_in_the_corner_of_a_long_colour_picture(tmp_path, backbone):
    def strip(seed):
        return (generate_weld(seed, size=(1500, 96))[0][..., None] * (1, 0.8, 0.6)).astype(np.uint8)

    for seed in range(10):
        save(strip(seed), tmp_path / "good" / f"{seed}.png", compress_level=1)
    model = parts.train(tmp_path, method="patch", backbone=backbone)
    result = model.inspect(cv2.line(strip(99), (1465, 2), (1497, 20), (40, 30, 25), 1))
    assert result.verdict == "fail"
    assert result.regions[0].box[0] > 1400


def test_offline_it_names_the_ways_forward(welds, tmp_path, monkeypatch):
    def offline(*_, **__):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_, **__: None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    with pytest.raises(FlawscopeError, match=r"(?s)flawscope fetch.*`method` sfd"):
        parts.train(welds)
    with pytest.raises(FlawscopeError, match="flawscope fetch"):
        parts.train(welds, backbone=tmp_path)


def test_the_backbone_is_one_revision_and_is_fetched_without_telemetry(tmp_path):
    script = """
import sys
from types import SimpleNamespace
from flawscope.features.patches import backbone

class Hub:
    constants = SimpleNamespace(HF_HUB_ETAG_TIMEOUT=10)

    def __getattr__(self, name):
        import os
        print(os.environ.get("HF_HUB_DISABLE_TELEMETRY"))
        return lambda *_, revision: print(revision) or sys.exit()

sys.modules["huggingface_hub"] = Hub()
backbone.build_backbone()
"""
    env = {key: value for key, value in os.environ.items() if "TELEMETRY" not in key}
    ran = subprocess.run([sys.executable, "-c", script], env=env, capture_output=True, text=True)
    *telemetry_is_off, revision = ran.stdout.split()
    assert set(telemetry_is_off) == {"1"} and re.fullmatch("[0-9a-f]{40}", revision)


def test_features_are_widened_to_the_same_numbers():
    grid = np.random.default_rng(0).normal(0, 30, (2, 3, 352)).astype(np.float16)
    for features in (grid, grid[..., :NEAR_CHANNELS], grid[0, :1]):
        assert widened(features).dtype == np.float32
        assert np.array_equal(widened(features), features)


def test_the_nearest_patch_is_found_in_every_block():
    rng = np.random.default_rng(0)
    patches, memory = rng.normal(3, 1, (250, 8)), rng.normal(3, 2, (3000, 8))
    plainly = np.linalg.norm(patches[:, None] - memory, axis=2).argmin(axis=1)
    assert np.array_equal(nearest(patches, memory), plainly)
