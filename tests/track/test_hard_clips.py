"""The clips that once went wrong, and edits made from real ones."""

import numpy as np
import pytest

from bench import edits
from bench.common import HARD, clip
from bench.frames import Trial, found_in
from bench.hard_faces import clear_faces_with_a_row, found_turned, yaw_steps
from bench.held_out import Clips
from tests.footage import needs_data
from vidalign.geometry.arrays import to_points

pytestmark = needs_data


def hard(name):
    return found_in(HARD / f"{name}.mp4")


@pytest.mark.parametrize("name", ["short_shot_bright_face", "closer_than_the_frame", "real_mask"])
def test_one_hard_face_has_a_row_in_every_frame(name):
    found = hard(name)
    assert found.tracks == 1 and len(found.rows.frame) == found.frames


@pytest.mark.parametrize("name", ["sideways", "upside_down", "dark_faces", "tiled_wall"])
def test_twelve_faces_are_twelve_tracks(name):
    found = hard(name)
    assert found.tracks == 12 and len(found.rows.frame) == 12 * found.frames


@pytest.mark.parametrize(("name", "cuts"), [("cuts_under_caption", [13, 40]), ("passer_by", [])])
def test_cuts_are_told_from_captions_and_passers_by(name, cuts):
    assert hard(name).cuts == cuts


def test_every_cut_between_black_bars_is_found_and_no_track_holds_two_people():
    found = hard("cuts_between_bars")
    assert found.cuts == list(range(20, 160, 20)) and found.rows.track.tolist() == (np.arange(160) // 20).tolist()


def test_no_id_stays_behind_when_tiles_change_places():
    rows = hard("gallery_reshuffled").rows
    centres = to_points(rows.points).mean(axis=1)
    tiles = (centres.real // 200 + 3 * (centres.imag // 200)).astype(int)
    swapped = np.array([4, 1, 7, 3, 0, 5, 6, 2, 8])
    people = np.where(rows.frame < 30, tiles, swapped[tiles])
    assert len(rows.frame) == 9 * 60
    assert len(set(zip(rows.track, people, strict=True))) == len(set(rows.track)) <= 9 + 4


def test_two_profiles_in_conversation_keep_their_rows():
    assert clear_faces_with_a_row(HARD / "profile_conversation.mp4").all() and hard("profile_conversation").tracks == 2


@pytest.mark.parametrize("name", edits.EDITS)
def test_no_track_runs_through_an_edit_from_one_speaker_to_another(name):
    result = edits.judge_edit(name, pair=1)
    assert not result["crossed"] and not result["extra"] and result["with a row"] > 0.8
    assert result["found"] == ("tile" not in name)


def test_one_who_is_hidden_for_a_second_keeps_the_id_and_another_does_not_get_it():
    first, second = edits.speakers()[1:3]
    assert edits.is_same_track_after_hiding(first, first) and not edits.is_same_track_after_hiding(first, second)


def test_small_profiles_in_1080p_have_a_row_in_every_frame():
    found = hard("small_profile_1080p")
    assert found.tracks == 5 and len(found.rows.frame) == 5 * found.frames


def test_twelve_masked_faces_are_twelve_tracks():
    assert hard("drawn_masks").tracks == 12


def test_men_who_cross_keep_their_ids():
    rows = hard("men_crossing").rows

    def two_men_from_left_to_right(frame):
        x = rows.points[rows.frame == frame, :, 0].mean(axis=1)
        return rows.track[rows.frame == frame][np.argsort(x)][-2:].tolist()

    assert two_men_from_left_to_right(20) == two_men_from_left_to_right(110)
    assert len(set(two_men_from_left_to_right(110))) == 2


@pytest.mark.parametrize("name", ["profile_conversation", "profile_handheld"])
def test_profiles_have_rows_and_a_steady_yaw(name):
    steps = yaw_steps(hard(name))
    assert clear_faces_with_a_row(HARD / f"{name}.mp4").mean() > 0.9
    assert len(steps) > 100 and steps.mean() < 1.3 and np.percentile(steps, 90) < 3


@pytest.mark.slow
@pytest.mark.parametrize("name", ["stage_cuts_lowlight", "group_dim_foreground_occlusion"])
def test_dark_faces_and_faces_at_the_edge_have_rows(name):
    assert clear_faces_with_a_row(clip(name)).mean() >= 0.85


def test_no_id_passes_from_the_singer_to_the_audience_behind_him():
    rows = found_in(clip("stage_cuts_lowlight")).rows
    heights = [rows.box[rows.track == track, 3] for track in set(rows.track[(rows.frame >= 20) & (rows.frame < 82)])]
    singer = [height for height in heights if height.max() > 150]
    assert singer and len(heights) > len(singer) and all(height.min() > 100 for height in singer)


def test_a_sideways_video_keeps_its_doubtful_faces_after_a_cut():
    upright, sideways = (found_turned(clip("stage_cuts_lowlight"), turns).rows for turns in (0, 1))
    assert len(sideways.frame) > 0.7 * len(upright.frame)


def test_a_cut_within_a_tile_parts_two_people_who_look_rather_alike():
    assert not edits.judge_edit("Cut in one tile of four", 8, Trial(clips=Clips.IN_VIEW))["crossed"]


def test_shut_lips_above_hands_at_the_chin_are_shut():
    rows = hard("hands_at_chin").rows
    assert (rows.mouth_open[(rows.frame >= 49) & (rows.frame <= 55)] < 0.1).sum() == 7
