import shutil
from pathlib import Path

import cv2
import numpy as np
import pytest

import vidalign
from tests.footage import PROJECT, write_video
from tests.review.client import Refused
from vidalign.review import playback
from vidalign.review.doubts import doubts_of

ONE = vidalign.Placement(1)


def picture(client, video, row, **options):
    return cv2.imdecode(np.frombuffer(client.ask("picture", video=video, row=row, **options), np.uint8), 1)


@pytest.mark.parametrize(
    ("name", "settings"),
    [("a.mp4", {}), ("a.ts", {}), ("a.avi", {}), ("a.mkv", {"fps": 10, "start": 0.3}), ("a", {"sequences": 10})],
)
def test_each_frame_is_the_tracked_one_in_any_order_of_asking(tmp_path, served, monkeypatch, name, settings):
    for constant, value in {"MOST_HELD": 6, "FIRST_RUN": 4, "REACH": 5}.items():
        monkeypatch.setattr(playback, constant, value)
    greys = [np.full((48, 64, 3), 20 + 5 * number, np.uint8) for number in range(40)]
    if "sequences" in settings:
        (tmp_path / name).mkdir()
        for number, grey in enumerate(greys):
            cv2.imwrite(str(tmp_path / name / f"{number}.png"), grey)
    else:
        write_video(tmp_path / name, greys, g="12")
    vidalign.track_videos(
        tmp_path / name, tmp_path / "out", vidalign.Settings(**settings), root=tmp_path, placement=ONE
    )
    client = served(tmp_path / "out")
    numbers = client.ask("video", video=name)["numbers"]
    rows = list(range(len(numbers)))
    for order, backwards in (rows, 0), (rows[::-1], 1), (np.random.default_rng(0).permutation(rows)[:12], 0):
        shown = [round((picture(client, name, row, backwards=backwards).mean() - 20) / 5) for row in order]
        assert shown == [numbers[row] for row in order]


def test_a_rotated_video_of_variable_rate_has_its_flash_its_click_and_its_face_in_place(phone, served):
    client, faces = served(phone.path), phone.load().landmarks
    times = client.ask("video", video="phone.mp4")["times"]
    greys = [picture(client, "phone.mp4", row).mean() for row in (41, 39, 40)]
    assert greys[2] > max(greys[:2]) + 30
    (seen,) = vidalign.align_image(picture(client, "phone.mp4", 30)[..., ::-1].copy())
    (drawn,) = client.ask("faces", video="phone.mp4", row=30)
    assert (
        np.allclose(drawn["points"], faces.points[faces.frame == 30][0])
        and abs(seen.points - drawn["points"]).mean() < 1.5
    )
    row = faces[faces.frame == 30]
    irises = np.column_stack([row.left_iris_x, row.left_iris_y, row.right_iris_x, row.right_iris_y]).reshape(2, 2)
    assert np.allclose([iris for iris, *_ in drawn["gazes"]], irises)
    for second in 2, 0, 1:
        samples = np.frombuffer(client.ask("sound", video="phone.mp4", second=second), "<i2")[::2]
    assert 1 + (abs(samples) > 8000).argmax() / 48_000 == pytest.approx(times[40], abs=0.003)


def test_the_list_has_the_most_doubtful_first_and_can_be_searched(work, served):
    Path("videos/broken.mp4").write_text("no video")
    vidalign.track_videos("videos", "out", placement=ONE)
    client = served("out")
    client.correct({"action": "drop", "video": "sub/two.mkv", "track": 0, "first_frame": 5, "last_frame": 14})
    videos = client.ask("videos", search="", most=10)["videos"]
    assert [video["video"] for video in videos] == ["sub/two.mkv", "one.mp4", "sub/none.mp4", "broken.mp4"]
    assert videos[0]["doubt"] == pytest.approx(10 / 40, abs=0.03)
    assert client.ask("video", video="sub/two.mkv")["doubts"] == [{"row": 5, "track": 0, "kind": "gap"}]
    found = client.ask("videos", search="MP4 o", most=1)
    assert (found["found"], [video["video"] for video in found["videos"]]) == (3, ["one.mp4"])
    assert client.ask("video", video="sub/none.mp4")["tracks"] == []
    with pytest.raises(Refused, match="could not be tracked"):
        client.ask("video", video="broken.mp4")


def test_doubts_are_found_and_a_corrected_frame_settles_them(library):
    video = vidalign.Result(library / "out").load("one.mp4")

    def doubts(faces, size=(320, 240)):
        return [(doubt.row, doubt.kind) for doubt in doubts_of([faces], video.frames, size)]

    faces = video.landmarks[np.arange(30)]
    assert doubts(faces) == []
    assert doubts(faces[3:20]) == [(2, "late start"), (20, "lost face")]
    assert doubts(faces[3:20], size=(200, 160)) == []  # It has left the picture.
    faces.confidence[2:5], faces.source[10:12] = (0.4, 0.1, 0.3), "interpolated"
    faces.points[25] += 10
    assert doubts(faces) == [(3, "weak fit"), (10, "gap"), (25, "sudden move")]
    faces.source[3] = "corrected"
    assert doubts(faces) == [(10, "gap"), (25, "sudden move")]


def test_a_missing_video_gets_a_plain_message_and_its_tracks_can_still_be_corrected(work, library, served):
    Path("videos/one.mp4").unlink()
    client = served("out")
    with pytest.raises(Refused, match=r"no longer at .*--root"):
        client.ask("picture", video="one.mp4", row=0)
    assert len(client.ask("faces", video="one.mp4", row=0)) == 1
    client.correct({"action": "split", "video": "one.mp4", "track": 0, "first_frame": 9})
    assert len(vidalign.Result("out").load("one.mp4").tracks) == 2
    assert picture(served("out", root=library / "videos"), "one.mp4", 0).shape == (240, 320, 3)


@pytest.mark.parametrize("release", ["format1", "format2"])
def test_a_result_of_an_earlier_format_is_shown_as_it_is_and_can_be_corrected(tmp_path, served, release):
    copy = shutil.copytree(PROJECT / "tests/store" / release, tmp_path / "copy")
    out, root = (copy, PROJECT / "examples") if release == "format1" else (copy / "out", copy / "videos")
    client, manifest = served(out, root=root), (out / "vidalign.json").read_text()
    video = client.ask("videos", search="", most=1)["videos"][0]["video"]
    (track, *_) = client.ask("timeline", video=video, first=0, last=5)["tracks"]
    assert len(track["confidence"]) == 6 and not {"gaze_yaw", "au12"} & track.keys()
    assert client.ask("faces", video=video, row=0) and picture(client, video, 0).any()
    assert client.ask("thumbnail", video=video, track=0) and client.ask(
        "people", search="", most_people=9, most_faces=9
    )
    assert (out / "vidalign.json").read_text() == manifest
    client.correct({"action": "name", "video": video, "track": 0, "name": "Ann"})
    assert vidalign.Result(out).people(video)[0].name == "Ann"
    client.post("undo")
    client.post("redo")
    assert client.ask("faces", video=video, row=0)[0]["label"].startswith("Ann #0")
