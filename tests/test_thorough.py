"""The `thorough` method and its vision transformer."""

import shutil

import cv2
import numpy as np
import pytest
from helpers import write_welds

import flawscope
from flawscope import FlawscopeError, parts
from flawscope.core.onnx import Session
from flawscope.demo.parts import FLAWS, generate_weld
from flawscope.features.patches.transformer import TRANSFORMER, build_transformer

pytestmark = pytest.mark.usefixtures("one_thread")

SIZE = (128, 96)


@pytest.fixture(scope="module")
def fetched(backbone, tmp_path_factory):
    """As `flawscope fetch` leaves it."""
    folder = shutil.copytree(backbone, tmp_path_factory.mktemp("carry") / "networks")
    return TRANSFORMER.fetch(folder).parent


def test_the_features_are_timms(fetched):
    torch = pytest.importorskip("torch")
    timm = pytest.importorskip("timm")
    model = timm.create_model("vit_small_patch14_dinov2", dynamic_img_size=True).eval()
    weights = pytest.importorskip("safetensors.torch").load_file(fetched / TRANSFORMER.file_name)
    model.load_state_dict(weights)
    pixels = cv2.resize(np.dstack([generate_weld(i, "pore")[0] for i in range(3)]), (210, 140))
    mean, std = (np.array(model.pretrained_cfg[key]) for key in ("mean", "std"))
    x = torch.from_numpy(((pixels / 255 - mean) / std).astype(np.float32)).permute(2, 0, 1)
    with torch.no_grad():
        theirs = model.forward_features(x[None])[0, 1:].reshape(10, 15, -1)
    ours = torch.from_numpy(Session(build_transformer(fetched))(pixels[None])[0])
    assert torch.cosine_similarity(ours, theirs, dim=-1).min() > 0.97


def test_a_saved_model_sees_flaws_through_the_transformer(fetched, tmp_path):
    data = write_welds(tmp_path / "welds", 10, 0, size=SIZE)
    model = parts.train(data, method="thorough", backbone=fetched)
    model.save(tmp_path / "welds.flaw")
    loaded = flawscope.load(tmp_path / "welds.flaw")

    def distance(flaw, seed):
        described = loaded.ensemble.describe(generate_weld(seed, flaw, SIZE)[0])
        reading = loaded.ensemble.read(described)
        return max(zone.novelty["transformer"] for zone in (reading, reading.border))

    good = [distance(None, seed) for seed in range(500, 505)]
    assert min(distance(flaw, seed) for seed, flaw in enumerate(FLAWS, 600)) > max(good)
    flawed = generate_weld(600, "pore", SIZE)[0]
    assert loaded.inspect(flawed) == model.inspect(flawed)
    assert loaded.inspect(flawed).verdict == "fail"


def test_a_folder_without_the_transformer_is_named(backbone, welds):
    with pytest.raises(FlawscopeError, match=r"dinov2\.safetensors is missing.*flawscope fetch"):
        parts.train(welds, method="thorough", backbone=backbone)
