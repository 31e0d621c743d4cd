"""A container's cropping is applied as a player applies it, and alike to points and pictures."""

import os
import struct

import numpy as np
import pytest

import vidalign
from tests.footage import DATA, error, needs_data, read_video, scene, write_video
from vidalign.media.reader import VideoReader

LEFT, TOP, RIGHT, BOTTOM = 50, 21, 30, 9
WIDTH, HEIGHT = 320 - LEFT - RIGHT, 240 - TOP - BOTTOM
PICTURE = scene(160 + 120j)


def with_clean_aperture(path, width=WIDTH, height=HEIGHT, denominator=2):
    """The header is last in the file, so it can grow."""
    data = bytearray(path.read_bytes())
    fractions = width, 1, height, 1, LEFT - RIGHT, denominator, TOP - BOTTOM, 2
    box, at = struct.pack(">I4s8i", 40, b"clap", *fractions), data.rindex(b"moov") - 4
    for kind in b"moov", b"trak", b"mdia", b"minf", b"stbl", b"stsd", b"avc1":
        at = data.index(kind, at) - 4
        length = int.from_bytes(data[at : at + 4])
        data[at : at + 4] = (length + len(box)).to_bytes(4)
    path.write_bytes(data[: at + length] + box + data[at + length :])
    return path


def with_pixel_crop(path):
    """Put beside the track's size, and added to the length of each element around it."""
    data = bytearray(path.read_bytes())
    size = b"\xb0\x82\x01\x40\xba\x81\xf0"
    margins = zip(b"\xcc\xbb\xdd\xaa", (LEFT, TOP, RIGHT, BOTTOM), strict=True)
    crop = b"".join(bytes([0x54, kind, 0x81, margin]) for kind, margin in margins)
    at = data.index(size)
    data[at:at] = crop
    data[at - 1] += len(crop)
    tracks = data.rindex(b"\x16\x54\xae\x6b", 0, at)
    entry = data.index(b"\xae\x01\0\0\0", tracks + 4)
    segment = data.index(b"\x18\x53\x80\x67")
    for start in tracks + 4, entry + 1, segment + 4:
        field = slice(start, start + 9 - data[start].bit_length())
        data[field] = (int.from_bytes(data[field]) + len(crop)).to_bytes(field.stop - start)
    path.write_bytes(data)
    return path


def cropped(path, **options):
    write_video(path, [PICTURE] * 12, **options)
    return with_pixel_crop(path) if path.suffix == ".mkv" else with_clean_aperture(path)


def differs(picture, wanted):
    """The median leaves out what is drawn on it."""
    return np.median(np.abs(picture.astype(int) - wanted).max(axis=2))


@pytest.mark.parametrize("name", ["a.mp4", "a.mov", "a.mkv"])
def test_points_and_size_are_those_of_the_cropped_picture(tmp_path, name):
    video = vidalign.track_file(cropped(tmp_path / name))
    assert (video.info["width"], video.info["height"], video.info["status"]) == (WIDTH, HEIGHT, "ok")
    assert error(video.landmarks.points, 160 - LEFT + (120 - TOP) * 1j).max() < 2


def test_cropping_comes_before_rotation(tmp_path):
    with VideoReader(cropped(tmp_path / "a.mp4", rotation=90)) as video:
        picture = video.in_colour(next(video.pictures()).picture, (HEIGHT, WIDTH))
    wanted = np.rot90(PICTURE[TOP:-BOTTOM, LEFT:-RIGHT, ::-1])
    assert picture.geometry.output_size == (HEIGHT, WIDTH) and differs(picture.upright((HEIGHT, WIDTH)), wanted) < 8


@pytest.mark.parametrize("aperture", [{"width": 400}, {"height": 0}, {"width": -20}, {"denominator": 0}])
def test_an_aperture_that_makes_no_sense_is_ignored(tmp_path, aperture):
    with VideoReader(with_clean_aperture(write_video(tmp_path / "a.mp4", [PICTURE]), **aperture)) as video:
        assert next(video.frames()).luma.shape == (240, 320)


def test_exports_show_the_picture_that_the_points_lie_in_also_for_a_result_that_ignored_cropping(tmp_path):
    path = cropped(tmp_path / "a.mp4")
    data, status = path.read_bytes(), path.stat()
    # To 0.2 the file was one without cropping, so those bytes stand in for it while "old" is tracked.
    for name, content in ("old", data.replace(b"clap", b"free")), ("new", data):
        path.write_bytes(content)
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
        vidalign.track_videos(path, tmp_path / name, root=tmp_path)
    mouths = []
    for name, wanted in ("old", PICTURE), ("new", PICTURE[TOP:-BOTTOM, LEFT:-RIGHT]):
        vidalign.render_videos(tmp_path / name, tmp_path / f"{name} overlays")
        assert differs(read_video(tmp_path / f"{name} overlays/a.mp4")[5][1], wanted) < 10
        vidalign.crop_tracks(tmp_path / name, tmp_path / f"{name} crops", "auto-avsr")
        mouths.append(read_video(tmp_path / f"{name} crops/a/track_000.mp4")[5][1])
    assert differs(*mouths) < 6


@needs_data
def test_a_real_cropped_file_has_its_cropped_size():
    info = vidalign.track_file(DATA / "odd/cropped_to_280x256.mp4").info
    assert (info["width"], info["height"]) == (280, 256)
