import re
import shutil
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import vidalign
from tests.footage import PROJECT

NOSE, SCREEN_TIME, BLINKS, AWAY, TALK_TIME, TURNS, WORTH_KEEPING = re.findall(
    r"```sql\n(.*?)```", (PROJECT / "docs/queries.md").read_text(), re.S
)


def answer(query, seconds, **columns):
    return answers(query, seconds, columns)[0][2:]


def answers(query, seconds, *tracks):
    """On tracks with these columns, at 25 frames a second."""
    frames = pd.DataFrame({"video": "a", "frame": range(25 * seconds), "duration": 0.04})
    frames["time"] = frames.frame / 25
    usual = {"confidence": 1.0, "yaw": 0.0, "pitch": 0.0, "left_eye_open": 0.3, "right_eye_open": 0.3}
    faces = [frames.drop(columns="duration").assign(track=n, **usual | columns) for n, columns in enumerate(tracks)]
    for name, table in {"frames": frames, "landmarks": pd.concat(faces, ignore_index=True)}.items():
        shutil.rmtree(f"out/{name}")
        Path(f"out/{name}").mkdir()
        table.to_parquet(f"out/{name}/a.parquet")
    return duckdb.sql(query).fetchall()


def test_the_documented_queries_run(work):
    assert duckdb.sql(NOSE).fetchall()[0][2] == vidalign.Result("out").load("one.mp4").landmarks.points[0, 30, 0]
    assert [row[2] for row in duckdb.sql(SCREEN_TIME).fetchall()] == pytest.approx([1.2, 0.8, 0.8])
    assert [row[2:] for row in duckdb.sql(BLINKS).fetchall()] == [(0, None)] * 3
    assert [row[2] for row in duckdb.sql(AWAY).fetchall()] == [0] * 3
    assert [row[2:] for row in duckdb.sql(TALK_TIME).fetchall()] == [(None, None)] * 3
    assert duckdb.sql(TURNS).fetchall() == []
    assert [row[0] for row in duckdb.sql(WORTH_KEEPING).fetchall()] == ["one.mp4"]


def test_a_blink_counts_once_and_a_long_closure_not_at_all(work):
    eyes = np.full(25 * 30, 0.3)
    eyes[[5, 6, 8, 100, 200, 201]] = eyes[300:450] = 0.05
    assert answer(BLINKS, 30, left_eye_open=eyes, right_eye_open=eyes) == pytest.approx((3, 6))


def test_looking_away_is_measured_from_the_heads_usual_pose(work):
    yaw = np.where(np.arange(250) < 50, -10.0, 30.0)
    assert answer(AWAY, 10, pitch=-28.0, yaw=yaw) == pytest.approx((2, 0.2))


def test_a_turn_runs_through_a_pause_and_a_murmur_of_assent(work):
    first, second = np.zeros((2, 500))
    first[0:100] = first[115:200] = first[400:450] = second[50:55] = second[225:410] = 0.9
    tracks = {"speaking": first}, {"speaking": second}
    assert [row[2] for row in answers(TALK_TIME, 20, *tracks)] == pytest.approx([9.4, 7.6])
    turns = np.array([row[1:] for row in answers(TURNS, 20, *tracks)], float)
    assert turns == pytest.approx(np.array([[0, 0, 8, np.nan], [1, 9, 16.4, 1], [0, 16, 18, -0.4]]), nan_ok=True)
