import shutil
import struct
import zlib

import cv2
import numpy as np
import pandas as pd
import pillow_heif
import pytest
from PIL import Image

import vidalign
from tests.footage import DATA, error, needs_data, scene
from vidalign.media.photo import read_photo

PLACE = 130 + 110j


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
    photo.save("scan.tif", dpi=(300, 300))
    photo.rotate(90, expand=True).save("turned.tif", exif=exif)
    photo.save("fax.png", dpi=(200, 100))
    photo.save("new.avif", quality=90)
    pillow_heif.from_pillow(photo).save("iphone.HEIC", quality=90)
    cv2.imwrite("deep.png", np.asarray(photo.convert("L")).astype(np.uint16) * 257)
    write_adam7("progressive.png", np.asarray(photo.convert("L")))
    Image.fromarray(scene()).save("cup.png")
    (tmp_path / "broken.jpg").write_text("not a picture")
    (tmp_path / "cut.jpg").write_bytes((tmp_path / "phone.JPG").read_bytes()[:15000])
    summary = vidalign.align_photos(".", "faces.parquet")
    table = pd.read_parquet("faces.parquet")
    assert sorted(problem.video for problem in summary.problems) == ["broken.jpg", "cut.jpg"] and summary.inputs == 16
    assert list(table.columns[:6]) == ["image", "face", "x", "y", "confidence", "box_x"]
    assert table.image.is_monotonic_increasing and table.image.is_unique and len(table) == 13
    assert error(np.stack([np.stack(table.x), np.stack(table.y)], axis=-1), PLACE).max() < 2.5
    with pytest.raises(vidalign.UsageError, match="did not write"):
        vidalign.align_photos(".", "cup.png")


def write_adam7(path, grey):
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    passes = (0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)
    lines = b"".join(b"\0" + row.tobytes() for y, x, down, across in passes for row in grey[y::down, x::across])
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", grey.shape[1], grey.shape[0], 8, 0, 0, 0, 1))
    with open(path, "wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(lines)) + chunk(b"IEND", b""))


def test_an_interlaced_png_and_one_with_unequal_dpi_keep_every_pixel(tmp_path):
    grey = cv2.cvtColor(scene(PLACE), cv2.COLOR_RGB2GRAY)
    write_adam7(tmp_path / "a.png", grey)
    Image.fromarray(grey).save(tmp_path / "b.png", dpi=(200, 100))
    assert all(np.array_equal(read_photo(tmp_path / name, 10**6), grey) for name in ("a.png", "b.png"))


def test_the_table_and_the_function_give_box_pose_and_openness(tmp_path):
    picture = cv2.warpAffine(scene(PLACE), cv2.getRotationMatrix2D((130, 110), -15, 1), (320, 240))
    (upright,), (face,) = vidalign.align_image(scene(PLACE)), vidalign.align_image(picture)
    assert face.roll - upright.roll == pytest.approx(15, abs=2) and 0.15 < face.left_eye_open < 0.5
    assert face.box == pytest.approx([*face.points.min(axis=0), *np.ptp(face.points, axis=0)])
    cv2.imwrite(str(tmp_path / "a.png"), cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY))
    vidalign.align_photos(tmp_path / "a.png", tmp_path / "faces.parquet")
    row = pd.read_parquet(tmp_path / "faces.parquet").iloc[0]
    assert (row.box_width, row.yaw, row.mouth_open) == pytest.approx((face.box[2], face.yaw, face.mouth_open))


@pytest.mark.slow
def test_a_photo_at_the_limit_works_and_one_over_it_is_told_so(tmp_path):
    huge = np.zeros((2**14 + 1, 2**14), np.uint8)
    huge[:4800, :6400] = cv2.resize(cv2.cvtColor(scene(PLACE), cv2.COLOR_RGB2GRAY), None, fx=20, fy=20)
    cv2.imwrite(str(tmp_path / "at.jpg"), huge[:-1])
    cv2.imwrite(str(tmp_path / "over.jpg"), huge)
    summary = vidalign.align_photos(tmp_path, tmp_path / "faces.parquet")
    assert summary.problems == [
        ("over.jpg", "failed", "16384 x 16385 is over the limit of 268,435,456 pixels; scale it down")
    ]
    assert summary.tracks == 1


def test_a_video_is_sent_to_track(work):
    assert "use `vidalign track`" in vidalign.align_photos("videos/one.mp4", "faces.parquet").problems[0].reason
    with pytest.raises(vidalign.UsageError, match="use `vidalign track`"):
        vidalign.align_photos("videos", "faces.parquet")


@needs_data
def test_real_odd_photos_give_their_faces(tmp_path):
    for name in "with_dpi.tif", "exif_rotated.tif", "photo.avif":
        shutil.copy(DATA / "odd" / name, tmp_path)
    assert vidalign.align_photos(tmp_path, tmp_path / "faces.parquet").tracks == 3
    turned, _, plain = pd.read_parquet(tmp_path / "faces.parquet").x
    assert np.array_equal(turned, plain)
