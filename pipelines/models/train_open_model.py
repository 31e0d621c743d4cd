"""Train the open model from the openly licensed data that docs/training.md describes, with fixed seeds.

    python -m pipelines.models.train_open_model DATA WORK

It needs the `build-models` extra. Checkpoints go to WORK, so a stopped run goes on. The model goes to
WORK/model, to be copied over vidalign/models/open. It reads through `OpenData` alone, and uses no other model of ours.
"""

import json
import sys
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from pipelines.models.breakdown import found_by_group
from pipelines.models.card import built_in_card
from pipelines.models.data import open_corpus
from pipelines.models.data.sets import OpenData
from pipelines.models.detector.composites import Backgrounds, CompositeMaterial, composite_crops
from pipelines.models.detector.mining import hard_negatives
from pipelines.models.detector.runs import DetectorRun, trained_detector
from pipelines.models.head_pose import fit_head_pose
from pipelines.models.mesh.material import Portraits, read_backgrounds, read_portraits
from pipelines.models.mesh.portraits import Portrait, far_eye_of, posed_faces, turned_portraits
from pipelines.models.mesh.student import label_profiles
from pipelines.models.recipes import BUILT_IN_ENSEMBLE, TEACHER_FORESTS
from pipelines.models.speaking.corpus import GRID, GRID_FIRST_SPEAKER
from pipelines.models.speaking.part import add_speaking
from pipelines.models.speaking.trainer import SpeakingRecipe
from pipelines.models.teaching import Teacher, taught
from pipelines.models.thresholds import thresholds_for
from pipelines.models.tracker.part import TrackerRecipe, add_tracker
from vidalign.align.cascade import Cascade
from vidalign.align.forests import Classifier, Forests
from vidalign.geometry.markup import IBUG
from vidalign.models.folder import HEAD_POSE, MANIFEST
from vidalign.models.packing import pack
from vidalign.models.terms import Terms
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import FaceSet
from vidalign.training.data.occluders import Occluders
from vidalign.training.entry import train_entry
from vidalign.training.forests.confidence import train_confidence
from vidalign.training.forests.views import ForestsRecipe
from vidalign.training.recipes import DEFAULT, EnsembleRecipe, Plan, Recipe
from vidalign.training.saving import describe_training, save_model, validation_scores
from vidalign.training.train import VALIDATION_PARTS, load_trained, train_cascade, train_parts

DETECTOR_RATES = 4e-3, 1.8e-3, 1.2e-3  # the peak learning rate of each run
RECIPE = replace(DEFAULT, name="open")  # the research model's stages, so that a fit takes as long
STUDENT_WEIGHT = 1.3  # of a face that the student labelled: real profiles are few
SPEAKING = SpeakingRecipe(takes=60)  # There are few speakers, so each is varied more often.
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
    fairface: int = 40_000  # photos
    turned: int = 10_000  # faces that are turned into profiles
    scenes: int = 9000  # for each run of the detector
    detector_steps: tuple[int, int, int] = 8000, 6000, 16_000
    student: ForestsRecipe = TEACHER_FORESTS
    student_confidence_samples: int = 30_000
    recipe: Recipe = RECIPE
    speaking: SpeakingRecipe = SPEAKING
    ensemble: EnsembleRecipe | None = BUILT_IN_ENSEMBLE
    tracker: TrackerRecipe = field(default_factory=TrackerRecipe)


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


def scene_material(material: Material, training: FaceSet, sizes: Sizes) -> CompositeMaterial:
    """One background in ten is kept out, as for the confidence."""
    faceless, pets, peopled = material.backgrounds
    seen = [[image for number, image in enumerate(images) if number % 10] for images in (faceless, pets)]
    whole = [face for face in training.faces if not face.photo.startswith("fairface")]
    return CompositeMaterial(training, whole, Backgrounds(seen[0], seen[1], peopled), sizes.scenes)


def first_detector(material: Material, sizes: Sizes, checkpoints: Checkpoints) -> bytes:
    scenes = scene_material(material, material.faces.split(VALIDATION_PARTS)[0], sizes)
    run = DetectorRun(sizes.detector_steps[0], DETECTOR_RATES[0])
    return trained_detector(composite_crops, scenes, run, checkpoints.within("first"))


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


def final_detector(
    detector: bytes, task: bytes, scenes: CompositeMaterial, sizes: Sizes, checkpoints: Checkpoints
) -> bytes:
    """Each run goes on from the one before, with new scenes and with what that one took for faces."""
    faceless, pets, _ = scenes.backgrounds
    for name, steps, rate in zip(("second", "third"), sizes.detector_steps[1:], DETECTOR_RATES[1:], strict=True):
        (negatives,) = checkpoints.step("hard-negatives", hard_negatives, detector, task, faceless, pets)
        material, run = scenes._replace(hard_negatives=list(negatives)), DetectorRun(steps, rate, detector)
        detector = trained_detector(composite_crops, material, run, checkpoints.within(name))
    return detector


def head_pose_file(cascade: Cascade, material: Material, checkpoints: Checkpoints) -> bytes:
    faces, rotations = posed_faces(material.portraits.whole + material.portraits.surrounded + material.turned)
    chosen = ~faces.in_part(VALIDATION_PARTS) & (checkpoints.rng("posed").permutation(len(faces)) < POSE_FACES)
    (pose_map,) = checkpoints.step("head-pose", fit_head_pose, cascade, faces.where(chosen), rotations[chosen])
    return pack({"map": pose_map})


def train_open_model(folder: Path, work: Path, sizes: Sizes) -> dict[str, Any]:
    data, checkpoints = OpenData(folder), Checkpoints(work, seed=0)
    clips = [*data.read(GRID), *data.read(GRID_FIRST_SPEAKER)]
    material = read_material(data, sizes, checkpoints)
    first, student = first_detector(material, sizes, checkpoints), student_cascade(material, sizes, checkpoints)
    training, validation = with_students_faces(material, student, first, sizes, checkpoints).split(VALIDATION_PARTS)
    scenes = scene_material(material, training, sizes)
    detector = final_detector(first, data.read(open_corpus.TEACHER), scenes, sizes, checkpoints)

    backgrounds = [*material.backgrounds.faceless, *list(material.backgrounds.pets) * PET_REPEATS]
    plan = Plan(sizes.recipe, sizes.ensemble, name="open", data=data.credits, backgrounds=backgrounds)
    plan = replace(plan, terms=Terms.OPEN, terms_note=TERMS_NOTE)
    far_eye = far_eye_of(material.portraits.surrounded[:FAR_EYE_FACES], material.portraits.definition, student)
    cascade, files = train_parts(training, validation, detector, far_eye, plan, checkpoints)
    files[HEAD_POSE] = head_pose_file(cascade, material, checkpoints)

    model, out = load_trained(files, IBUG), work / "model"
    plan = replace(plan, thresholds=thresholds_for(model, material.backgrounds.faceless[::10]))
    record = {
        "training": describe_training(plan, training, validation),
        "validation": validation_scores(model, validation),
        "found_by_group": found_by_group(model, data.read(open_corpus.FAIRFACE)["val"]),
    }
    record["training"]["settings"]["detector"] = {"steps": sizes.detector_steps, "start": "random weights"}
    out.mkdir(exist_ok=True)
    save_model(out, plan, IBUG, files, record, built_in_card)
    add_tracker(out, replace(model, thresholds=plan.thresholds, ensemble=None), data, sizes.tracker)
    # No open footage shows people who are not heard, so the speakers also stand under each other's sound.
    add_speaking(out, clips, data.read(GRID), data.credits, sizes.speaking, checkpoints)
    return json.loads((out / MANIFEST).read_bytes())


if __name__ == "__main__":
    match sys.argv[1:]:
        case [data_folder, work_folder]:
            train_open_model(Path(data_folder), Path(work_folder), Sizes())
            print(Path(work_folder, "model/README.md").read_text())
        case _:
            sys.exit(__doc__)
