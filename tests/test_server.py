import io
import json
import shutil
import socket
import zipfile
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
from helpers import (
    client_of,
    logged,
    png,
    save,
    send_decision,
    station_of,
    wait_for,
)
from PIL import Image

import flawscope
from flawscope.boards.options import BoardOptions
from flawscope.demo.parts import generate_weld
from flawscope.io.labels.dataset import read_dataset
from flawscope.station import drift
from flawscope.web import guard


@pytest.fixture
def station(tmp_path, weld_model):
    with station_of(tmp_path, "timber", shutil.copy(weld_model, tmp_path)) as running:
        yield running


@pytest.fixture
def client(station):
    return client_of(station)


def test_every_route_gives_one_answer(client, cli, tmp_path, board, weld_model):
    path = save(board.pixels, tmp_path / "a.png")
    [expected] = cli(
        "boards", "inspect", path, "--mm-per-px", "0.5,0.5", "--rules", "appearance", "--jsonl"
    ).lines
    query = {"mm_per_px": "0.5,0.5", "rules": "appearance", "name": str(path)}
    as_body = client.post("/inspect/timber", params=query, content=path.read_bytes())
    as_form = client.post("/inspect/timber", params=query, files={"file": path.read_bytes()})
    assert as_body.json() == as_form.json() == expected
    weld = generate_weld(900, "pore")[0]
    answer = client.post("/inspect/welds?part_id=P-17", content=png(weld))
    assert answer.json() == flawscope.load(weld_model).inspect(weld).to_dict()
    row = logged(tmp_path)[-1]
    assert (row["id"], row["part_id"]) == (answer.headers["X-Result-Id"], "P-17")
    assert row["model_hash"] == flawscope.load(weld_model).digest
    assert 'flawscope_results_total{model="welds",outcome="fail"} 1' in client.get("/metrics").text
    assert "/inspect/{model}" in client.get("/openapi.json").json()["paths"]


def test_a_board_in_several_pictures(cli, board, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["b1_1.png", "b1_2.png", "b2_1.png"]
    for name, pixels in zip(
        names, [board.pixels[:400], board.pixels[400:], board.pixels], strict=True
    ):
        save(pixels, tmp_path / name)
    files = [("files", (name, Path(name).read_bytes())) for name in names]
    with station_of(tmp_path, "timber", options=BoardOptions(join="(.*)_")) as station:
        client = client_of(station, max_upload_mb=16)
        answer = client.post("/inspect/timber/batch?mm_per_px=0.5&rules=clear", files=files[::-1])
        flags = ("--join", "(.*)_", "--mm-per-px", 0.5, "--rules", "clear", "--jsonl")
        assert answer.json()[::-1] == cli("boards", "inspect", *names, *flags).lines
        assert [len(result["defects"]) for result in answer.json()] == [3, 3]
        shown = client.get(f"/api/results/{answer.headers['X-Result-Id'][-32:]}/view")
        assert Image.open(io.BytesIO(shown.content)).size == board.pixels.shape[1::-1]
        for path, sent, cause in (
            ("/inspect/timber", files[:1], "/inspect/timber/batch"),
            ("/inspect/timber/batch", files[:1] * 2, "name of its own"),
            ("/inspect/timber/batch", [("files", ("x.png", b""))], "does not match"),
        ):
            assert cause in client.post(path, files=sent).json()["error"]
    assert len(logged(tmp_path)) == 2


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/inspect/timber", b"", 422, "empty"),
        ("/inspect/timber", b"notes", 422, "not a picture"),
        ("/inspect/oak", b"x", 404, "timber, welds"),
        ("/inspect/timber?mm_per_px=0,27", None, 400, "decimal comma"),
        ("/inspect/timber?mm_per_pixel=1", None, 400, "mm_per_pixel"),
        ("/inspect/timber?rules=../rules.toml", None, 400, "appearance"),
        ("/inspect/timber", bytes(2**20 + 1), 413, "1 MB"),
        ("/inspect/timber", iter([bytes(2**19)] * 3), 413, "1 MB"),
    ],
    ids=range(8),
)
def test_bad_requests_name_the_cause(client, path, body, status, cause):
    answer = client.post(path, content=png(generate_weld(0)[0]) if body is None else body)
    assert (answer.status_code, answer.json()["status"]) == (status, "error")
    assert cause in answer.json()["error"]


@pytest.mark.parametrize(
    "headers",
    [{"Origin": "http://other.test"}, {"Origin": "null"}, {"Host": "other.test:8000"},
     {"Origin": "http://127.0.0.1:9000"}, {"Sec-Fetch-Site": "cross-site"}],
)  # fmt: skip
def test_other_sites_are_refused(client, tmp_path, headers):
    assert (
        client.post("/inspect/welds", content=png(generate_weld(0)[0]), headers=headers).status_code
        == 403
    )
    assert client.get("/results", headers=headers).status_code == 403
    assert not logged(tmp_path)


def test_a_token(station, cli):
    client = client_of(station, "secret")
    assert [client.get(path).status_code for path in ("/", "/health", "/metrics", "/results")] == [
        200,
        200,
        401,
        401,
    ]
    assert client.get("/results", headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert client.get("/results", headers={"Authorization": "Bearer secret"}).status_code == 200
    assert "needs --token" in cli("serve", "--host", "0.0.0.0").err


def test_overload_is_turned_away(serve):
    address, _ = serve()
    port = httpx.URL(address).port
    slow = [socket.create_connection(("127.0.0.1", port)) for _ in range(guard.MOST_REQUESTS)]
    for connection in slow:
        connection.sendall(
            b"POST /inspect/timber HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n"
        )
    with httpx.Client(base_url=address, trust_env=False) as client:
        assert client.get("/health").status_code == 200
        assert client.post("/inspect/timber", content=b"x").status_code == 503
        for connection in slow:
            connection.close()
        assert client.get("/health").status_code == 200
        assert client.post("/inspect/timber", content=b"x").status_code == 422


def test_a_full_disk_fails_health_and_gives_no_unlogged_answer(client, station, monkeypatch):
    station.log._database.execute("PRAGMA max_page_count = 1")
    picture = png(generate_weld(0)[0])
    statuses = [client.post("/inspect/welds", content=picture).status_code for _ in range(30)]
    assert statuses[-1] == 503
    assert statuses.count(200) == len(logged(station.log.folder))
    assert "full" in client.get("/health").json()["problems"][0]
    station.log._database.execute("PRAGMA max_page_count = 100000")
    wait_for(lambda: client.get("/health").status_code == 200)
    monkeypatch.setattr("shutil.disk_usage", lambda path: SimpleNamespace(free=1000))
    assert client.get("/health").status_code == 503


def test_drift_is_noticed_and_ends(client):
    def warnings_after(gain=1, flaw=None):
        for seed in range(drift.WINDOW):
            pixels = (generate_weld(seed + 2000, flaw)[0] * gain).astype("u1")
            client.post("/inspect/welds", content=png(pixels))
        said = " ".join(client.get("/api/station?model=welds").json()["warnings"])
        return {word for word in ("Brightness", "Score") if word in said}

    assert warnings_after() == set()
    assert warnings_after(gain=0.6) == {"Brightness"}
    assert warnings_after(flaw="spatter") == {"Score"}
    assert warnings_after() == set()


def test_corrected_boards_export_as_a_data_set_and_outlast_retention(
    client, station, board, tmp_path
):
    ids = [
        client.post(
            "/inspect/timber?review=1&name=../../a.png", content=png(board.pixels[i:])
        ).headers["X-Result-Id"]
        for i in range(2)
    ]
    defects = [{"kind": "Worm hole", "box": [10, 20, 30, 50]}]
    assert send_decision(client, ids[0], defects=defects).status_code == 200
    assert send_decision(client, ids[1], label="../x").status_code == 400
    station.log.pictures.expire("serve", 0)
    assert [row["id"] for row in logged(tmp_path, "SELECT id FROM pictures")] == ids[:1]
    zipfile.ZipFile(io.BytesIO(client.get("/api/models/timber/export").content)).extractall(
        tmp_path / "set"
    )
    [picture] = read_dataset(next((tmp_path / "set" / "images").iterdir()), "train").pictures
    assert picture.marks == [("worm_hole", pytest.approx((10, 20, 30, 50), abs=0.01), ())]
    assert len(logged(tmp_path)) == 2
    assert json.loads(logged(tmp_path)[0]["result"])["image"] == "../../a.png"


@pytest.mark.parametrize(
    ("extra", "arguments"),
    [("serve", ["serve"]), ("watch", ["watch", "."]), ("mqtt", ["watch", ".", "--mqtt", "mqtt://127.0.0.1"]),
     ("cluster", ["boards", "inspect", ".", "--cluster", "tcp://127.0.0.1:1"]),
     ("train", ["boards", "train", ".", "--out", "m.flaw"])],
)  # fmt: skip
def test_a_missing_extra_says_how_to_install_it(
    cli, tmp_path, monkeypatch, board, extra, arguments
):
    monkeypatch.chdir(tmp_path)
    save(board.pixels, tmp_path / "a.png")
    monkeypatch.setattr("flawscope.core.errors.find_spec", lambda name: None)
    assert f'pip install ".[{extra}]"' in cli(*arguments).err
