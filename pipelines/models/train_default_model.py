"""Train the default model from the public data that docs/training.md describes, with fixed seeds.

    python -m pipelines.models.train_default_model DATA WORK
    python -m pipelines.models.train_default_model --thresholds MODEL

The first needs the `build-models` extra. Checkpoints go to WORK, so a stopped run goes on. The
model goes to WORK/model, to be copied over vidalign/models/default. The second is the last step alone: it writes the
tracker's thresholds from vidalign/models/thresholds.py into a model folder.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.models.amending import save_thresholds
from pipelines.models.breakdown import found_by_group, scores_by_yaw
from pipelines.models.card import built_in_card
from pipelines.models.data import corpus
from pipelines.models.detector.material import Material, crops_of
from pipelines.models.detector.runs import DetectorRun, trained_detector
from pipelines.models.head_pose import train_head_pose
from pipelines.models.recipes import BUILT_IN_ENSEMBLE, TEACHER_FORESTS
from pipelines.models.teaching import Teacher, label_photos, taught
from vidalign.align.cascade import Cascade
from vidalign.align.views import BLEND_TO
from vidalign.geometry.markup import IBUG
from vidalign.models.folder import DETECTOR, FORMAT1_FOLDER, HEAD_POSE
from vidalign.models.packing import RESEARCH_FAR_EYE, pack
from vidalign.models.terms import Terms
from vidalign.models.thresholds import Thresholds
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import FaceSet
from vidalign.training.data.occluders import Occluders
from vidalign.training.entry import train_entry
from vidalign.training.evaluation import score_faces
from vidalign.training.forests.views import ForestsRecipe, asymmetries
from vidalign.training.recipes import DEFAULT, EnsembleRecipe, Plan, Recipe
from vidalign.training.saving import describe_training, save_model, validation_scores
from vidalign.training.train import VALIDATION_PARTS, load_trained, train_cascade, train_parts

TERMS_NOTE = (
    "The training data allows no other use, and 300-W's makers extend that to trained models. For any other use, "
    "there is `--model open`."
)
DETECTOR_RATE = 6e-4  # low, so that what the start has learnt is kept
TEACHER_TURNED_WEIGHT = 2.0  # the teacher's job is the profiles
MIN_TURNED_ASYMMETRY = 7.0  # about 30 degrees of yaw


@dataclass(frozen=True)
class Sizes:
    detector_steps: int = 4500
    teacher: ForestsRecipe = TEACHER_FORESTS
    taught_photos: int = 30_000  # of FairFace
    taught_frontal: int = 3000  # of those that are kept; every turned one is
    recipe: Recipe = DEFAULT
    ensemble: EnsembleRecipe | None = BUILT_IN_ENSEMBLE


def detector_material(data: Path, faces: FaceSet, teacher: Cascade) -> Material:
    """One scene in 15 and one background in 10 are kept out for validation."""
    turned = np.abs(asymmetries(faces, teacher.late.axis, teacher.mean)) > BLEND_TO
    return Material(
        scenes=[scene for number, scene in enumerate(corpus.WIDER.read(data)) if number % 15],
        frontal=[(face.image, face.shape) for face in faces.where(~turned).faces[::2]],
        turned=[(face.image, face.shape) for face in faces.where(turned).faces],
        backgrounds=[image for number, image in enumerate(corpus.NO_FACE.read(data)) if number % 10],
        occluders=faces.occluders,
        teacher=corpus.YUNET.read(data),
    )


def taught_faces(data: Path, teacher: Teacher, sizes: Sizes, checkpoints: Checkpoints) -> list[FaceSet]:
    """FairFace, with all its turned faces and some of the rest; and the London set, named by person."""
    files = [photo.file for photo in corpus.FAIRFACE.read(data)["train"][: sizes.taught_photos]]
    photos, names = [corpus.read_photo(file, 176) for file in files], [f"fairface {file.stem}" for file in files]
    (shapes,) = checkpoints.step("fairface-labels", label_photos, teacher, photos)
    fairface = taught(photos, shapes, names)
    frontal = np.abs(asymmetries(fairface, teacher.cascade.late.axis, teacher.cascade.mean)) < MIN_TURNED_ASYMMETRY
    fairface = fairface.where(~frontal | (np.cumsum(frontal) <= sizes.taught_frontal))

    files = corpus.LONDON.read(data)
    photos, names = [corpus.read_photo(file, 360) for file in files], [f"london {file.stem[:3]}" for file in files]
    (shapes,) = checkpoints.step("london-labels", label_photos, teacher, photos)
    london = taught(photos, shapes, names)
    return [fairface.weighted(corpus.FAIRFACE.weight), london.weighted(corpus.LONDON.weight)]


def head_pose_file(cascade: Cascade, frontal: FaceSet, turned: corpus.PosedFaces, checkpoints: Checkpoints) -> bytes:
    seen = ~turned.faces.in_part(VALIDATION_PARTS)
    faces, rotations = turned.faces.where(seen), turned.rotations[seen]
    (pose_map,) = checkpoints.step("head-pose", train_head_pose, cascade, faces, rotations, frontal)
    return pack({"map": pose_map})


def train_default_model(data: Path, work: Path, sizes: Sizes) -> dict[str, Any]:
    credits = [data_set.credit_for(data) for data_set in corpus.SETS]
    plan = Plan(sizes.recipe, sizes.ensemble, name="default", data=credits, backgrounds=corpus.NO_FACE.read(data))
    plan = replace(plan, terms=Terms.RESEARCH, terms_note=TERMS_NOTE)
    checkpoints = Checkpoints(work, plan.seed)
    occluders, posed = Occluders(corpus.HANDS.read(data), corpus.MASKS.read(data)), corpus.turned_faces(data)
    frontal, frontal_validation = replace(corpus.frontal_faces(data), occluders=occluders).split(VALIDATION_PARTS)
    turned, turned_validation = posed.faces.split(VALIDATION_PARTS)

    # The detector that is kept for format 1 models finds the teacher's faces, and the new one is trained on from it.
    first_detector = (FORMAT1_FOLDER / DETECTOR).read_bytes()
    labelled = FaceSet.joined([frontal, turned.weighted(TEACHER_TURNED_WEIGHT)])
    (entry,) = checkpoints.step("teacher-entry", train_entry, labelled, first_detector)
    teacher = Teacher(train_cascade(labelled, sizes.teacher, checkpoints.within("teacher")), entry, first_detector)
    training = FaceSet.joined([frontal, turned, *taught_faces(data, teacher, sizes, checkpoints)])
    validation = FaceSet.joined([frontal_validation, turned_validation])

    material = detector_material(data, training, teacher.cascade)
    run = DetectorRun(sizes.detector_steps, DETECTOR_RATE, first_detector)
    detector = trained_detector(crops_of, material, run, checkpoints)
    far_eye = np.array(RESEARCH_FAR_EYE, np.float32)
    cascade, files = train_parts(training, validation, detector, far_eye, plan, checkpoints)
    files[HEAD_POSE] = head_pose_file(cascade, frontal, posed, checkpoints)

    model = load_trained(files, IBUG)
    unrefined, aflw = replace(model, ensemble=None), corpus.AFLW2000.read(data)
    record = {
        "training": describe_training(plan, training, validation),
        "validation": validation_scores(model, validation),
        "by_yaw": scores_by_yaw(score_faces(unrefined, aflw.faces), aflw.yaws),
        "found_by_group": found_by_group(unrefined, corpus.FAIRFACE.read(data)["val"]),
    }
    record["training"]["settings"]["detector"] = {"steps": sizes.detector_steps, "start": "vidalign 0.1's detector"}
    (work / "model").mkdir(exist_ok=True)
    return save_model(work / "model", plan, IBUG, files, record, built_in_card)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--thresholds", model_folder]:
            save_thresholds(Path(model_folder), Thresholds())
        case [data_folder, work_folder]:
            train_default_model(Path(data_folder), Path(work_folder), Sizes())
            print(Path(work_folder, "model/README.md").read_text())
        case _:
            sys.exit(__doc__)
