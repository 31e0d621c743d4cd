import numpy as np
from skimage.color import deltaE_ciede2000, rgb2lab

import vidalign
from vidalign.export.drawing import GAZE, GUESSED, PALETTE, SPEAKING, draw_faces, track_colour, track_colours
from vidalign.export.reports.tracks import TrackCurves
from vidalign.store.people import Person


def first_rows(library, count):
    return vidalign.Result(library / "out").load("one.mp4").landmarks[np.arange(count)]


def colour_of(points, faces):
    image = np.zeros((960, 1280, 3), np.uint8)
    draw_faces(image, faces, (4, 4), ibug=True)
    x, y = ((faces.points[0, points] + 0.5) * 4 - 0.5).round().astype(int).T
    return np.median(image[y, x], axis=0)


def test_a_hidden_part_is_grey_and_lips_that_speak_are_white(library):
    faces, lips, eye = first_rows(library, 1), slice(48, 60), slice(42, 48)
    assert np.allclose(colour_of(lips, faces), track_colour(0), atol=25)
    faces.speaking[:] = 0.9
    assert (colour_of(lips, faces) > 230).all()
    faces.mouth_visible[:] = 0.1
    assert np.allclose(colour_of(lips, faces), 200, atol=10)
    assert np.allclose(colour_of(eye, faces), track_colour(0), atol=25)


def test_the_reports_curves_show_what_is_known_in_each_step(library):
    faces, curves = first_rows(library, 6), TrackCurves()
    faces.mouth_visible[:] = 1, 1, 1, 0, 0, 0
    faces.speaking[:] = 0.8, 0.6, 0.9, np.nan, np.nan, np.nan
    curves.add(faces, np.array([0, 0, 1, 1, 2, 2]))
    assert curves.curves()["mouth"] == [100, 50, 0] and curves.curves()["speaking"] == [70, 90, None]


def test_the_people_of_a_video_and_its_other_tracks_have_colours_that_look_different():
    people = {track: Person(person, None) for track, person in enumerate([1, 13, 25, 2, 1, 36])}
    colour_of_track = track_colours(people)
    assert colour_of_track(0) == colour_of_track(4) == track_colour(1) and colour_of_track(3) == track_colour(2)
    assert len({colour_of_track(track) for track in (0, 1, 2, 3, 5)}) == 5
    assert not {colour_of_track(track) for track in range(6, 40)} & {colour_of_track(track) for track in people}
    lab = rgb2lab(np.array([*PALETTE, GUESSED, SPEAKING, GAZE], np.uint8)[:, ::-1])
    assert min(deltaE_ciede2000(lab[one], other) for one in range(len(PALETTE)) for other in lab[one + 1 :]) > 18


def test_gaze_and_action_units_have_curves_only_where_they_are_known(library):
    faces, curves = first_rows(library, 2), TrackCurves()
    faces.gaze_yaw[:], faces.gaze_pitch[:], faces.au12[:], faces.au06[:] = (10, 20), np.nan, (0.5, np.nan), np.nan
    curves.add(faces, np.array([0, 1]))
    assert curves.curves()["gaze_yaw"] == [10, 20] and curves.curves()["au12"] == [50, None]
    assert not {"gaze_pitch", "au06"} & curves.curves().keys()
