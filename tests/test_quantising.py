"""Networks in 8 bits, and the faster shapes in which they are exported."""

import numpy as np
import pytest

from flawscope.core.graph import Graph, quantise
from flawscope.core.onnx import Session


def test_a_network_in_8_bits_answers_nearly_as_in_floats():
    rng, graph = np.random.default_rng(0), Graph()
    x = graph.node("Conv", graph.pixels(), rng.normal(0, 0.2, (32, 3, 4, 4)).astype("f"))
    x = graph.node("Conv", graph.node("Relu", x), rng.normal(0, 0.2, (4, 32, 1, 1)).astype("f"))
    floats, pixels = graph.finish(x), rng.integers(0, 256, (4, 16, 16, 3), np.uint8)
    exact = Session(floats)(pixels)
    errors = Session(quantise(floats, [pixels]))(pixels) - exact
    assert 0 < errors.std() < 0.05 * exact.std()


@pytest.mark.parametrize(("name", "shape"), [("finder", (80, 48)), ("checker", (48, 48))])
def test_packed_pixels_change_no_answer(name, shape):
    torch = pytest.importorskip("torch", reason="needs the train extra")
    from flawscope.boards.training.net.export import export
    from flawscope.boards.training.net.network import Checker, Finder

    torch.manual_seed(0)
    network = (Finder(np.array([0, 1, 2])) if name == "finder" else Checker(3)).eval()
    pixels = np.random.default_rng(0).integers(0, 256, (2, *shape, 3), np.uint8)
    with torch.no_grad():
        plain = network(torch.from_numpy(pixels / np.float32(128) - 1).permute(0, 3, 1, 2)).numpy()
    np.testing.assert_allclose(Session(export(network))(pixels), plain, atol=1e-5)
