import numpy as np
import pytest

import vidalign
from bench import scripted, synthetic
from bench.common import clip
from tests.footage import DATA, needs_data
from vidalign.geometry.arrays import to_points
from vidalign.geometry.frame import stretched
from vidalign.geometry.markup import IBUG

pytestmark = needs_data

ONE_PERSON = (
    pytest.param("talking_face_franck", marks=pytest.mark.slow),
    "expressions_hand_occlusion",
    "phone_selfie_glasses",
    "phone_selfie_rot90_vfr",
    "portrait_1080p_hevc",
    "grid_talking_dark_skin",
    "signing_small_face",
    "carphone_qcif",
)
SAME_PICTURE = (
    "10bit.mp4",
    "anamorphic.mp4",
    "anamorphic_container_only.mkv",
    "anamorphic_rot90.mp4",
    "cover_art_first.mp4",
    "full_range.mp4",
    "full_range_vp9.webm",
    "h264_bframes.avi",
    "hdr_hlg.mp4",
    "hdr_pq.mp4",
    "latin1_metadata.avi",
    "mirror_antitranspose.mp4",
    "mirror_h.mp4",
    "mirror_transpose.mp4",
    "mirror_v.mp4",
    "odd_size.webm",
    "rgb_gbrp.mp4",
    "rot180.mp4",
    "rot270.mp4",
    "rot90.mp4",
    "start_10s.mp4",
    "upright.mkv",
    "upright.ts",
    "vfr_gap.mp4",
    "yuv444.mp4",
)


@pytest.mark.parametrize("name", ONE_PERSON)
def test_one_person_is_one_track_in_one_shot(name):
    video = vidalign.track_file(clip(name))
    (track,) = video.tracks
    assert track["frames"] >= 0.95 * len(video.frames) and track["interpolated_share"] < 0.1
    assert not video.frames.shot.any()
    assert video.landmarks.confidence[-20:].mean() > 0.8


@pytest.mark.parametrize("name", ["noface_dog_phone_vfr", "noface_bottles"])
def test_a_dog_and_bottles_are_no_faces(name):
    assert vidalign.track_file(clip(name)).tracks == []


def test_three_people_keep_their_ids():
    video = vidalign.track_file(clip("three_people_office"))
    assert len(video.tracks) == 3
    for track in range(3):
        rows = video.track(track)
        assert (np.abs(np.diff(to_points(rows.points).mean(axis=1))) / np.diff(rows.frame)).max() < 40
    # Between these frames the man on the right passes behind the one in the middle.
    before, after = (video.landmarks[video.landmarks.frame == frame].box[:, 0].argsort() for frame in (490, 525))
    assert after.tolist() == before[[0, 2, 1]].tolist()


@pytest.mark.parametrize(("name", "cuts"), [("stage_cuts_lowlight", [20, 82, 211]), ("noface_then_face", [96, 168])])
def test_cuts_fall_on_their_frames(name, cuts):
    assert (np.flatnonzero(np.diff(vidalign.track_file(clip(name)).frames.shot)) + 1).tolist() == cuts


@pytest.mark.parametrize("name", ["david", "faceocc2"])
def test_turns_and_a_book_do_not_split_a_track(name):
    video = vidalign.track_file(DATA / "video/boxes" / name / "video.mp4")
    assert len(video.tracks) == 1 and video.frames.faces.mean() > 0.85


def test_one_picture_saved_in_many_ways_gives_the_same_points():
    reference = to_points(vidalign.track_file(DATA / "video/variants/upright.mp4").landmarks.points)
    for name in SAME_PICTURE:
        video = vidalign.track_file(DATA / "video/variants" / name)
        scale = (360 / video.info["width"], 288 / video.info["height"]) if "anamorphic" in name else (1, 1)
        assert IBUG.error(stretched(to_points(video.landmarks.points), *scale), reference).max() < 2, name


@pytest.mark.parametrize(
    "name", ["Crossing", "Crossing at 10 frames/s", "Meeting and turning back", "Another enters instead"]
)
def test_ids_follow_people_in_scripted_scenes(tmp_path, name):
    cast = [synthetic.Puppet(still) for still in synthetic.test_stills(2)]
    truth = synthetic.perform(tmp_path / "scene.mp4", *scripted.scenes_of(cast, 0)[name])
    found = [frame.faces for frame in vidalign.iter_frames(tmp_path / "scene.mp4")]
    faces, missed, switches = scripted.tally(truth, [to_points(f.points) for f in found], [f.track for f in found])
    assert switches == 0 and missed < 0.03 * faces
