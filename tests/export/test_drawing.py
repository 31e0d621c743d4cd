import numpy as np

import vidalign
from vidalign.export.drawing import draw_faces, track_colour
from vidalign.export.reports.tracks import TrackCurves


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
