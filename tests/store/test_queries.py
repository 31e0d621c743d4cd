import shutil
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import vidalign
from tests.guides.following import steps_of

WORTH_KEEPING, NOSE = (step.code for step in steps_of("track") if step.language == "sql")
RATES, AWAY, TURNS = (step.code for step in steps_of("behaviour")[5:])


def answer(query, seconds, **columns):
    return answers(query, seconds, columns)[0][2:]


def answers(query, seconds, *tracks):
    """On tracks with these columns, at 25 frames a second."""
    frames = pd.DataFrame({"video": "a", "frame": range(25 * seconds), "duration": 0.04})
    frames["time"] = frames.frame / 25
    usual = {"confidence": 1.0, "gaze_yaw": 0.0, "gaze_pitch": 0.0, "left_eye_open": 0.3, "right_eye_open": 0.3}
    faces = [frames.drop(columns="duration").assign(track=n, **usual | columns) for n, columns in enumerate(tracks)]
    for name, table in {"frames": frames, "landmarks": pd.concat(faces, ignore_index=True)}.items():
        shutil.rmtree(f"out/{name}")
        Path(f"out/{name}").mkdir()
        table.to_parquet(f"out/{name}/a.parquet")
    return duckdb.sql(query).fetchall()


def test_the_documented_queries_run(work):
    assert duckdb.sql(NOSE).fetchall()[0][1] == vidalign.Result("out").load("one.mp4").landmarks.points[0, 30, 0]
    assert [row[2] for row in duckdb.sql(AWAY).fetchall()] == [0] * 3
    vidalign.export_tracks("out", "events", "events")
    assert duckdb.sql(TURNS).fetchall() == []
    assert [row[0] for row in duckdb.sql(WORTH_KEEPING).fetchall()] == ["one.mp4"]


def write_events(*rows):
    Path("events").mkdir()
    columns = ["video", "track", "person", "name", "kind", "start_time", "end_time"]
    pd.DataFrame([], columns=columns).to_csv("events/a_without_any.csv", index=False)
    pd.DataFrame(rows, columns=columns).to_csv("events/b.csv", index=False)


def test_rates_go_by_person_and_by_the_time_in_view(work):
    Path("out/people").mkdir()
    pd.DataFrame({"video": "a", "track": [0, 1, 2], "person": [7, 7, 8]}).to_parquet("out/people/a.parquet")
    write_events(*(("a", track, 7, None, kind, 1, 2) for track, kind in [(0, "blink"), (1, "blink"), (1, "nod")]))
    hidden = np.where(np.arange(500) < 400, np.nan, 0.3)
    tracks = {"au12": 0.1}, {"au12": np.nan}, {"au12": 0.1, "left_eye_open": hidden, "right_eye_open": hidden}
    rates = {row[:2]: row[3] for row in answers(RATES, 20, *tracks)}
    assert rates == pytest.approx(
        {(7, "blink"): 3, (7, "nod"): 1.5, (7, "smile"): 0, (8, "blink"): None, (8, "nod"): 0, (8, "smile"): 0}
    )


def test_looking_away_is_measured_from_the_usual_gaze(work):
    yaw = np.where(np.arange(250) < 50, -10.0, 30.0)
    assert answer(AWAY, 10, gaze_pitch=-28.0, gaze_yaw=yaw) == pytest.approx((2, 0.2))


def test_turns_leave_out_a_murmur_of_assent(work):
    spans = (0, 0, 8), (1, 2, 2.2), (1, 9, 16.4), (0, 16, 18)
    write_events(*(("a", track, track, None, "speech", start, end) for track, start, end in spans))
    turns = np.array([row[2:] for row in duckdb.sql(TURNS).fetchall()], float)
    assert turns == pytest.approx(np.array([[0, 0, 8, np.nan], [1, 9, 16.4, 1], [0, 16, 18, -0.4]]), nan_ok=True)
