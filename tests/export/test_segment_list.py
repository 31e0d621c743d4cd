import unicodedata
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vidalign
from tests.footage import scene, write_video
from vidalign.export.crops.segment_list import read_segment_list

COMPOSED, DECOMPOSED = (unicodedata.normalize(form, name) for form, name in [("NFC", "é.mp4"), ("NFD", "ü.mp4")])


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    """Videos of 3 s, tracked from 0.4 s, whose face leaves at 2 s."""
    folder = tmp_path_factory.mktemp("listed")
    (folder / "sub").mkdir()
    face = scene(160 + 120j)
    write_video(folder / "sub/a b.mp4", [face] * 50 + [np.full_like(face, 128)] * 25)
    for name in COMPOSED, DECOMPOSED:
        (folder / name).symlink_to("sub/a b.mp4")
    (folder / "broken.mp4").touch()
    vidalign.track_videos(folder, folder / "out", vidalign.Settings(start=0.4), vidalign.Placement(1))
    return vidalign.Result(folder / "out")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(result, data):
    Path("list.csv").write_bytes(data if isinstance(data, bytes) else data.encode())
    return read_segment_list(Path("list.csv"), result)


@pytest.mark.parametrize(
    "data",
    [
        b"video,start,end\nsub/a b.mp4,1.5,2\n",
        b'\xef\xbb\xbfVideo , Start,END,text\r\n./sub/a b.mp4, 0:01.5,0:02,"Well,\r\n\r\nyes"\r\n,,,\r\n',
        b'text,video,start,end,track\n\xe9,sub\\a b.mp4,"00:00:01,500","00:00:02,000",\n',
        b"video;start;end\rsub/a b.mp4;1,5;2\r",
        'video\tstart\tend\ttext\nsub/a b.mp4\t15e-1\t2\t"No," she said\n'.encode("utf-16"),
    ],
)
def test_a_list_reads_alike_however_it_was_saved(result, data):
    assert read(result, data) == {"sub/a b.mp4": ((0, 1.5, 2, None),)}


@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_accents_match_however_they_are_stored(result, form):
    text = unicodedata.normalize(form, "video,start,end\né.mp4,1,2\nü.mp4,1,2")
    assert list(read(result, text)) == [COMPOSED, DECOMPOSED]


def test_a_list_may_be_parquet_from_pandas(result):
    table = {"video": COMPOSED, "start": pd.to_timedelta([1, 1.5], "s"), "end": [2, 3], "track": [None, 0]}
    pd.DataFrame(table).to_parquet("list.parquet")
    assert read_segment_list(Path("list.parquet"), result) == {COMPOSED: ((0, 1, 2, None), (1, 1.5, 3, 0))}


def test_rounded_times_and_rows_without_a_face_are_not_wrong(result):
    listed = read(result, "video,start,end\né.mp4,0.36,3.05\né.mp4,2.5,3\nbroken.mp4,0,9")
    assert {video: len(rows) for video, rows in listed.items()} == {COMPOSED: 2, "broken.mp4": 1}
    vidalign.crop_tracks(result, "crops", "arcface", segments="list.csv")
    assert "no face in the segment" in pd.read_parquet("crops/manifest/tracks").reason.tolist()


def test_every_wrong_row_is_named_before_anything_is_cut(result):
    wrong = {
        "one,1,2": "the result has no video 'one'",
        "é.mp4,2,1": "end, 1 s, is not after start",
        "é.mp4,1,": "end must be seconds",
        "é.mp4,0,5,1,5": "has more cells than the header",
        "é.mp4,1,2,main": "track must be",
        "é.mp4,2,3.2": "2 to 3.2 s is outside é.mp4, whose frames run from 0.4 to 3 s",
        "é.mp4,3,3.02": "3 to 3.02 s is outside",
        "é.mp4,0,1": "0 to 1 s is outside",
        "é.mp4,1,2,1": "é.mp4 has no track 1",
        "é.mp4,2.5,3,0": "2.5 to 3 s is outside track 0",
    }
    Path("list.csv").write_text("\n".join(["video,start,end,track", "é.mp4,1,2,0", *wrong]), "utf-8")
    with pytest.raises(vidalign.UsageError) as raised:
        vidalign.crop_tracks(result, "crops", "arcface", segments="list.csv")
    for number, (line, cause) in enumerate(zip(str(raised.value).splitlines(), wrong.values(), strict=True), 3):
        assert f"line {number}: {cause}" in line
    assert not Path("crops").exists()


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("é.mp4,1,2", "one column each named video, start and end"),
        ("", "one column each named"),
        ("video,start,end", "lists no segment"),
        ("video,start,end\né.mp4,1,2".encode("cp1252"), "line 2: is not UTF-8"),
        ('video,start,end,text\né.mp4,1,2,"Well\né.mp4,2,3,yes', "line 2: a quote is not closed"),
        ('video,start,end,text\né.mp4,1,2,"Well\né.mp4,2,3,"yes"', "line 2: a quote is not closed"),
    ],
)
def test_an_unclear_list_is_refused_with_the_cause(result, data, cause):
    with pytest.raises(vidalign.UsageError, match=cause):
        read(result, data)
