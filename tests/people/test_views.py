import cv2
import numpy as np
import pytest

import vidalign
from tests.footage import DATA, needs_data, photo, rows, write_video
from tests.people.cast import find, picture
from vidalign.geometry.arrays import to_points, to_xy
from vidalign.geometry.frame import Geometry, Orientation
from vidalign.geometry.markup import five_points
from vidalign.jobs.people.chips import chip_of, embed
from vidalign.jobs.people.embedder import Embedder
from vidalign.jobs.people.views import ViewChooser
from vidalign.media.colour import Picture
from vidalign.store.arrays import Landmarks

STAND_IN = DATA / "models/face_reidentification_retail_0095.onnx"
FRAMES = 1500


def chosen_frames(keyframes, first=0, **columns):
    """Of one track, to the end of a minute."""
    frame = np.arange(first, FRAMES)
    usual = {"confidence": 1, "yaw": 0, "pitch": 0, "mouth_visible": 1, "left_eye_visible": 1, "right_eye_visible": 1}
    values = {name: np.broadcast_to(value, FRAMES)[first:] for name, value in (usual | {"size": 90} | columns).items()}
    box = np.repeat(values.pop("size")[:, None], 4, axis=1)
    points, source = np.zeros((len(frame), 68, 2)), np.full(len(frame), "tracked")
    faces = Landmarks(frame=frame, track=0 * frame, points=points, box=box, source=source, **values)
    track = {"track": 0, "first_frame": first, "last_frame": FRAMES - 1, "start_time": first / 25, "end_time": 60}
    chooser = ViewChooser([track], np.array(keyframes))
    for batch in faces[:700], faces[700:]:
        chooser.add(batch)
    return [view.frame for view in chooser.chosen(FRAMES)]


def test_views_are_spread_over_a_track_and_lie_on_keyframes():
    assert chosen_frames(range(0, FRAMES, 100)) == [0, 300, 500, 700, 900, 1100, 1300]


def test_without_keyframes_little_is_decoded_unless_a_track_needs_it():
    assert max(chosen_frames([0])) <= 0.15 * FRAMES
    assert chosen_frames([0], first=1200) == [1200]


@pytest.mark.parametrize(
    ("column", "poor", "good"), [("yaw", -50, 0), ("size", 30, 90), ("mouth_visible", 0, 1), ("confidence", 0.3, 1)]
)
def test_a_clear_view_is_worth_decoding_for(column, poor, good):
    assert 1040 in chosen_frames(range(0, FRAMES, 250), **{column: np.where(np.arange(FRAMES) == 1040, good, poor)})


def test_a_track_is_known_by_its_sharp_views(work):
    blurred = cv2.GaussianBlur(picture("red"), (0, 0), 3)
    write_video(work / "focus.mp4", [blurred] * 30 + [picture("red") // 2 + picture("green") // 2] * 10)
    vidalign.track_videos("focus.mp4", "focus")
    find("focus")
    ((red, green, blue),) = rows("focus", "embeddings")["embedding"].to_pylist()
    assert red == pytest.approx(green, abs=0.1) and blue < 0


@needs_data
def test_chips_and_embeddings_are_those_of_opencv():
    bgr = np.ascontiguousarray(photo("astronaut")[..., ::-1])
    face = vidalign.align_image(photo("astronaut"))[0]
    shape = to_points(face.points)
    opencv = cv2.FaceRecognizerSF.create(str(STAND_IN), "")
    their_chip = opencv.alignCrop(bgr, np.concatenate([face.box, to_xy(five_points(shape)).ravel(), [1]], dtype="f4"))
    theirs = opencv.feature(their_chip).ravel()
    chip = chip_of(Picture(bgr, Geometry.of(bgr.shape[:2], Orientation())), shape)
    assert np.abs(chip.astype(int) - their_chip).mean() < 0.2
    assert embed(Embedder.of(STAND_IN), chip) @ theirs / np.linalg.norm(theirs) > 0.9999

    stored = cv2.resize(np.rot90(bgr), (512, 256), interpolation=cv2.INTER_AREA)  # on its side, with tall pixels
    geometry = Geometry.of(stored.shape[:2], Orientation(transpose=True, flip_x=True), pixel_aspect=0.5)
    squeezed = chip_of(Picture(stored, geometry), geometry.to_output(shape))
    assert np.abs(squeezed.astype(int) - their_chip).mean() < 5


@needs_data
@pytest.mark.slow
def test_real_people_are_found_again_in_other_recordings(tmp_path):
    folder = DATA / "video/speech/voxceleb"
    vidalign.track_videos(folder.glob("*/*/2.mp4"), tmp_path, vidalign.Settings(end=3), root=folder)
    find(tmp_path, embedder=STAND_IN)
    result = vidalign.Result(tmp_path)
    pairs = {(video[:7], result.people(video)[result.load(video).main_tracks()[0]]) for video in result.videos}
    assert len(result.videos) == 9 and len(pairs) == len({person for _, person in pairs}) == 3
