import os
from fractions import Fraction

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import vidalign
from tests.footage import error, scene, sway, swaying, write_video

PLACE = 130 + 110j


def test_the_three_ways_to_track_agree(library):
    path = library / "videos/sub/two.mkv"
    stored, in_memory = vidalign.Result(library / "out").load("sub/two.mkv"), vidalign.track_file(path)
    streamed = np.concatenate([frame.faces.points for frame in vidalign.iter_frames(path)])
    assert np.array_equal(stored.landmarks.points, in_memory.landmarks.points)
    assert np.array_equal(stored.landmarks.points, streamed)


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotated_phone_video_gives_upright_landmarks(tmp_path, turns):
    video = vidalign.track_file(
        write_video(tmp_path / "a.mp4", (np.rot90(p, -turns) for p in swaying(10)), rotation=90 * turns)
    )
    assert (video.info["width"], video.info["height"]) == (320, 240)
    assert error(video.landmarks.points, sway(np.arange(10))).max() < 4


def test_pixel_aspect_is_used_for_alignment_but_not_applied(tmp_path):
    video = vidalign.track_file(
        write_video(tmp_path / "a.mp4", [cv2.resize(scene(PLACE), (160, 240))] * 5, aspect=Fraction(2))
    )
    assert video.info["pixel_aspect"] == 2
    assert error((video.landmarks.points + 0.5) * [2, 1] - 0.5, PLACE).max() < 4


def test_a_track_goes_on_when_the_size_changes(tmp_path):
    small, large = scene(PLACE), cv2.resize(scene(PLACE), (640, 480))
    halves = [write_video(tmp_path / f"{len(picture)}.ts", [picture] * 20).read_bytes() for picture in (small, large)]
    (tmp_path / "both.ts").write_bytes(b"".join(halves))
    video = vidalign.track_file(tmp_path / "both.ts")
    assert len(video.tracks) == 1 and len(video.landmarks) == 40 and error(video.landmarks.points, PLACE).max() < 4


def test_damage_is_never_silent(tmp_path):
    path = write_video(tmp_path / "a.mkv", swaying(50))
    os.truncate(path, path.stat().st_size * 3 // 4)
    assert vidalign.track_file(path).info["status"] == "damaged"
    with pytest.raises(vidalign.InputError, match=r"a\.mkv: the file is cut short"):
        list(vidalign.iter_frames(path))


def test_grey_rgb_and_rgba_arrays_give_the_same_face():
    rgb = scene(PLACE)
    for image in rgb, cv2.cvtColor(rgb, cv2.COLOR_RGB2RGBA), np.asfortranarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)):
        (face,) = vidalign.align_image(image)
        assert error(face.points, PLACE) < 2 and face.confidence > 0.9
    with pytest.raises(vidalign.UsageError, match="uint8"):
        vidalign.align_image(rgb / 255)


def test_photos_as_people_save_them_give_one_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    photo, exif = Image.fromarray(scene(PLACE)), Image.Exif()
    exif[0x0112] = 6
    photo.rotate(90, expand=True).save("phone.JPG", exif=exif, quality=95)
    photo.convert("CMYK").save("print.jpg", quality=95)
    photo.convert("P", palette=Image.Palette.ADAPTIVE).save("palette.png")
    photo.save("really_png.jpg", "PNG")
    photo.save("web.webp", quality=95)
    photo.save("paint.bmp")
    photo.save("scan.tif")
    Image.fromarray(scene()).save("cup.png")
    (tmp_path / "broken.jpg").write_text("not a picture")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "phone.JPG").read_bytes()[:15000])
    summary = vidalign.align_photos(".", "faces.parquet")
    table = pd.read_parquet("faces.parquet")
    assert sorted(problem.video for problem in summary.problems) == ["broken.jpg", "cut.jpg"]
    assert list(table.columns) == ["image", "face", "x", "y", "confidence"]
    assert table.image.tolist() == [
        "paint.bmp",
        "palette.png",
        "phone.JPG",
        "print.jpg",
        "really_png.jpg",
        "scan.tif",
        "web.webp",
    ]
    assert error(np.stack([np.stack(table.x), np.stack(table.y)], axis=-1), PLACE).max() < 2.5
    with pytest.raises(vidalign.UsageError, match="did not write"):
        vidalign.align_photos(".", "cup.png")
