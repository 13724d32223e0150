import numpy as np
import pytest
from helpers import write_yolo_set

import flawscope
from flawscope import FlawscopeError, boards

torch = pytest.importorskip("torch", reason="needs the train extra")


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    rename = {"dead_knot": "Black knot", "crack": "split"}
    root = tmp_path_factory.mktemp("boards")
    return write_yolo_set(root, 20, rename=rename, splits=("train", "val"))


def test_fine_tuning_on_other_kinds(cli, data, tmp_path):
    out = tmp_path / "mine.flaw"
    ran = cli("boards", "train", data, "--out", out, "--mm-per-px", 0.6, "--minutes", 0.1)
    assert ran.status == 0
    assert list(tmp_path.iterdir()) == [out]
    model = flawscope.load(out)
    assert {"black_knot", "split"} <= set(model.detector.kinds)
    assert model.summary["pictures"] + model.summary["held_out_pictures"] == 20
    assert boards.evaluate(model, data, mm_per_px=0.6).measures["knots"]["f1"] > 0.85


def test_training_resumes(data, tmp_path, monkeypatch):
    from flawscope.boards.net import loop

    monkeypatch.setattr(loop, "_SAVE_EVERY_S", 0)
    options = {"from_scratch": True, "minutes": 0.04, "checkpoint": tmp_path / "c"}
    shares = []

    def interrupt(stage, done):
        if stage == "Training" and (tmp_path / "c").exists():
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        boards.train(data, **options, progress=interrupt)
    steps_before = torch.load(tmp_path / "c")[1]
    with pytest.raises(FlawscopeError, match="other data or settings"):
        boards.train(data, **options, mm_per_px=0.3)
    model = boards.train(data, **options, progress=lambda stage, _: shares.append(stage))
    assert model.summary["steps"] == steps_before + shares.count("Training")
    assert steps_before > 0


def test_the_exported_network_equals_pytorch(timber):
    from flawscope.boards.net.export import export
    from flawscope.boards.net.network import Network
    from flawscope.core.onnx import Session

    network = Network(len(timber.detector.kinds)).eval()
    network.load_state_dict({k: torch.from_numpy(v) for k, v in timber.detector.weights.items()})
    x = np.random.default_rng(0).uniform(0.5, 1.3, (1, 64, 48, 3)).astype(np.float32)
    expected = network(torch.from_numpy(x - 1).permute(0, 3, 1, 2)).detach().numpy()
    for graph in (export(network), timber.detector.graph):
        np.testing.assert_allclose(Session(graph)(x.reshape(1, 1, 64, -1)), expected, atol=2e-3)


def test_too_few_labels(tmp_path):
    with pytest.raises(FlawscopeError, match="label at least 10"):
        boards.train(write_yolo_set(tmp_path, 2))
