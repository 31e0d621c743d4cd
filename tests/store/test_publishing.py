import os
from contextlib import closing, nullcontext, suppress
from itertools import count
from pathlib import Path

import pytest

import vidalign
from tests.footage import rows
from tests.store.faults import power_cut
from vidalign.store import in_use
from vidalign.store.part import only_videos
from vidalign.store.publisher import Publisher
from vidalign.store.schema import ROW_TABLES, TABLES
from vidalign.store.staged import StagedVideo
from vidalign.store.workspace import Workspace


def staged(result, video, **changes):
    return StagedVideo(
        result.load(video).info | changes, {name: only_videos(result.table(name), [video]) for name in ROW_TABLES}, {}
    )


def publish(out, video, replaces):
    with closing(Workspace(out)) as workspace:
        publisher = Publisher(out, workspace, vidalign.Result(out).manifest, print)
        publisher.add(video, replaces)
        publisher.flush()


def test_a_crash_at_any_step_of_a_replacement_never_doubles_or_loses_a_row(work):
    out, before = work / "out", rows("out")
    video = staged(vidalign.Result(out), "one.mp4")
    for steps in count():
        with power_cut(after=steps), suppress(OSError):
            publish(out, video, vidalign.Result(out).catalog.videos["one.mp4"].stem)
            break
        seen = rows(out).select(["video", "frame", "track"]).to_pandas()
        assert not seen.duplicated().any()
        assert all(len(tracks.frames) == tracks.info["frames"] for tracks in vidalign.Result(out))
        Workspace(out).close()
        assert rows(out).equals(before)
    assert steps > 4 and [len(rows(out, table)) for table in TABLES] == [70, 60, 3, 3]


def test_what_another_job_published_meanwhile_is_skipped(work):
    publish(work / "out", staged(vidalign.Result("out"), "one.mp4", cpu_seconds=99.0), replaces=None)
    assert vidalign.Result("out").load("one.mp4").info["cpu_seconds"] != 99 and len(rows("out")) == 70


def test_a_journal_cannot_name_a_file_that_is_not_ours(work):
    (work / "out/.work/journal.json").write_text('[[null, "../videos/one.mp4"]]')
    with pytest.raises(vidalign.VidalignError, match="did not write"):
        Workspace(work / "out")
    assert os.path.exists("videos/one.mp4")


@pytest.mark.parametrize("refusals", [3, 10**6])
def test_a_commit_waits_for_a_reader_that_holds_a_file_as_on_windows(work, monkeypatch, refusals):
    out, before, real, left = work / "out", rows("out"), Path.replace, iter(range(refusals))
    video, stem = staged(vidalign.Result(out), "one.mp4"), vidalign.Result(out).catalog.videos["one.mp4"].stem

    def replace(source, target):
        if target == out / f"landmarks/{stem}.parquet" and next(left, None) is not None:
            raise PermissionError(13, "Access is denied")
        return real(source, target)

    monkeypatch.setattr(in_use, "PATIENCE", 1.0)
    monkeypatch.setattr(Path, "replace", replace)
    with pytest.raises(PermissionError, match="is open in another program") if refusals > 3 else nullcontext():
        publish(out, video, stem)
    monkeypatch.setattr(Path, "replace", real)
    Workspace(out).close()
    assert rows(out).equals(before) and vidalign.Result(out).catalog.videos["one.mp4"].stem != stem
