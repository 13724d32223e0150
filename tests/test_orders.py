"""Pieces stop when an order is filled: on one board, over a batch, and over a shift."""

import json
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from helpers import client_of, logged, png, save, station_of, submit, wait_for, watcher_of
from made_results import decide, decide_board, defect, face

from flawscope.boards.grading.products import Product, read_products
from flawscope.boards.inspector import BoardInspector
from flawscope.boards.options import BoardOptions
from flawscope.core.pictures import Encoded
from flawscope.demo.boards import generate_board
from flawscope.station.errors import Unavailable
from flawscope.station.log.log import Log
from flawscope.station.sources.settings import FolderSettings

CLEAR = generate_board([]).pixels
"""400 mm long, which gives three rails."""
ORDER = "name,length_mm,price,quantity\nrail,110,5,7\nblock,110,1,\n"


@pytest.fixture
def products(tmp_path):
    (tmp_path / "order.csv").write_text(ORDER)
    return tmp_path / "order.csv"


def options_for(products, **grouping):
    return BoardOptions(**grouping).changed(mm_per_px=0.5, products=products)


def rails(line):
    return sum(piece["product"] == "rail" for piece in line["pieces"])


def test_quantities_and_widths_are_read(tmp_path):
    text = "Name;Length mm;Price;Quantity;Width (mm)\na;300;1;12,0;95,5\nb;300;1\nc;300;1;0;"
    (tmp_path / "p.csv").write_text(text)
    read = [(p.quantity, p.width_mm) for p in read_products(tmp_path / "p.csv")]
    assert read == [(12, 95.5), (None, None), (0, None)]


@pytest.mark.parametrize(
    ("widths", "cut"),
    [
        ([120], {"wide"}),
        ([119.9], {"narrow"}),
        ([79], set()),
        ([121, 118], {"narrow"}),
        ([120, 25, 120, 25], {"wide"}),
    ],
)
def test_pieces_come_only_from_boards_that_are_wide_enough(widths, cut):
    products = [Product("wide", 500, 9, width_mm=120), Product("narrow", 500, 1, width_mm=80)]
    result = decide_board([face(width=width) for width in widths], products=products)
    assert {piece.product for piece in result.pieces} == cut


@pytest.mark.parametrize("seed", range(4))
def test_a_long_list_of_small_quantities_is_kept_to_and_uses_the_board(seed):
    rng = np.random.default_rng(seed)
    products = [
        Product(str(i), length, length * rng.uniform(1, 2), quantity=int(rng.integers(1, 3)))
        for i, length in enumerate(rng.integers(100, 400, 30).tolist())
    ]
    result = decide(face(defect("knot", 1500, 20), length=4000), products=products)
    counts = Counter(piece.product for piece in result.pieces)
    assert all(counts[product.name] <= product.quantity for product in products)
    assert all(a.end_mm + 4 <= b.start_mm + 1e-9 for a, b in pairwise(result.pieces))
    assert all(piece.end_mm <= 1485 or piece.start_mm >= 1515 for piece in result.pieces)
    assert result.yield_share > 0.9


def test_a_batch_fills_the_order_in_turn_however_it_is_run(cli, tmp_path, products, monkeypatch):
    for i in range(4):
        save(CLEAR, tmp_path / "in" / f"{i}.png")
    inspect = ("boards", "inspect", tmp_path / "in", "--mm-per-px", 0.5)
    command = (*inspect, "--products", products, "--out", tmp_path / "out")
    ran = cli(*command, "--jsonl")
    assert [(rails(line), len(line["pieces"])) for line in ran.lines] == [
        (3, 3),
        (3, 3),
        (1, 3),
        (0, 3),
    ]
    assert "The order is filled: rail 7 of 7." in ran.err
    assert (tmp_path / "out" / "cuts.csv").read_text(encoding="utf-8").count(",rail,") == 7
    assert "<h2>Order" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert (
        cli("boards", "cut", tmp_path / "out", "--products", products, "--jsonl").lines == ran.lines
    )

    (tmp_path / "in" / "0.png").unlink()  # so the later boards must give more than they did
    monkeypatch.delattr(BoardInspector, "inspect_workpiece")
    assert [rails(line) for line in cli(*command, "--resume", "--jsonl").lines] == [3, 3, 1]
    assert "Still wanted" in cli(*command, "--resume").out


def test_the_faces_of_a_board_count_once(cli, tmp_path, products):
    for name in ("a_top", "a_back", "b_top", "b_back", "c_top", "c_back"):
        save(CLEAR, tmp_path / "in" / f"{name}.png")
    options = ("--mm-per-px", 0.5, "--products", products, "--faces", "(.)_", "--jsonl")
    lines = cli("boards", "inspect", tmp_path / "in", *options).lines
    assert [rails(line) for line in lines] == [3, 3, 3, 3, 1, 1]


def test_the_boards_in_one_picture_share_an_order(timber):
    products = [Product("rail", 110, 5, quantity=4)]
    results = timber.inspect_all(np.hstack([CLEAR, CLEAR]), mm_per_px=0.5, products=products)
    assert [len(result.pieces) for result in results] == [3, 1]


def test_a_shift_outlasts_a_restart_until_a_new_order_is_started(cli, tmp_path, products):
    def rails_after_a_restart(query=""):
        with station_of(tmp_path, "timber", options=options_for(products)) as station:
            client = client_of(station, max_upload_mb=4)
            return rails(client.post(f"/inspect/timber?{query}", content=png(CLEAR)).json())

    assert rails_after_a_restart("for_order=false") == 3
    assert [rails_after_a_restart() for _ in range(2)] == [3, 3]
    products.write_text(ORDER.replace(",7", ",2"))  # a rush order, in between
    assert rails_after_a_restart() == 2
    products.write_text(ORDER.replace(",5,", ",6,"))  # a new price is no new order
    assert [rails_after_a_restart() for _ in range(2)] == [1, 0]
    assert [rails(json.loads(row["result"])) for row in logged(tmp_path)] == [3, 3, 3, 2, 1, 0]
    command = ("boards", "order", "--products", products, "--log", tmp_path)
    assert cli(*command).out.split()[-4:] == ["rail", "7", "7", "filled"]
    assert cli(*command, "--new").out.split()[-4:] == ["rail", "7", "0", "7"]
    assert rails_after_a_restart() == 3


def test_two_stations_at_once_never_overfill_an_order(tmp_path, products):
    options = options_for(products)
    with (
        station_of(tmp_path, "timber", options=options) as server,
        station_of(
            tmp_path, "timber", options=options, name="watch", source=FolderSettings(tmp_path)
        ) as watcher,
        ThreadPoolExecutor(4) as pool,
    ):
        entries = pool.map(lambda one: submit(one, "timber", png(CLEAR)), [server, watcher] * 3)
        assert sum(rails(entry.result.to_dict()) for entry in entries) == 7
        client = client_of(server)
        assert client.get("/order").json() == [{"product": "rail", "quantity": 7, "planned": 7}]
        assert client.post("/order/new").json()[0]["planned"] == 0
        assert watcher.order.lines()[0].planned == 0


def test_a_result_counts_once_and_only_if_it_is_logged(tmp_path, products, monkeypatch):
    def full(*_):
        raise Unavailable("the disk is full")

    with station_of(tmp_path, "timber", options=options_for(products)) as station:
        inspections = station.inspect("timber", [Encoded("a.png", png(CLEAR))])
        with monkeypatch.context() as patched, pytest.raises(Unavailable):
            patched.setattr(Log, "add", full)
            station.record("timber", inspections)
        assert [len(station.record("timber", inspections)) for _ in range(2)] == [1, 0]
        assert station.order.lines()[0].planned == 3


def test_a_late_frame_does_not_count_its_board_twice(tmp_path, products):
    (folder := tmp_path / "in").mkdir()
    settings = {"options": options_for(products, join="(.*)_"), "source": FolderSettings(folder, 0)}
    results, stop = [], threading.Event()
    with station_of(tmp_path, "timber", **settings) as station:
        watching = threading.Thread(target=watcher_of(station, results.append).run, args=[stop])
        watching.start()
        try:
            planned = []
            for name, frame in (("a_1", CLEAR[:400]), ("a_2", CLEAR[400:]), ("b_1", CLEAR)):
                save(frame, folder / f"{name}.png")
                wait_for(lambda: len(results) > len(planned))
                planned.append(station.order.lines()[0].planned)
        finally:
            stop.set()
            watching.join()
    assert planned == [1, 3, 6]


def test_there_is_no_order_without_quantities(cli, tmp_path, products):
    products.write_text("name,length_mm,price\nrail,110,5")
    with station_of(tmp_path, "timber", options=options_for(products)) as station:
        assert client_of(station).get("/order").json() == []
        assert client_of(station).post("/order/new").status_code == 400
    ran = cli("boards", "order", "--products", products, "--log", tmp_path)
    assert ran.status == 2 and "no product a quantity" in ran.err
