import json
import shutil

import numpy as np
import pytest

import vidalign
from tests.footage import DATA, PROJECT, needs_data, swaying, write_video
from tests.training.corrections import BROWS, followed, portrait, raised, shape_in, write_coco
from vidalign import UsageError
from vidalign.cli.training import evaluate, train
from vidalign.geometry.arrays import to_points
from vidalign.geometry.frame import stretched
from vidalign.geometry.markup import IBUG
from vidalign.models.folder import ModelFolder
from vidalign.models.model import load_model
from vidalign.models.pre_labels import ANNOTATIONS
from vidalign.models.terms import Terms
from vidalign.training.data.annotations import read_annotations
from vidalign.training.data.faces import load_faces
from vidalign.training.evaluation import score_faces
from vidalign.training.fine_tuning.comparison import folds_by_video
from vidalign.training.fine_tuning.tuning import fine_tune
from vidalign.training.recipes import Plan

CHIN = [7, 8, 9]


@pytest.fixture(scope="module")
def pre_labels():
    return np.array([shape_in(portrait(number)) for number in range(12)])


@pytest.fixture(scope="module")
def tuned(pre_labels, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    train([write_coco(folder / "data", raised(pre_labels))], str(folder / "model"), base="research")
    return folder / "model"


def tune(folder, shapes, base="research", **options):
    train([write_coco(folder / "data", shapes, **options)], str(folder / "model"), base=str(base))
    return folder / "model"


@pytest.mark.parametrize("refine", [False, True])
def test_a_photo_gets_the_correction(tuned, refine):
    share, others = followed(shape_in(portrait(20), refine=refine), shape_in(portrait(20), tuned, refine))
    assert 0.9 < share < 1.1 and others < 0.5


@pytest.mark.parametrize("refine", [False, True])
def test_a_track_gets_the_correction_and_keeps_its_confidence_pose_and_visibility(tuned, refine, tmp_path):
    video = write_video(tmp_path / "a.mp4", swaying(15))
    before, after = (
        vidalign.track_file(video, vidalign.Settings(model=model, refine=refine)).landmarks for model in (None, tuned)
    )
    share, others = followed(to_points(before.points), to_points(after.points))
    assert len(after) == 15 and 0.9 < share < 1.1 and others < 0.5
    assert (after.confidence == before.confidence).all() and (after.mouth_visible == before.mouth_visible).all()
    for angle in "yaw", "pitch", "roll":
        assert getattr(after, angle) == pytest.approx(getattr(before, angle), abs=0.1)


def test_it_stands_alone_with_both_terms_and_can_be_tuned_again(tuned, pre_labels, tmp_path):
    shutil.copytree(tuned, tmp_path / "first")
    again = tune(tmp_path, raised(raised(pre_labels), CHIN), tmp_path / "first")
    shutil.rmtree(tmp_path / "first")
    share, others = followed(shape_in(portrait(20)), shape_in(portrait(20), again), BROWS + CHIN)
    assert 0.9 < share < 1.1 and others < 0.5
    assert ModelFolder.open(again).terms == Terms.RESEARCH | Terms.OWN_DATA
    assert "300-W" in (again / "README.md").read_text()


@pytest.mark.parametrize(("labeller", "more"), [("open", Terms(0)), ("research", Terms.RESEARCH)])
def test_the_open_model_stays_open_unless_the_research_model_pre_labelled(pre_labels, tmp_path, labeller, more):
    file = write_coco(tmp_path / "data", raised(pre_labels)) / "annotations/person_keypoints_default.json"
    document = json.loads(file.read_bytes())
    document["annotations"][0]["attributes"] = {"terms": labeller}
    file.write_text(json.dumps(document))
    train([file], str(tmp_path / "model"), base="open")
    assert ModelFolder.open(tmp_path / "model").terms == Terms.OPEN | Terms.OWN_DATA | more


def test_a_change_to_one_side_stays_there_despite_lost_faces_and_unlabelled_points(pre_labels, tmp_path, capsys):
    shapes = raised(pre_labels, BROWS[:5])
    shapes[0] += 25  # The model had lost this face.
    shapes[1::2, 17:19] = shapes[:, :3] = np.nan
    model = tune(tmp_path, shapes)
    share, others = followed(shape_in(portrait(20)), shape_in(portrait(20), model), BROWS[:5])
    assert 0.9 < share < 1.1 and others < 0.5
    *_, video, total, verdict, _ = capsys.readouterr().err.splitlines()
    assert video.split()[::3] == ["4", "video2"] and total.split()[::3] == ["12", "all"]
    assert "is better than research" in verdict

    evaluate([tmp_path / "data"], model=model, as_json=True)
    by_point = json.loads(capsys.readouterr().out)["error_by_point"]
    assert by_point[:3] == [0, 0, 0] and by_point[17] == pytest.approx(2 * by_point[19], rel=0.1)  # The lost face.


def test_it_says_when_it_is_no_better_and_when_no_whole_video_is_kept_out(pre_labels, tmp_path, capsys):
    tune(tmp_path, pre_labels, videos=1)
    said = capsys.readouterr().err
    assert "is no better than research" in said and "too few videos" in said and "video0, stretch 5" in said


def test_what_only_one_video_shows_is_no_gain_on_the_others(pre_labels, tmp_path, capsys):
    shapes = pre_labels.copy()
    shapes[::2] = raised(shapes[::2])
    tune(tmp_path, shapes, videos=2)
    assert "is no better" in capsys.readouterr().err


def test_pictures_that_were_resized_after_labelling_teach_the_same(pre_labels, tmp_path):
    data = write_coco(tmp_path / "data", stretched(raised(pre_labels), 1.1, 1.1))
    with pytest.raises(UsageError, match="do not lie on the faces"):
        train([data], str(tmp_path / "model"), base="research")
    document = json.loads((data / ANNOTATIONS).read_bytes())
    document["images"] = [image | {"width": 352, "height": 264} for image in document["images"]]
    (data / ANNOTATIONS).write_text(json.dumps(document))
    train([data], str(tmp_path / "model"), base="research")
    share, others = followed(shape_in(portrait(20)), shape_in(portrait(20), tmp_path / "model"))
    assert 0.9 < share < 1.1 and others < 0.5


def test_a_model_that_stays_far_from_the_points_is_not_called_better(pre_labels, tmp_path, capsys):
    shapes = raised(pre_labels)
    shapes[:5] += 20
    tune(tmp_path, shapes)
    said = capsys.readouterr().err
    assert "still far from these points" in said and "is better than" not in said


def test_a_video_lies_in_one_fold():
    videos = [*"aaaabbbcdefg"]
    folds = folds_by_video(videos)
    assert len(set(zip(videos, folds, strict=True))) == 7 and sorted(np.bincount(folds)) == [1, 2, 2, 3, 4]


def test_a_model_of_format_1_can_be_tuned(tmp_path):
    old = PROJECT / "tests/models/format1"
    model = tune(tmp_path, raised(np.array([shape_in(portrait(number), old) for number in range(10)])), old)
    assert followed(shape_in(portrait(20), old), shape_in(portrait(20), model))[0] > 2 / 3
    assert ModelFolder.open(model).thresholds == ModelFolder.open(old).thresholds


def test_a_request_that_cannot_be_met_writes_nothing(tuned, pre_labels, tmp_path):
    data, out = write_coco(tmp_path / "data", pre_labels[:9]), str(tmp_path / "model")
    with pytest.raises(UsageError, match="at least 10 faces"):
        train([data], out, base="research")
    with pytest.raises(UsageError, match="leave out --recipe"):
        train([data], out, base="research", recipe="quick")
    with pytest.raises(UsageError, match="holds a model already"):
        train([data], str(tuned), base=str(tuned))
    assert not (tmp_path / "model").exists()


@needs_data
@pytest.mark.slow
def test_raised_brows_are_learnt_from_100_faces_and_carried_to_strangers_and_profiles(tmp_path):
    faces = read_annotations([DATA / "faces/300w/train/lfpw"])[:100]
    corrected = load_faces([face._replace(shape=raised(face.shape)) for face in faces], IBUG)
    assert fine_tune(ModelFolder.open(), corrected, tmp_path / "model", Plan()).is_better
    strangers = load_faces(read_annotations([DATA / "faces/aflw2000"])[:150], IBUG)
    before, after = (score_faces(load_model(model), strangers) for model in (None, tmp_path / "model"))
    assert (before.found == after.found).all()
    is_frontal = before.found & (IBUG.eye_distance(before.shapes) > 0.55 * np.ptp(before.shapes.imag, axis=1))
    share, others = followed(before.shapes[is_frontal], after.shapes[is_frontal])
    assert is_frontal.sum() > 30 and share > 2 / 3 and others < 1.5
