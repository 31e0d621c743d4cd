"""Train the default model from the public data that docs/training.md describes, with fixed seeds.

Usage: python pipelines/train_default_model.py DATA WORK

Needs the `train` and `train-detector` extras. Checkpoints go to WORK, so a stopped run goes on; the model goes to
WORK/model, to be copied over vidalign/models/default.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from vidalign.arrays import Array
from vidalign.detect.network import Network
from vidalign.detect.yunet import YuNet
from vidalign.models.folder import DETECTOR
from vidalign.models.model import Model
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.corpus import training_faces, turned_faces
from vidalign.training.data.faces import FaceSet, load_backgrounds
from vidalign.training.detector.crops import Crops
from vidalign.training.detector.quantising import quantised
from vidalign.training.detector.scenes import empty_scene, portrait_scene, read_scenes, with_teachers_points
from vidalign.training.head_pose import read_rotations, train_head_pose
from vidalign.training.recipes import EnsembleRecipe
from vidalign.training.train import Plan, save_model, split_for_validation, train_parts

DETECTOR_STEPS = 48_000
POOL = 30
SOURCES = (
    "300-W: points by iBUG, Imperial College London (Sagonas et al. 2016), on LFPW (Belhumeur et al. 2011),",
    "HELEN (Le et al. 2012) and AFW (Zhu and Ramanan 2012).",
    "WFLW (Wu et al. 2018). 300W-LP (Zhu et al. 2016), whose angles also give the head pose map.",
    "Detector: those faces, and WIDER FACE boxes (Yang et al. 2016) with five points model-labelled by YuNet",
    "(Wu, Peng and Yu).",
    "Without faces: ImageNet samples (Deng et al. 2009), Houses (Ahmed and Moustafa 2016),",
    "Asirra (Elson et al. 2007) and BSDS500 (Arbelaez et al. 2011).",
)
TERMS = (
    "**Non-commercial research only.** The training data allows no other use, and 300-W's makers extend that to "
    "trained models. For any other use, train on faces of your own with `vidalign train`, and detect with "
    "`--detector`; docs/training.md says how."
)


def detector(data: Path, work: Path, faces: FaceSet, plan: Plan) -> bytes:
    """One scene in 15 and one background in 10 are kept out for validation."""
    scenes = read_scenes(data / "scenes/train", data / "scenes/train.json")
    if not (work / DETECTOR).exists():
        from vidalign.training.detector.trainer import train_detector

        teacher = YuNet(data / "yunet/yunet_n_dynamic.onnx")
        groups = [
            ([with_teachers_points(scene, teacher) for number, scene in enumerate(scenes) if number % 15], 0.62),
            ([portrait_scene(face.image, face.shape, teacher) for face in faces.faces], 0.2),
            ([empty_scene(image) for number, image in enumerate(plan.backgrounds) if number % 10], 0.18),
        ]
        (work / DETECTOR).write_bytes(train_detector(Crops(groups), DETECTOR_STEPS, work / "detector.pt"))
    return quantised((work / DETECTOR).read_bytes(), [scene.image for scene in scenes[1::45]])


def head_pose(data: Path, model: Model, faces: FaceSet, _: np.random.Generator) -> list[Array]:
    turned, photos = turned_faces(data), {face.photo for face in faces.faces}
    seen = np.array([face.photo in photos for face in turned.faces])
    frontal = faces.where(np.array([face.weight == 1 for face in faces.faces]))
    rotations = read_rotations(data / "faces/300w_lp/pose.csv")
    return [train_head_pose(model.aligner(), turned.where(seen), rotations[seen], frontal)]


def main(data: Path, work: Path) -> None:
    (work / "model").mkdir(parents=True, exist_ok=True)
    backgrounds = load_backgrounds(data / "scenes/no_face")
    plan = Plan(ensemble=EnsembleRecipe(POOL), name="default", sources=SOURCES, terms=TERMS, backgrounds=backgrounds)
    training, validation = split_for_validation(training_faces(data))
    network, checkpoints = detector(data, work, training, plan), Checkpoints(work, plan.seed)
    model, files = train_parts(training, validation, Network(network), plan, checkpoints)
    model = replace(model, head_pose=checkpoints.step("head-pose", head_pose, data, model, training)[0])
    print(save_model(work / "model", model, files | {DETECTOR: network}, plan, training, validation)["validation"])


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
