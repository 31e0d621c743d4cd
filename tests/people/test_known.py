from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import vidalign
from tests.footage import run, scene
from tests.people.cast import labels, picture, save_photo
from vidalign.jobs.people.clustering import Tracks
from vidalign.jobs.people.known import KnownFace, named_faces
from vidalign.jobs.people.naming import name_people

ANN, BEN, NOISE, MORE_NOISE = np.eye(4, dtype=np.float32)


def names(photos):
    faces = named_faces(Path("known"), photos, 0.4)
    return sorted({(face.name, "ann" if face.embedding[0] else "ben") for face in faces})


@pytest.mark.parametrize("around", ["", "cast/", "cast (1)/cast/"])
@pytest.mark.parametrize(
    "anns",
    [
        ["Ann.jpg"],
        ["Ann.JPG.jpg"],
        ["Ann (1).jpg"],
        ["Ann.png", "Ann(2).png", "Ann - Copy (2).png", "Ann copy 3.png"],
        ["Ann_0001.jpg", "Ann_0002.jpg", "Ann 3.jpg", "Ann4.jpg", "Ann.jpg"],
        ["Ann/1.jpg", "Ann/holiday/IMG_0042.jpg", "Ann (1)/beach.jpg"],
    ],
)
def test_photos_are_named_as_people_save_them(around, anns):
    photos = {around + path: ANN for path in anns} | {around + "Ben.jpg": BEN}
    assert names(photos) == [("Ann", "ann"), ("Ben", "ben")]


def test_a_lone_folder_of_one_persons_photos_is_their_name():
    assert names({"Ann/beach.jpg": ANN, "Ann/party.jpg": ANN}) == [("Ann", "ann")]


def test_numbered_names_of_two_people_stay():
    photos = {"cast/Speaker 1.jpg": ANN, "cast/Speaker 2.jpg": BEN}
    assert names(photos) == [("Speaker 1", "ann"), ("Speaker 2", "ben")]


@pytest.mark.parametrize(
    "paths", [["cast/IMG_0001.jpg", "cast/IMG_0002.jpg"], ["cast/Ann.jpg", "cast/Ben.jpg", "Cy.jpg"]]
)
def test_a_folder_of_several_people_that_could_be_a_name_is_refused(paths):
    with pytest.raises(vidalign.UsageError, match="cast: its photos show different people"):
        names(dict(zip(paths, [ANN, BEN, NOISE], strict=False)))


def matches(known, vectors, seen_with=None):
    vectors = np.array(vectors, np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    tracks = Tracks.of(vectors, seen_with or [[]] * len(vectors), 0.4)
    return name_people(known, tracks, np.arange(len(vectors)), 0.4, 0.4)


def test_a_name_goes_to_a_split_person_but_not_to_a_weak_match_or_a_companion():
    vectors = [ANN + 0.8 * NOISE, ANN + 0.9 * BEN, ANN - 0.9 * NOISE, ANN + 2 * MORE_NOISE]
    found = matches([KnownFace("Ann", ANN)], vectors, [[1], [0], [], []])
    assert [(match.person, match.is_named) for match in found] == [(0, True), (2, True)]


def test_a_name_needs_more_than_a_person_does_and_more_among_many():
    def is_named(score, strangers):
        known = [KnownFace("Ann", ANN), *[KnownFace("Ben", MORE_NOISE)] * strangers]
        return matches(known, [score * ANN + np.sqrt(1 - score**2) * NOISE, *[BEN] * strangers])[0].is_named

    assert [is_named(0.45, 0), is_named(0.52, 0), is_named(0.52, 100)] == [False, True, False]


def test_each_match_is_printed_with_its_score_and_no_file_is_passed_over_in_silence(work):
    save_photo(work / "known/cast/Ann (1).png", picture("red"))
    save_photo(work / "known/cast/@eaDir/Ann (1).png/SYNOPHOTO_THUMB_M.jpg", scene())
    Image.fromarray(picture("blue")).save("known/cast/Ben.gif")
    Path("known/cast/Dee.cr2").write_text("raw")
    Path("known/cast/Thumbs.db").write_text("not a photo")
    told = run("people", "out", "--known", "known", "--workers", "1").stderr
    assert "Ann: person 0, score 1.00" in told and "Ben: person 2, score 1.00" in told
    assert "Dee.cr2: passed over" in told and "Thumbs" not in told
    assert labels()["alone.mp4"] == ["Ann"] and labels()["mirror.mp4"] == ["Ben", "Ben"]
