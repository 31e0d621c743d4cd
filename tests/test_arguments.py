import numpy as np
import pytest

import vidalign
from vidalign import Filters, Placement, Settings

WRONG = {
    "min_face must be a number": lambda: Settings(min_face="32"),
    "max_faces must be a whole number": lambda: Settings(max_faces=1.5),
    "refine must be True or False": lambda: Settings(refine="no"),
    "model must be a path": lambda: Settings(model=3),
    "start must be a number": lambda: Settings(start="1:30"),
    "workers must be a whole number": lambda: Placement(workers="2"),
    "shard must be a tuple": lambda: Placement(shard="0/8"),
    "each part of shard": lambda: Placement(shard=("0", "8")),
    "min_duration must be a number": lambda: Filters(min_duration="1"),
    "inputs must be": lambda: vidalign.track_videos(None, "new"),
    "each input must be a path": lambda: vidalign.track_videos([1], "new"),
    "settings must be a Settings": lambda: vidalign.track_videos("videos", "new", {"refine": True}),
    "placement must be a Placement": lambda: vidalign.render_videos("out", "new", placement=2),
    "filters must be a Filters": lambda: vidalign.crop_tracks("out", "new", "arcface", filters={"min_duration": 1}),
    "size must be a whole number": lambda: vidalign.crop_tracks("out", "new", "arcface", size="96"),
    "track must be text or a whole number": lambda: vidalign.export_tracks("out", "new", "csv", track=[0]),
    "destination must be": lambda: vidalign.write_report("out", None),
    "path must be text or a path": lambda: vidalign.Result(None),
    "columns must be a list": lambda: vidalign.Result("out").table("videos", "status"),
    "has no column 'colour'": lambda: vidalign.Result("out").table("videos", ["colour"]),
    "video must be text": lambda: vidalign.Result("out").load(0),
    "wrap bytes in io.BytesIO": lambda: vidalign.track_file(b"\0\0\0 ftyp"),
    "settings must be a Settings or None, not bool": lambda: vidalign.iter_frames("videos/one.mp4", True),
    "image must be uint8 pixels.*got str": lambda: vidalign.align_image("photo.jpg"),
    "time must be a number": lambda: vidalign.Tracker().push(np.zeros((9, 9), np.uint8), None),
}


@pytest.mark.parametrize("words", WRONG)
def test_an_argument_of_the_wrong_type_is_told_in_words(work, words):
    with pytest.raises(vidalign.UsageError, match=words):
        WRONG[words]()
    assert not (work / "new").exists()


def test_numpys_numbers_are_taken_as_pythons():
    settings = Settings(refine=np.True_, min_face=np.float32(40), max_faces=np.int64(2))
    assert [type(value) for value in (settings.refine, settings.min_face, settings.max_faces)] == [bool, float, int]
