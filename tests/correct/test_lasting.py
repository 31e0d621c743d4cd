import itertools
import os
import random
import shutil
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vidalign
from tests.correct.doing import ONE, correct, faces, files, line, place, redo, spans, tables, undo, who
from tests.footage import PROJECT, flip_bit, largest, rows
from tests.people.cast import film, find
from tests.store.faults import power_cut
from vidalign import InputError, UsageError, VidalignError
from vidalign.jobs.correct.corrector import Corrector
from vidalign.jobs.track.tracking import TrackingJob
from vidalign.models.folder import DEFAULT_MODEL, ModelFolder
from vidalign.store.corrections import Request
from vidalign.store.locks import Busy
from vidalign.store.publisher import Publisher
from vidalign.store.rows import FrameRows
from vidalign.store.schema import with_column
from vidalign.store.spool import Spool
from vidalign.store.stored_video import StoredVideo
from vidalign.store.workspace import Workspace

pytestmark = pytest.mark.usefixtures("work")


def correct_everything():
    correct(
        line("drop", "both.mp4", 0),
        line("split", "alone.mp4", 0, first_frame=12),
        line("name", "both.mp4", 1, name="Ann"),
    )
    return place("alone.mp4", 20, faces("alone.mp4").points[20] + 1.5, track=1)


def swap_tracks(video):
    """As if an earlier release of the model had numbered its two faces the other way round."""
    result = vidalign.Result("out")
    stored = StoredVideo(result.catalog.part(stem := result.catalog.videos[video].stem), video)
    swapped = with_column(stored.table("landmarks"), "track", 1 - faces(video).track)
    with Spool(video, result.manifest.schemas, None) as spool, closing(Workspace(Path("out"))) as workspace:
        spool.add(FrameRows(stored.table("frames"), swapped.take(np.arange(len(swapped)) ^ 1)))
        publisher = Publisher(Path("out"), workspace, result.manifest, print)
        publisher.add(spool.staged(stored.info), stem)
        publisher.flush()


def test_corrections_stay_on_their_faces_when_a_new_tracking_numbers_them_otherwise():
    swap_tracks("both.mp4")
    correct(line("drop", "both.mp4", 1), line("name", "both.mp4", 0, name="Ann"))
    place("both.mp4", 5, faces("both.mp4").points[5] + 2, track=0)
    before = faces("both.mp4").points
    redo("both.mp4")
    assert spans("both.mp4") == {1: (0, 19)} and (faces("both.mp4").points == before).all()
    assert who() == {("both.mp4", 1): "Ann"} and [one.track for one in Corrector("out").in_force()] == [0, 1, 1]
    assert vidalign.correct_result("out", "list.csv").added == []
    undo(1)
    assert len(spans("both.mp4")) == 2


@pytest.mark.slow
def test_corrections_to_a_result_of_the_last_release_outlast_todays_model():
    shutil.copytree(PROJECT / "tests/store/format2", "old")
    correct(line("drop", "both.mp4", 0), line("name", "both.mp4", 1, name="Eve"), out="old/out")
    kept = faces("both.mp4", "old/out")
    Corrector("old/out").apply([Request("points", "both.mp4", 1, frame=2, points=kept.points[2] + 1)])
    assert np.isnan(faces("both.mp4", "old/out").gaze_yaw).all()
    vidalign.track_videos("old/videos/both.mp4", "old/out", vidalign.Settings(model="open"), ONE, redo=True)
    after = faces("both.mp4", "old/out")
    assert (after.points[2] == kept.points[2] + 1).all() and np.abs(after.box - kept.box).max() < 6
    assert who("old/out")["both.mp4", after.track[0]] == "Eve"


def test_one_whose_face_is_gone_is_kept_and_reported_and_holds_again_when_it_is_back():
    correct_everything()
    before = tables()
    Path("videos/both.mp4").rename("both.mp4")
    film(Path("videos/both.mp4"), "blue", "blue")
    summary = vidalign.track_videos("videos", "out", placement=ONE)
    assert [note.text.split(" is ")[0] for note in summary.notes] == [f"the face of correction {id}" for id in (1, 3)]
    assert vidalign.Result("out").table("corrections")["found"].to_pylist() == [False, True, False, True]
    assert len(spans("both.mp4")) == 2 and who() == {}
    Path("both.mp4").replace("videos/both.mp4")
    vidalign.track_videos("videos", "out", placement=ONE)
    assert tables() == before


@pytest.mark.slow
def test_mending_brings_back_corrected_rows_and_a_damaged_table_of_corrections():
    correct_everything()
    before, listed = tables(), Corrector("out").in_force()
    for file in Path("out/landmarks").iterdir():
        file.unlink()
    flip_bit(largest("out/corrections"), 200)
    assert any("corrections" in str(damage.file) for damage in vidalign.Result("out").damage())
    vidalign.track_videos("videos", "out", placement=ONE)
    assert tables() == before and len(rows("out", "corrections")) == len(listed)
    assert vidalign.Result("out").damage(verify=True) == []


def test_without_any_sound_copy_of_the_corrections_nothing_is_tracked_over_them():
    correct_everything()
    for file in largest("out/corrections"), Path("out/undo/corrections.parquet"):
        file.write_bytes(file.read_bytes()[:100])
    before = files()
    with pytest.raises(VidalignError, match="no sound copy"):
        redo()
    assert files() == before


@pytest.mark.slow
def test_what_is_needed_for_an_undo_is_made_again_by_redo():
    before = tables()
    (made,) = correct(line("drop", "both.mp4", 0))
    flip_bit(f"out/undo/{made}.parquet", 400)
    with pytest.raises(InputError, match=r"track --redo` on both\.mp4"):
        undo(made)
    redo("both.mp4")
    undo(made)
    assert tables() == before


def test_a_compacted_copy_has_the_corrections_and_can_undo_them():
    find()
    before = tables()
    last = correct_everything().id
    vidalign.compact_result("out", "copy")
    assert tables("copy") == tables()
    undo(*range(1, last + 1), out="copy")
    assert tables("copy") == before


@pytest.mark.parametrize("stored", ["format1", "format2/out"])
def test_an_earlier_format_is_upgraded_only_by_a_right_list(stored):
    shutil.copytree(PROJECT / "tests/store" / stored, "old")
    result, before = vidalign.Result("old"), files("old")
    video = next(name for name, row in result.catalog.videos.items() if row.tracks)
    landmarks, people = result.table("landmarks"), who("old")
    with pytest.raises(UsageError, match="no track 99"):
        correct(line("drop", video, 99), out="old")
    assert files("old") == before
    made = correct(line("split", video, 0, first_frame=2), line("name", video, 0, name="Eve"), out="old")
    assert who("old")[video, 0] == "Eve" and vidalign.Result("old").damage(verify=True) == []
    undo(*made, out="old")
    order = [(name, "ascending") for name in ("video", "frame", "track")]
    assert rows("old").equals(landmarks.sort_by(order)) and who("old") == people


@pytest.mark.slow
def test_a_kill_at_any_step_of_the_commit_leaves_all_of_a_list_or_none():
    before = tables()
    for steps in itertools.count():
        with power_cut(after=steps), suppress(VidalignError):
            correct(line("drop", "both.mp4", 0), line("name", "both.mp4", 1, name="Ann"))
            break
        vidalign.compact_result("out", f"copy{steps}")
        assert tables(f"copy{steps}") == tables()
        made = [one.id for one in Corrector("out").in_force()]
        if steps:
            assert len(made) == 2 and who() == {("both.mp4", 1): "Ann"} and list(spans("both.mp4")) == [1]
            undo(*made)
        assert tables() == before
    assert steps > 8


def test_a_correction_that_is_made_while_its_video_is_tracked_anew_stays(monkeypatch):
    conclude = TrackingJob.conclude

    def correct_first(job):
        correct(line("drop", "both.mp4", 0), line("name", "alone.mp4", 0, name="Ann"))
        return conclude(job)

    monkeypatch.setattr(TrackingJob, "conclude", correct_first)
    redo("both.mp4", "alone.mp4")
    assert list(spans("both.mp4")) == [1] and who() == {("alone.mp4", 0): "Ann"}


@pytest.mark.slow
def test_a_video_that_is_tracked_in_segments_keeps_its_corrections():
    settings = {"segment_seconds": 1.0}
    vidalign.track_videos("videos/sway.mp4", "long", vidalign.Settings(**settings), ONE, root="videos")
    given = faces("sway.mp4", "long").points[40] + 1
    Corrector("long").apply([Request("points", "sway.mp4", 0, frame=40, points=given)])
    correct(line("split", "sway.mp4", 0, first_frame=60), out="long")
    before = tables("long")
    redo("sway.mp4", out="long", **settings)
    assert tables("long") == before and len(spans("sway.mp4", "long")) == 2


def test_a_result_that_another_job_holds_is_busy():
    workspace = Workspace(Path("out"))
    with workspace.locked(), pytest.raises(Busy, match="another job"):
        Corrector("out", patience=0.05).apply([Request("drop", "both.mp4", 0)])
    workspace.close()


@pytest.mark.slow
def test_a_users_own_model_is_found_again_or_asked_for():
    shutil.copytree(DEFAULT_MODEL, "mine", copy_function=os.symlink)
    vidalign.track_videos("videos/cut.mp4", "own", vidalign.Settings(model="mine"), ONE, root="videos")
    first, second = (Request("points", "cut.mp4", 0, frame=n, points=faces("cut.mp4").points[n] + n) for n in (1, 2))
    assert Corrector("own").apply([first])
    Path("mine").rename("moved")
    with pytest.raises(UsageError, match=f"{ModelFolder.open('moved').identity}; say where it is with --model"):
        Corrector("own").apply([second])
    assert Corrector("own", model="moved").apply([second])


class Wishes:
    """Random corrections, and for each one in force a check of what an outside reader sees."""

    def __init__(self, seed):
        self.random, self.checks = random.Random(seed), {}
        self.free = [(video, kind) for video in ("alone.mp4", "both.mp4", "cut.mp4", "gap.mp4") for kind in range(4)]
        self.random.shuffle(self.free)

    def correct(self):
        if self.free:
            video, kind = self.free.pop()
            (self.drop, self.split, self.name, self.move_points)[kind](video)

    def undo(self):
        if self.checks:
            undo(chosen := self.random.choice(list(self.checks)))
            del self.checks[chosen]

    @staticmethod
    def track_in(video, frame):
        """Of the leftmost face."""
        found = faces(video)[faces(video).frame == frame]
        return int(found.track[found.box[:, 0].argmin()])

    def drop(self, video):
        count = (faces(video).frame == 8).sum()
        (made,) = correct(line("drop", video, self.track_in(video, 8), first_frame=8, last_frame=8))
        self.checks[made] = lambda: (faces(video).frame == 8).sum() == count - 1

    def split(self, video):
        (made,) = correct(line("split", video, self.track_in(video, 6), first_frame=6))
        self.checks[made] = lambda: self.track_in(video, 5) != self.track_in(video, 6)

    def name(self, video):
        (made,) = correct(line("name", video, self.track_in(video, 0), name=f"Of {video}"))
        self.checks[made] = lambda: who()[video, self.track_in(video, 0)] == f"Of {video}"

    def move_points(self, video):
        def own():
            return faces(video)[(faces(video).frame == 3) & (faces(video).track == self.track_in(video, 3))]

        given = own().points[0] + self.random.choice([-2, 1, 2])
        made = place(video, 3, given, self.track_in(video, 3))
        self.checks[made.id] = lambda: own().source[0] == "corrected" and (own().points[0] == given).all()


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_no_order_of_commands_loses_a_name_or_a_correction(seed):
    before, wishes, numbers = tables(), Wishes(seed), itertools.count()
    choose = wishes.random.choice

    def compact():
        vidalign.compact_result("out", "compacted")
        shutil.rmtree("out")
        Path("compacted").rename("out")

    def track_more():
        film(Path(f"videos/more{next(numbers)}.mp4"), choose(["red", "green", "blue"]))
        vidalign.track_videos("videos", "out", placement=ONE)

    def export():
        vidalign.export_tracks("out", "csv", "csv", track="all", placement=ONE)
        for video in "alone", "both":
            exported = pd.read_csv(f"csv/{video}.csv")
            assert np.allclose(exported["box_x"], faces(f"{video}.mp4").box[:, 0], atol=0.01)
            assert exported["track"].tolist() == faces(f"{video}.mp4").track.tolist()

    steps = [
        *[wishes.correct] * 5,
        *[wishes.undo, compact, track_more, export],
        lambda: redo("alone.mp4", "both.mp4", "cut.mp4", "gap.mp4"),
        lambda: find(threshold=choose([None, 0.2, 0.7])),
    ]
    for step in (step for _ in range(3) for step in wishes.random.sample(steps, len(steps))):
        step()
        assert [id for id, holds in wishes.checks.items() if not holds()] == []
        assert {one.id: one.found for one in Corrector("out").in_force()} == dict.fromkeys(wishes.checks, True)
    undo(*wishes.checks)
    assert [row for row in tables()["landmarks"] if "more" not in row["video"]] == before["landmarks"]
    assert not any(isinstance(label, str) for label in who().values())
    assert vidalign.Result("out").damage(verify=True) == []
