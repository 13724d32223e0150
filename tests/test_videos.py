import shutil
import struct
from contextlib import closing

import cv2
import numpy as np
import pytest
from belt_scenes import SIZE, assert_is_plank, frames, plank
from helpers import save

from flawscope import PictureError
from flawscope.boards.following import doubts
from flawscope.io.folders import find_pictures
from flawscope.io.video import Video


def write_video(path, pictures, codec):
    pictures = list(pictures)
    writer = cv2.VideoWriter(
        str(path), cv2.VideoWriter_fourcc(*codec), 25, pictures[0].shape[1::-1]
    )
    for pixels in pictures:
        writer.write(cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR))
    writer.release()
    return path


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    write_video(folder / "belt.avi", (frame.pixels for frame in frames()), "MJPG")
    write_video(folder / "belt.mp4", (frame.pixels for frame in frames()), "mp4v")
    return folder


def test_a_video_among_pictures_gives_a_result_and_an_overlay_for_each_board(
    clips, cli, tmp_path, monkeypatch
):
    video = shutil.copy(clips / "belt.mp4", tmp_path / "bränn 板 %d.mp4")
    picture = save(
        np.pad(plank(150), ((30, 30), (30, 30), (0, 0)), constant_values=18), tmp_path / "a.png"
    )
    out = tmp_path / "out"
    command = ("boards", "inspect", video, picture, "--mm-per-px", 1, "--jsonl", "--out", out)
    ran = cli(*command)
    assert ran.status == 0, ran.err
    assert [(line["image"], line["board_number"]) for line in ran.lines] == [
        (f"{video}@1", 1),
        (f"{video}@2", 2),
        (str(picture), 1),
    ]
    lengths = [line["board"]["length_mm"] for line in ran.lines]
    assert lengths == pytest.approx([600, 150, 150], rel=0.02)
    overlays = {file.stem for file in (out / "overlays").glob("*.jpg")}
    assert overlays == {f"{video.name}@1", f"{video.name}@2", "a"}

    monkeypatch.delattr("flawscope.io.video.Video")
    assert cli(*command, "--resume").lines == ran.lines


def test_python_gives_each_board_and_fills_an_order_only_once(clips, timber, tmp_path):
    (tmp_path / "order.csv").write_text("name,length_mm,price,quantity\nblock,50,1,2\n")
    long, short = timber.inspect_all(
        clips / "belt.avi", mm_per_px=1, products=tmp_path / "order.csv"
    )
    assert_is_plank(long, 600)
    assert (len(long.pieces), len(short.pieces), short.board_number) == (2, 0, 2)


def test_a_line_cameras_video(cli, tmp_path):
    strip = np.pad(plank(600), ((100, 100), (30, 30), (0, 0)), constant_values=18)
    video = write_video(tmp_path / "line.avi", np.split(strip, 10), "MJPG")
    [line] = cli("boards", "inspect", video, "--line-scan", "--mm-per-px", 1, "--jsonl").lines
    assert line["board"]["length_mm"] == pytest.approx(600, abs=2)


def test_a_video_of_an_empty_belt_gives_one_result(cli, tmp_path):
    video = write_video(tmp_path / "idle.avi", (frame.pixels for frame in frames([])), "MJPG")
    ran = cli("boards", "inspect", video, "--jsonl")
    [line] = ran.lines
    assert (ran.status, line["outcome"]) == (1, "not_judged")
    assert "nothing was seen to pass" in line["error"]


def test_a_video_that_breaks_off_says_so_after_its_last_board(clips, cli, tmp_path):
    content = (clips / "belt.avi").read_bytes()
    (tmp_path / "cut.avi").write_bytes(content[: len(content) // 2])
    board, video = cli("boards", "inspect", tmp_path / "cut.avi", "--mm-per-px", 1, "--jsonl").lines
    assert (board["outcome"], board["messages"][0]) == ("not_judged", doubts.ENDED)
    assert "breaks off after" in video["error"]


def test_no_board_is_judged_from_a_frame_that_was_painted_over(clips, timber, tmp_path):
    content = bytearray((clips / "belt.avi").read_bytes())
    scan = content.index(b"\xff\xda", len(content) // 3)
    content[scan + 500 : scan + 1500] = bytes(1000)
    (tmp_path / "holed.avi").write_bytes(content)
    results = timber.inspect_video(tmp_path / "holed.avi", mm_per_px=1)
    assert next(results).messages[0] == doubts.DROPPED
    assert_is_plank(next(results), 150)
    with pytest.raises(PictureError, match="is damaged, first at"):
        next(results)


def test_a_gap_in_the_times_is_a_gap_in_the_numbers(clips, tmp_path):
    """A recorder marks a frame that it has lost by an empty chunk."""
    content = (clips / "belt.avi").read_bytes()
    place = content.index(b"movi") + 4
    for _ in range(10):
        place += 8 + (struct.unpack_from("<I", content, place + 4)[0] + 1) // 2 * 2
    (size,) = struct.unpack_from("<I", content, place + 4)
    emptied = b"00dc" + bytes(4) + b"JUNK" + struct.pack("<I", size - 8)
    without_index = content[place + 16 : content.rindex(b"idx1")]
    (tmp_path / "gap.avi").write_bytes(content[:place] + emptied + without_index)
    with closing(Video(tmp_path / "gap.avi")) as video:
        assert [frame.number for frame in video][8:12] == [8, 9, 11, 12]
        assert video.frames_per_second == 25


def test_a_video_is_turned_as_a_player_shows_it(clips, tmp_path):
    content = bytearray((clips / "belt.mp4").read_bytes())
    matrix, one = content.rindex(b"tkhd") + 44, 1 << 16
    content[matrix : matrix + 20] = struct.pack(">5i", 0, one, 0, -one, 0)
    (tmp_path / "phone.mp4").write_bytes(content)
    with closing(Video(tmp_path / "phone.mp4")) as video:
        assert next(iter(video)).pixels.shape == (*SIZE, 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [(None, "cannot be opened"), (b"", "is empty"), (b"text" * 99, "cannot be read as a video")],
    ids=["missing", "empty", "text"],
)
def test_what_is_no_video_is_refused_with_the_cause(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "belt.mp4").write_bytes(content)
    with pytest.raises(PictureError, match=f"belt.mp4 {cause}"):
        Video(tmp_path / "belt.mp4")


def test_options_that_do_not_fit_are_refused(clips, cli, tmp_path):
    joined = cli("boards", "inspect", clips / "belt.mp4", "--join", "(.)")
    assert joined.status == 2 and "is a video" in joined.err
    scanned = cli("boards", "inspect", save(plank(150), tmp_path / "a.png"), "--line-scan")
    assert scanned.status == 2 and "--line-scan is for videos" in scanned.err


def test_a_folders_videos_are_taken_only_if_it_has_no_pictures(tmp_path, caplog):
    (tmp_path / "a.MP4").touch()
    assert find_pictures([tmp_path], videos=True) == [tmp_path / "a.MP4"]
    (tmp_path / "b.png").touch()
    assert find_pictures([tmp_path], videos=True) == [tmp_path / "b.png"]
    assert "a.MP4" in caplog.text
