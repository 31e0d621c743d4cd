"""Train the open model with fixed seeds, from the openly licensed data in docs/contributing/built-in-models.md.

    python -m pipelines.models.train_open_model DATA WORK

It needs the `build-models` extra. Checkpoints go to WORK, so a stopped run goes on. The model goes to
WORK/model, to replace vidalign/models/open, whose detector, tracker and speaking model it keeps. It reads through
`OpenData` alone, and uses no other model of ours.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

from pipelines.models.breakdown import found_by_group
from pipelines.models.card import built_in_card
from pipelines.models.data import open_corpus
from pipelines.models.data.sets import OpenData
from pipelines.models.head_pose import fit_head_pose
from pipelines.models.inheriting import kept_files, with_kept_record
from pipelines.models.mesh.material import Backgrounds, Portraits, read_backgrounds, read_portraits
from pipelines.models.mesh.portraits import Portrait, far_eye_of, posed_faces, turned_portraits
from pipelines.models.mesh.student import label_profiles
from pipelines.models.recipes import BUILT_IN, BUILT_IN_ENSEMBLE, TEACHER_FORESTS, THRESHOLDS
from pipelines.models.teaching import Teacher, taught
from vidalign.align.cascade import Cascade
from vidalign.align.forests import Classifier, Forests
from vidalign.geometry.markup import IBUG
from vidalign.models.folder import BUILT_IN_FOLDERS, DETECTOR, HEAD_POSE, ModelFolder
from vidalign.models.packing import pack
from vidalign.models.terms import Terms
from vidalign.settings import BuiltIn
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import FaceSet
from vidalign.training.data.occluders import Occluders
from vidalign.training.entry import train_entry
from vidalign.training.forests.confidence import train_confidence
from vidalign.training.forests.views import ForestsRecipe
from vidalign.training.recipes import EnsembleRecipe, Plan, Recipe
from vidalign.training.saving import describe_training, save_model, validation_scores
from vidalign.training.train import VALIDATION_PARTS, load_trained, train_cascade, train_parts

STUDENT_WEIGHT = 1.3  # of a face that the student labelled: real profiles are few
PET_REPEATS = 3  # among the backgrounds, since they are few and the most like faces
POSE_FACES, FAR_EYE_FACES = 6000, 200
TERMS_NOTE = (
    "Every part is made from the openly licensed inputs above, and from nothing else: no research-only photo, label "
    "or model went into it. The points, boxes and poses that it learnt from are model-labelled, and so are those that "
    "it is validated against below. The "
    "photos were cut, warped and pasted together; none is part of the model. Keep this card with the model, since "
    "CC BY, MIT and Apache-2.0 ask for their credits. This is not legal advice."
)


@dataclass(frozen=True)
class Sizes:
    fairface: int = 35_000  # photos
    turned: int = 10_000  # faces that are turned into profiles
    student: ForestsRecipe = TEACHER_FORESTS
    student_confidence_samples: int = 30_000
    recipe: Recipe = BUILT_IN
    ensemble: EnsembleRecipe | None = BUILT_IN_ENSEMBLE


class Material(NamedTuple):
    backgrounds: Backgrounds
    portraits: Portraits
    turned: list[Portrait]
    faces: FaceSet  # of all those portraits


def read_material(data: OpenData, sizes: Sizes, checkpoints: Checkpoints) -> Material:
    backgrounds = read_backgrounds(data, checkpoints)
    portraits = read_portraits(data, sizes.fairface, backgrounds.faceless, checkpoints)
    real = portraits.whole + portraits.surrounded
    turned = turned_portraits(real, portraits.definition, sizes.turned, checkpoints.rng("turned"))
    occluders = Occluders(data.read(open_corpus.HANDS), data.read(open_corpus.MASKS))
    return Material(backgrounds, portraits, turned, replace(posed_faces(real + turned).faces, occluders=occluders))


def student_cascade(material: Material, sizes: Sizes, checkpoints: Checkpoints) -> Cascade:
    """A small model of the teacher's faces and of the turned ones."""
    return train_cascade(material.faces.split(VALIDATION_PARTS)[0], sizes.student, checkpoints.within("student"))


def with_students_faces(
    material: Material, student: Cascade, detector: bytes, sizes: Sizes, checkpoints: Checkpoints
) -> FaceSet:
    """Adds the photos on which the teacher failed, where the student's fits agree with those in a mirror."""
    training, validation = material.faces.split(VALIDATION_PARTS)
    (entry,) = checkpoints.step("student-entry", train_entry, training, detector)
    samples = sizes.student_confidence_samples
    *trees, bias = checkpoints.step("student-confidence", train_confidence, student, training, validation, [], samples)
    student = student._replace(confidence_forest=Classifier(Forests(*trees), bias))
    photos = [photo.image for photo in material.portraits.unlabelled]
    (shapes,) = checkpoints.step("profiles", label_profiles, Teacher(student, entry, detector), photos)
    faces = taught(photos, shapes, [photo.name for photo in material.portraits.unlabelled])
    return FaceSet.joined([material.faces, faces.weighted(STUDENT_WEIGHT)])


def head_pose_file(cascade: Cascade, material: Material, checkpoints: Checkpoints) -> bytes:
    faces, rotations = posed_faces(material.portraits.whole + material.portraits.surrounded + material.turned)
    chosen = ~faces.in_part(VALIDATION_PARTS) & (checkpoints.rng("posed").permutation(len(faces)) < POSE_FACES)
    (pose_map,) = checkpoints.step("head-pose", fit_head_pose, cascade, faces.where(chosen), rotations[chosen])
    return pack({"map": pose_map})


def train_open_model(folder: Path, work: Path, sizes: Sizes) -> dict[str, Any]:
    data, checkpoints = OpenData(folder), Checkpoints(work, seed=0)
    base = ModelFolder.open(BUILT_IN_FOLDERS[BuiltIn.OPEN])
    material = read_material(data, sizes, checkpoints)
    detector, student = base.read(DETECTOR), student_cascade(material, sizes, checkpoints)
    training, validation = with_students_faces(material, student, detector, sizes, checkpoints).split(VALIDATION_PARTS)

    backgrounds = [*material.backgrounds.faceless, *list(material.backgrounds.pets) * PET_REPEATS]
    plan = Plan(sizes.recipe, sizes.ensemble, name="open", data=data.credits, backgrounds=backgrounds)
    plan = replace(plan, terms=Terms.OPEN, terms_note=TERMS_NOTE, thresholds=THRESHOLDS)
    far_eye = far_eye_of(material.portraits.surrounded[:FAR_EYE_FACES], material.portraits.definition, student)
    cascade, files = train_parts(training, validation, detector, far_eye, plan, checkpoints)
    files |= kept_files(base)
    files[HEAD_POSE] = head_pose_file(cascade, material, checkpoints)

    model, out = load_trained(files, IBUG), work / "model"
    record = {
        "training": with_kept_record(describe_training(plan, training, validation), base),
        "validation": validation_scores(model, validation),
        "found_by_group": found_by_group(model, data.read(open_corpus.FAIRFACE)["val"]),
    }
    out.mkdir(exist_ok=True)
    return save_model(out, plan, IBUG, files, record, built_in_card)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [data_folder, work_folder]:
            train_open_model(Path(data_folder), Path(work_folder), Sizes())
            print(Path(work_folder, "model/README.md").read_text())
        case _:
            sys.exit(__doc__)
