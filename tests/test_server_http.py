"""HTTP as proxies and odd clients speak it."""

import socket
import threading

import httpx
import pytest
from helpers import client_of, logged, png, station_of

from flawscope.demo.parts import generate_weld
from flawscope.station.settings import PageSettings
from flawscope.web import answers, connections, guard, server


@pytest.fixture
def station(tmp_path, weld_model):
    with station_of(tmp_path, weld_model) as running:
        yield running


def send_batch(station, count):
    files = [("files", (f"{number}.png", b"")) for number in range(count)]
    return client_of(station).post("/inspect/welds/batch", files=files)


@pytest.mark.parametrize(("count", "length"), [(2, 32), (103, 32), (104, 16), (200, 16)])
def test_every_id_fits_a_proxys_header(station, tmp_path, count, length):
    answer = send_batch(station, count)
    ids = answer.headers["X-Result-Id"].split(",")
    assert ids == [row["id"] for row in logged(tmp_path)]
    assert [len(one) for one in ids] == [length] * count
    assert sum(len(name) + len(value) + 4 for name, value in answer.headers.items()) < 3900


def test_ids_that_no_header_could_hold_are_in_the_body(station, tmp_path, monkeypatch):
    monkeypatch.setattr(answers, "_MOST_ID_BYTES", 40)
    answer = send_batch(station, 3)
    assert "X-Result-Id" not in answer.headers
    assert [one["id"] for one in answer.json()] == [row["id"] for row in logged(tmp_path)]


@pytest.mark.parametrize(
    "media_type",
    ["Multipart/Form-Data; boundary=Ab", 'MULTIPART/FORM-DATA ; charset=UTF-8; Boundary="Ab"'],
)
def test_case_and_parameters_do_not_matter(station, media_type):
    start = b'--Ab\r\nContent-Disposition: form-data; name="f"; filename="a.png"\r\n\r\n'
    body = start + png(generate_weld(0)[0]) + b"\r\n--Ab--\r\n"
    headers = {"Content-Type": media_type, "Authorization": "BEARER Key"}
    client = client_of(station, "Key")
    answer = client.post("/inspect/welds", content=body, headers=headers)
    assert (answer.status_code, answer.json()["image"]) == (200, "a.png")
    assert client.get("/metrics", headers={"Authorization": "Bearer key"}).status_code == 401


@pytest.fixture
def connect(station, monkeypatch):
    monkeypatch.setattr(connections, "IDLE_S", 0.5)
    monkeypatch.setattr(guard, "_STALL_S", 1.5)
    stop = threading.Event()
    with server.Server(PageSettings(port=0)) as page:
        thread = threading.Thread(target=lambda: page.serve(station, until=stop))
        thread.start()
        assert httpx.get(f"{page.address}health", timeout=60).status_code == 200
        port = int(page.address.rstrip("/").rpartition(":")[2])
        yield lambda: socket.create_connection(("127.0.0.1", port), timeout=60)
        stop.set()
        thread.join()


def test_connections_on_which_nothing_more_comes_are_closed(connect):
    get, post = (
        b"%s HTTP/1.1\r\nHost: localhost\r\n" % line
        for line in (b"GET /health", b"POST /inspect/welds")
    )
    statuses = {
        b"": b"",
        b"GET /hea": b"",
        get: b"",
        get + b"\r\n" + get: b"200",
        get + b"Content-Length: 9\r\n\r\nhalf": b"200",
        post + b"Content-Length: 9\r\n\r\nhalf": b"408",
        post + b"Transfer-Encoding: chunked\r\n\r\n4\r\nhalf\r\n": b"408",
    }
    opened = {}
    for sent in statuses:
        opened[sent] = connect()
        opened[sent].sendall(sent)
    answered = {}
    for sent, connection in opened.items():
        with connection, connection.makefile("rb") as stream:
            answered[sent] = stream.read()[9:12]
    assert answered == statuses
