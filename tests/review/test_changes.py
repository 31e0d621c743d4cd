import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import vidalign
from tests.footage import rows
from tests.people.cast import labels
from tests.review.client import Refused
from vidalign.jobs.correct.corrector import Corrector
from vidalign.review import changes
from vidalign.store.corrections import Request

SPLIT = {"action": "split", "video": "alone.mp4", "track": 0, "first_frame": 20}
HOLDS_THE_LOCK = """
import pathlib, sys
from vidalign.store.workspace import Workspace
with (workspace := Workspace(pathlib.Path("out"))).locked():
    print(flush=True)
    sys.stdin.read()
workspace.close()
"""


@pytest.fixture
def client(grouped, tmp_path, monkeypatch, served):
    monkeypatch.chdir(shutil.copytree(grouped, tmp_path / "work"))
    monkeypatch.setattr(changes, "PATIENCE", 0.2)
    return served("out")


def wall(client, search=""):
    return client.ask("people", search=search, most_people=10, most_faces=10)


def test_steps_that_build_on_each_other_are_undone_and_redone(client):
    before = rows("out"), labels()
    assert client.correct(SPLIT)["track"] == 1
    client.correct({"action": "drop", "video": "alone.mp4", "track": 1, "last_frame": 24})
    client.correct(*({"action": "move", "video": video, "track": 1} for video in ("alone.mp4", "mirror.mp4")))
    result = vidalign.Result("out")
    assert result.people("alone.mp4")[1] == result.people("mirror.mp4")[1] == (3, None)
    client.correct({"action": "name", "person": 3, "name": "Cy"})
    after = rows("out"), labels()
    for _ in range(4):
        client.post("undo")
    assert (rows("out"), labels()) == before and client.ask("history") == {"undo": False, "redo": True}
    for _ in range(4):
        client.post("redo")
    assert (rows("out"), labels()) == after


def test_a_correction_from_before_is_listed_and_can_be_taken_back(client):
    before = rows("out")
    Corrector("out").apply([Request(**SPLIT)])
    (correction,) = client.ask("corrections", video="alone.mp4")
    assert "split" in correction["text"] and len(client.ask("video", video="alone.mp4")["tracks"]) == 2
    client.post("take_back", correction=correction["id"])
    assert rows("out") == before


def test_a_change_to_a_video_that_another_job_has_changed_since_is_refused(client):
    editions = {"alone.mp4": client.ask("video", video="alone.mp4")["edition"]}
    Corrector("out").apply([Request(**SPLIT)])
    with pytest.raises(Refused, match="Another job has changed alone"):
        client.post("apply", requests=[{"action": "drop", "video": "alone.mp4", "track": 0}], editions=editions)
    assert len(vidalign.Result("out").load("alone.mp4").landmarks) == 40


def test_another_job_is_announced_and_a_change_does_not_wait_for_ever(client):
    with subprocess.Popen([sys.executable, "-c", HOLDS_THE_LOCK], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as job:
        job.stdout.readline()
        assert "Another job is changing" in client.ask("state")["notice"]
        with pytest.raises(Refused, match="another job is changing it"):
            client.correct(SPLIT)
    assert client.ask("state")["notice"] is None and client.correct(SPLIT)["track"] == 1


def test_a_read_only_result_can_only_be_watched(client, monkeypatch):
    files, access = sorted(Path("out").rglob("*")), os.access
    # No file's mode stops the administrator, who may be running this.
    monkeypatch.setattr(os, "access", lambda path, mode: mode != os.W_OK and access(path, mode))
    assert client.ask("state")["read_only"] and "read-only" in client.ask("state")["notice"]
    assert client.ask("picture", video="alone.mp4", row=3)
    with pytest.raises(Refused, match="read-only"):
        client.correct(SPLIT)
    assert sorted(Path("out").rglob("*")) == files


def test_someone_who_is_two_people_is_offered_as_a_merge_also_after_a_correction(client):
    assert wall(client)["merges"] == [] and [card["tracks"] for card in wall(client)["people"]] == [2, 1, 2]
    client.correct({"action": "move", "video": "alone.mp4", "track": 0})
    client.correct({"action": "drop", "video": "alone.mp4", "track": 0, "first_frame": 35})
    (merge,) = wall(client)["merges"]
    assert [person["id"] for person in merge["people"]] == [3, 0] and merge["likeness"] > 0.9
    client.correct({"action": "name", "person": 0, "name": "Ann"})
    assert [person["id"] for person in wall(client)["merges"][0]["people"]] == [0, 3]
    assert [card["label"] for card in wall(client, "ann")["people"]] == ["Ann"]
    client.correct({"action": "name", "person": 3, "name": "Ben"})
    client.correct({"action": "move", "video": "mirror.mp4", "track": 0})  # The two share their frames.
    assert wall(client)["merges"] == []


def test_without_a_run_of_people_every_track_is_offered_for_naming(work, served):
    client = served("out")
    assert wall(client)["unknown"]["tracks"] == 3 and wall(client)["people"] == []
    client.correct(
        *({"action": "name", "video": video, "track": 0, "name": "Ann"} for video in ("one.mp4", "sub/two.mkv"))
    )
    assert wall(client)["unknown"]["tracks"] == 1 and client.ask("names") == ["Ann"]
    assert [(card["label"], card["tracks"]) for card in wall(client)["people"]] == [("Ann", 2)]


def test_the_frames_around_a_drag_are_decoded_before_it_ends(client):
    (face,) = client.ask("faces", video="alone.mp4", row=20)
    client.post("begin_drag", video="alone.mp4", frame=20)
    Path("videos/alone.mp4").write_bytes(b"")
    moved = [[x + 1, y] for x, y in face["points"]]
    client.correct({"action": "points", "video": "alone.mp4", "track": 0, "frame": 20, "points": moved})
    assert client.ask("faces", video="alone.mp4", row=20)[0]["points"] == moved
