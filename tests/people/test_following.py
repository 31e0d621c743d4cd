"""Ids and names stay on the faces, whatever becomes of the tracks."""

import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pyarrow.compute as pc
import pytest

import vidalign
from tests.footage import largest, rows, write_video
from tests.people.cast import film, find, labels, picture, save_photo
from vidalign.store.part import only_videos
from vidalign.store.publisher import Publisher
from vidalign.store.rows import FrameRows
from vidalign.store.schema import with_column
from vidalign.store.spool import Spool
from vidalign.store.workspace import Workspace

NAMED = {"alone.mp4": ["Ann"], "both.mp4": ["Ben", "Ann"], "mirror.mp4": [2, 2], "nobody.mp4": []}
ONE = vidalign.Placement(1)


@pytest.fixture(scope="module")
def named(grouped, tmp_path_factory):
    folder = shutil.copytree(grouped, tmp_path_factory.mktemp("named") / "copy")
    save_photo(folder / "known/Ann.png", picture("red"))
    save_photo(folder / "known/Ben.png", picture("green"))
    find(folder / "out", embedder=folder / "tint.onnx", known=folder / "known")
    return folder


@pytest.fixture(autouse=True)
def work(named, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(named, tmp_path / "work"))
    return tmp_path / "work"


def track(**options):
    return vidalign.track_videos("videos", "out", placement=ONE, **options)


def retrack(video, renumbered, out="out"):
    """As another model would: the faces lie a little elsewhere, and have other numbers. Those under 0 are missed."""
    result = vidalign.Result(out)
    faces, frames = (only_videos(result.table(name), [video]) for name in ("landmarks", "frames"))
    faces = with_column(faces, "track", renumbered(faces["track"].to_numpy(), faces["frame"].to_numpy()))
    faces = with_column(faces, "box_x", faces["box_x"].to_numpy() + 3).filter(pc.field("track") >= 0)
    faces = faces.sort_by([("frame", "ascending"), ("track", "ascending")])
    frames = with_column(frames, "faces", np.bincount(faces["frame"].to_numpy(), minlength=len(frames)))
    with Spool(video, result.manifest.schemas, None) as spool, closing(Workspace(result.path)) as workspace:
        spool.add(FrameRows(frames, faces))
        publisher = Publisher(result.path, workspace, result.manifest, print)
        publisher.add(spool.staged(result.load(video).info), result.catalog.videos[video].stem)
        publisher.flush()


@pytest.mark.parametrize("lost", [None, "embeddings", "places"])
def test_they_follow_tracks_that_change_numbers_at_once_and_after_another_run(lost):
    if lost:
        shutil.rmtree(f"out/{lost}")
    retrack("both.mp4", lambda track, frame: 1 - track)
    retrack("mirror.mp4", lambda track, frame: 1 - track)
    assert labels() == NAMED
    find()
    assert labels() == NAMED


def test_both_parts_of_a_split_track_keep_them():
    retrack("both.mp4", lambda track, frame: track + 2 * (frame >= 10))
    assert labels()["both.mp4"] == ["Ben", "Ben", "Ann", "Ann"]
    assert find().people == 3 and labels()["both.mp4"] == ["Ben", "Ben", "Ann", "Ann"]


def test_a_face_that_one_tracking_misses_gets_them_back_from_the_next():
    retrack("both.mp4", lambda track, frame: 0 * track - 1)
    assert find().people == 2 and find().people == 2 and labels()["both.mp4"] == []
    track(redo=True)
    assert labels() == NAMED and find().people == 3 and labels() == NAMED


def test_the_parts_of_a_track_that_held_two_people_each_find_their_own():
    write_video(Path("videos/alone.mp4"), [picture("red")] * 30 + [picture("blue", wall="rocket")] * 10)
    track()
    retrack("alone.mp4", lambda track, frame: 0 * track)
    find()
    track(redo=True)
    assert len(set(labels()["alone.mp4"])) == 1
    find()
    assert [person.label for person in vidalign.Result("out").people("alone.mp4").values()] == ["Ann", "person 2"]


def test_a_file_that_was_encoded_again_keeps_its_people_by_their_looks():
    film(Path("videos/both.mp4"), "red", "green", frames=25)
    track()
    assert labels()["both.mp4"] == []
    find()
    assert labels() == NAMED | {"both.mp4": ["Ann", "Ben"]}


def test_they_outlast_compacting_and_then_the_loss_of_the_rows():
    vidalign.compact_result("out", "small")
    shutil.rmtree("out")
    Path("small").rename("out")
    retrack("both.mp4", lambda track, frame: 1 - track)
    largest("out/landmarks").unlink()
    track()
    assert labels() == NAMED


def test_damaged_places_are_noticed_and_made_again():
    largest("out/places").write_bytes(b"cut")
    assert [damage.file.parent.name for damage in vidalign.Result("out").damage()] == ["places"]
    find()
    assert labels() == NAMED and not vidalign.Result("out").damage()


def test_someone_whose_video_was_offline_is_one_person_again_when_it_is_back():
    shutil.rmtree("out/embeddings")
    Path("videos/both.mp4").rename("away.mp4")
    film(Path("videos/new.mp4"), "green", frames=50)
    track()
    assert find(known="known").people == 4 and labels()["both.mp4"] == ["Ben", "Ann"]
    Path("away.mp4").rename("videos/both.mp4")
    assert find().people == 3 and labels() == NAMED | {"new.mp4": ["Ben"]}
    assert vidalign.Result("out").people("new.mp4")[0].id == 1


def test_a_name_outlasts_a_threshold_that_merges_its_person_into_another():
    for name in "abc":
        write_video(Path(f"videos/{name}.mp4"), [picture("green") // 3 * 2 + picture("red") // 3] * 10)
    track()
    assert find(threshold=0.95).people == 4
    assert find(threshold=0.5).people == 3 and labels() == NAMED | {f"{name}.mp4": ["Ben"] for name in "abc"}


def test_the_embedder_is_remembered():
    find()
    before = rows("out", "people")
    assert find(embedder=None).skipped == 3 and rows("out", "people").equals(before)
    Path("tint.onnx").unlink()
    with pytest.raises(vidalign.UsageError, match=r"tint.onnx, which is gone or has changed .* --embedder"):
        find(embedder=None)


def test_deleting_the_table_forgets_every_name():
    shutil.rmtree("out/people")
    assert not any(b"Ann" in file.read_bytes() for file in Path("out/places").iterdir())
    find()
    assert labels()["both.mp4"] == [1, 0]
