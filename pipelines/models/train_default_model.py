"""Train the default model from the public data that docs/contributing/built-in-models.md describes, with fixed seeds.

    python -m pipelines.models.train_default_model DATA WORK
    python -m pipelines.models.train_default_model --thresholds MODEL

The first needs the `build-models` extra. Checkpoints go to WORK, so a stopped run goes on. The model goes to
WORK/model, to replace vidalign/models/default, whose detector, tracker and speaking model it keeps. The
second writes the thresholds of recipes.py into a model folder.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from pipelines.models.amending import save_thresholds
from pipelines.models.breakdown import found_by_group, scores_by_yaw
from pipelines.models.card import built_in_card
from pipelines.models.data import corpus, expressions, open_corpus
from pipelines.models.data.expressions import CK, GENKI, KDEF, LRS2, PersonFile, frames_of
from pipelines.models.head_pose import train_head_pose
from pipelines.models.inheriting import kept_files, with_kept_record
from pipelines.models.joint_labels import Labeller, mesh_blends
from pipelines.models.recipes import BUILT_IN, BUILT_IN_ENSEMBLE, TEACHER_FORESTS, THRESHOLDS
from pipelines.models.teaching import Teacher
from vidalign.align.cascade import Cascade
from vidalign.align.views import BLEND_TO
from vidalign.geometry.markup import IBUG
from vidalign.models.folder import DEFAULT_MODEL, DETECTOR, FORMAT1_FOLDER, HEAD_POSE, ModelFolder
from vidalign.models.packing import RESEARCH_FAR_EYE, pack
from vidalign.models.terms import Terms
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.faces import FaceSet, LabelledFace
from vidalign.training.data.occluders import Occluders
from vidalign.training.entry import train_entry
from vidalign.training.evaluation import score_faces
from vidalign.training.forests.views import FRONTAL_MARGIN, ForestsRecipe, asymmetries
from vidalign.training.recipes import EnsembleRecipe, Plan, Recipe
from vidalign.training.saving import describe_training, save_model, validation_scores
from vidalign.training.train import VALIDATION_PARTS, load_trained, train_cascade, train_parts

TERMS_NOTE = (
    "The training data allows no other use, and 300-W's makers extend that to trained models. For any other use, "
    "there is `--model open`."
)
TEACHER = replace(open_corpus.TEACHER, use="its meshes, mapped to 300-W's points, go into the model-labelled points")
SETS = *corpus.SETS, *expressions.SETS, TEACHER
ROUGH_TURNED_WEIGHT = 2.0  # the rough model alone labels the profiles
PROFILE_SHARE = 0.2  # of the faces that are drawn, however many frontal ones are added
MAPPED = "afw", "helen", "lfpw"  # the parts of 300-W to which the teacher's mesh is mapped


@dataclass(frozen=True)
class Sizes:
    rough: ForestsRecipe = TEACHER_FORESTS
    fairface: int = 35_000  # photos
    recipe: Recipe = BUILT_IN
    ensemble: EnsembleRecipe | None = BUILT_IN_ENSEMBLE


def rough_model(faces: FaceSet, recipe: ForestsRecipe, checkpoints: Checkpoints) -> Teacher:
    """It finds faces with the detector that is kept for format 1 models, which never changes."""
    detector = (FORMAT1_FOLDER / DETECTOR).read_bytes()
    (entry,) = checkpoints.step("teacher-entry", train_entry, faces, detector)
    return Teacher(train_cascade(faces, recipe, checkpoints.within("teacher")), entry, detector)


def taught_faces(data: Path, labeller: Labeller, donors: list[LabelledFace], fairface: int) -> list[FaceSet]:
    """Each is named for its person, where the set tells."""
    crops = [PersonFile(photo.file, photo.file.stem) for photo in corpus.FAIRFACE.read(data)["train"][:fairface]]
    sitters = [PersonFile(file, file.stem[:3]) for file in corpus.LONDON.read(data)]
    frames = frames_of(LRS2.read(data), labeller.checkpoints.folder / "frames")
    return [
        labeller.faces("fairface", crops, 144, donors).weighted(corpus.FAIRFACE.weight),
        labeller.faces("london", sitters, 360).weighted(corpus.LONDON.weight),
        labeller.faces("kdef", KDEF.read(data), 260, donors).weighted(KDEF.weight),
        labeller.faces("ck", CK.read(data), 128, donors).weighted(CK.weight),
        labeller.faces("genki", GENKI.read(data), 192).weighted(GENKI.weight),
        labeller.faces("lrs2", frames, 360).weighted(LRS2.weight),
    ]


def with_enough_profiles(faces: FaceSet, rough: Cascade) -> FaceSet:
    is_profile = np.abs(asymmetries(faces, rough.late.axis, rough.mean)) > BLEND_TO + FRONTAL_MARGIN
    profiles, others = faces.where(is_profile), faces.where(~is_profile)
    wanted = PROFILE_SHARE / (1 - PROFILE_SHARE) * sum(face.weight for face in others.faces)
    weight = sum(face.weight for face in profiles.faces)
    return FaceSet.joined([others, profiles.weighted(wanted / weight)]) if 0 < weight < wanted else faces


def head_pose_file(cascade: Cascade, frontal: FaceSet, turned: corpus.PosedFaces, checkpoints: Checkpoints) -> bytes:
    seen = ~turned.faces.in_part(VALIDATION_PARTS)
    faces, rotations = turned.faces.where(seen), turned.rotations[seen]
    (pose_map,) = checkpoints.step("head-pose", train_head_pose, cascade, faces, rotations, frontal)
    return pack({"map": pose_map})


def train_default_model(data: Path, work: Path, sizes: Sizes) -> dict[str, Any]:
    base, credits = ModelFolder.open(DEFAULT_MODEL), [data_set.credit_for(data) for data_set in SETS]
    plan = Plan(sizes.recipe, sizes.ensemble, name="default", data=credits, backgrounds=corpus.NO_FACE.read(data))
    plan = replace(plan, terms=Terms.RESEARCH, terms_note=TERMS_NOTE, thresholds=THRESHOLDS)
    checkpoints = Checkpoints(work, plan.seed)
    occluders, posed = Occluders(corpus.HANDS.read(data), corpus.MASKS.read(data)), corpus.turned_faces(data)
    frontal, frontal_validation = replace(corpus.frontal_faces(data), occluders=occluders).split(VALIDATION_PARTS)
    turned, turned_validation = posed.faces.split(VALIDATION_PARTS)

    rough = rough_model(FaceSet.joined([frontal, turned.weighted(ROUGH_TURNED_WEIGHT)]), sizes.rough, checkpoints)
    task, folders = TEACHER.read(data), [data / corpus.IBUG_300W.folder / part for part in MAPPED]
    labeller = Labeller(rough, task, mesh_blends(task, folders, checkpoints.within("300w")), checkpoints)
    taught = taught_faces(data, labeller, [face for face in frontal.faces if not face.often_covered], sizes.fairface)
    training = with_enough_profiles(FaceSet.joined([frontal, turned, *taught]), rough.cascade)
    validation = FaceSet.joined([frontal_validation, turned_validation])

    far_eye = np.array(RESEARCH_FAR_EYE, np.float32)
    cascade, files = train_parts(training, validation, base.read(DETECTOR), far_eye, plan, checkpoints)
    files |= kept_files(base)
    files[HEAD_POSE] = head_pose_file(cascade, frontal, posed, checkpoints)

    model = load_trained(files, IBUG)
    aflw = corpus.AFLW2000.read(data)
    record = {
        "training": with_kept_record(describe_training(plan, training, validation), base),
        "validation": validation_scores(model, validation),
        "by_yaw": scores_by_yaw(score_faces(model, aflw.faces), aflw.yaws),
        "found_by_group": found_by_group(model, corpus.FAIRFACE.read(data)["val"]),
    }
    (work / "model").mkdir(exist_ok=True)
    return save_model(work / "model", plan, IBUG, files, record, built_in_card)


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--thresholds", model_folder]:
            save_thresholds(Path(model_folder), THRESHOLDS)
        case [data_folder, work_folder]:
            train_default_model(Path(data_folder), Path(work_folder), Sizes())
            print(Path(work_folder, "model/README.md").read_text())
        case _:
            sys.exit(__doc__)
