"""Calls the peers, which live in an environment of their own because they hold numpy back."""

import hashlib
import json
import pickle
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from bench.common import CACHE, DATA, PROJECT
from vidalign.geometry.arrays import Array, Shapes, to_points
from vidalign.sources.state import FileState
from vidalign.training.data.annotations import read_annotations
from vidalign.training.evaluation import is_on

ENVIRONMENT = CACHE / "peers"
PACKAGES = ["mediapipe==0.10.21", "dlib-bin", "face-recognition-models", "av", "setuptools<80"]


def call(function: str, *arguments: Any) -> Any:
    """A function of peer_side.py. The first call makes the environment."""
    python = ENVIRONMENT / "bin/python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", ENVIRONMENT], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *PACKAGES], check=True)
    with tempfile.TemporaryDirectory() as folder:
        question, answer = Path(folder, "question"), Path(folder, "answer")
        question.write_text(json.dumps(arguments, default=str))
        run = subprocess.run(
            [python, "-P", PROJECT / "bench/peer_side.py", function, question, answer], capture_output=True
        )
        if run.returncode:
            raise RuntimeError(run.stderr.decode())
        return pickle.loads(answer.read_bytes())


def remembered(function: str, files: Path | list[Path]) -> list[Array]:
    """A peer's findings for each frame or photo, which never change, unlike its timings."""
    contents = [FileState.of(file).fingerprint for file in (files if isinstance(files, list) else [files])]
    path = CACHE / f"{function}-{hashlib.sha256(repr(contents).encode()).hexdigest()[:16]}.npz"
    if not path.exists():
        found = call(function, files)
        np.savez(
            path, counts=[len(faces) for faces in found], faces=np.float32([face for faces in found for face in faces])
        )
    with np.load(path) as stored:
        return np.split(stored["faces"], np.cumsum(stored["counts"])[:-1])


@cache
def _mesh_to_ibug() -> Array:
    """Each iBUG point as a fixed blend of the mesh's 468, by ridge regression on 300-W's training photos."""
    annotations = read_annotations([DATA / "faces/300w/train" / name for name in ("lfpw", "helen", "afw")])
    meshes, truths = [], []
    for face, found in zip(
        annotations, remembered("mediapipe_photos", [face.photo for face in annotations]), strict=True
    ):
        for mesh in (mesh for mesh in to_points(found) if is_on(mesh, face.shape)):
            centre, size = mesh.mean(), np.abs(mesh - mesh.mean()).mean()
            meshes.append((mesh - centre) / size)
            truths.append((face.shape - centre) / size)
    x, y = (np.concatenate([np.real(part), np.imag(part)]).astype(float) for part in (meshes, truths))
    return np.linalg.solve(x.T @ x + 0.1 * np.eye(468), x.T @ y)


def mediapipe(files: Path | list[Path]) -> list[Shapes]:
    """iBUG shapes for each frame of a video, or for each of a list of photos."""
    shapes = []
    for found in remembered("mediapipe_photos" if isinstance(files, list) else "mediapipe_video", files):
        meshes = to_points(found.reshape(-1, 468, 2))
        centres = meshes.mean(axis=1, keepdims=True)
        shapes.append(((meshes - centres) @ _mesh_to_ibug() + centres).astype(np.complex64))
    return shapes


def dlib(video: Path) -> list[Shapes]:
    return [to_points(found.reshape(-1, 68, 2)) for found in remembered("dlib_video", video)]
