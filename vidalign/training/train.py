"""From annotated faces to a model folder."""

import hashlib
import json
import shutil
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from vidalign import __version__
from vidalign.align.aligner import Aligner
from vidalign.align.appearance import Appearance
from vidalign.align.cascade import Cascade
from vidalign.align.forests import Forests
from vidalign.arrays import Array, Grey
from vidalign.detect.detections import Detector
from vidalign.detect.entry import rough_shapes
from vidalign.detect.network import Network
from vidalign.errors import UsageError, writing_to
from vidalign.files import replacing
from vidalign.frame import Frame
from vidalign.models import folder
from vidalign.models.model import Model
from vidalign.models.packing import pack, pack_aligner, pack_ensemble, unpack_ensemble
from vidalign.refine.ensemble import Ensemble
from vidalign.training.appearance import train_appearance
from vidalign.training.card import model_card
from vidalign.training.checkpoints import Checkpoints
from vidalign.training.data.blinks import with_blinks
from vidalign.training.data.faces import FaceSet
from vidalign.training.entry import train_entry
from vidalign.training.evaluation import score_faces
from vidalign.training.forests.judge import Backdrop, blank_judge, train_judge, trials
from vidalign.training.forests.paper import train_paper_stages
from vidalign.training.forests.stages import train_stages
from vidalign.training.recipes import DEFAULT, EnsembleRecipe, PaperRecipe, Recipe

WORK = ".training"
VALIDATION_PARTS = 10  # one photo in ten is kept out
FEWEST_FACES = 20


@dataclass(frozen=True)
class Plan:
    recipe: Recipe = DEFAULT
    ensemble: EnsembleRecipe | None = None
    seed: int = 0
    name: str = "custom"
    sources: Sequence[str] = ()  # for the card: what the data is
    terms: str = ""  # and what it allows
    backgrounds: Sequence[Grey] = field(default=(), repr=False)  # pictures without a face, for the judge


def split_for_validation(faces: FaceSet) -> tuple[FaceSet, FaceSet]:
    if len(faces) < FEWEST_FACES:
        raise UsageError(f"training needs at least {FEWEST_FACES} faces, and the data has {len(faces)}")
    for part in range(VALIDATION_PARTS):
        training, validation = faces.split(VALIDATION_PARTS, part)
        if 0 < len(validation) < len(faces) / 2:
            return training, validation
    raise UsageError("the faces come from too few photos to keep some out for validation")


def train_model(faces: FaceSet, out: Path, plan: Plan) -> dict[str, Any]:
    """Train, or go on with a run that was stopped, and give the model's manifest."""
    training, validation = split_for_validation(faces)
    check_destination(out)
    backgrounds = hashlib.sha256(b"".join(image.tobytes() for image in plan.backgrounds)).hexdigest()
    run = folder.checksum(repr((__version__, faces.digest(), backgrounds, plan.recipe, plan.seed)).encode())[:16]
    with writing_to(out):
        (out / WORK).mkdir(parents=True, exist_ok=True)
        try:
            with FileLock(out / WORK / "lock", timeout=0):
                detector = Network(folder.ModelFolder.open().read(folder.DETECTOR))
                model, files = train_parts(
                    training, validation, detector, plan, Checkpoints(out / WORK / run, plan.seed)
                )
                manifest = save_model(out, model, files, plan, training, validation)
        except Timeout as error:
            raise UsageError(f"{out}: another run is training into it") from error
        shutil.rmtree(out / WORK)
    return manifest


def check_destination(out: Path) -> None:
    if (out / folder.MANIFEST).exists():
        raise UsageError(f"{out}: holds a model already, which results may depend on; choose another -o, or delete it")
    if out.exists() and (not out.is_dir() or (any(out.iterdir()) and not (out / WORK).is_dir())):
        raise UsageError(f"{out}: is not an empty folder; choose another -o")


def train_parts(
    training: FaceSet, validation: FaceSet, detector: Detector, plan: Plan, checkpoints: Checkpoints
) -> tuple[Model, dict[str, bytes]]:
    """The model, and its files."""
    markup, mean, varied = training.markup, training.mean_shape(), with_blinks(training)
    (entry,) = checkpoints.step("entry", train_entry, training, detector)
    pool, forests = training.pool(mean, checkpoints.rng("pool")), plan.recipe.forests
    if isinstance(forests, PaperRecipe):
        reference, (early, late) = np.zeros_like(mean), train_paper_stages(training, mean, pool, forests, checkpoints)
    else:
        reference, (early, late) = mean, train_stages(varied, mean, pool, forests, checkpoints)
    cascade = Cascade(mean, reference, pool, early, late, blank_judge(), np.zeros(2, np.float32))

    def judge(rng: np.random.Generator) -> list[Array]:
        aligner = Aligner(cascade, markup)
        backdrops = [_backdrop(image, detector, entry) for image in plan.backgrounds]
        seen, unseen = [b for n, b in enumerate(backdrops) if n % VALIDATION_PARTS], backdrops[::VALIDATION_PARTS]
        sources = trials(aligner, varied, seen, rng), trials(aligner, validation, unseen, rng, harshness=0.7)
        trees, bias = train_judge(*sources, mean, plan.recipe.judge_samples, rng)
        return [*trees, bias]

    *trees, bias = checkpoints.step("judge", judge)
    cascade = cascade._replace(judge=Forests(*trees), judge_bias=bias)
    appearance = Appearance(*checkpoints.step("appearance", train_appearance, training, mean))
    files, ensemble = {folder.ALIGNER: pack_aligner(cascade, entry, appearance)}, None
    if plan.ensemble is not None:
        from vidalign.training.ensemble.trainer import train_ensemble

        regressors, axes, fusion = train_ensemble(varied, validation, cascade, plan.recipe, plan.ensemble, checkpoints)
        files |= {folder.ENSEMBLE: pack_ensemble(regressors, axes), folder.FUSION: fusion}
        ensemble = Ensemble(*unpack_ensemble(files[folder.ENSEMBLE], markup.points), fusion)
    return Model(markup, cascade, entry, appearance, detector, ensemble=ensemble), files


def save_model(
    out: Path, model: Model, files: dict[str, bytes], plan: Plan, training: FaceSet, validation: FaceSet
) -> dict[str, Any]:
    """Write the files and the card, and last the manifest, which makes the folder a model."""
    if model.head_pose is not None:
        files = files | {folder.HEAD_POSE: pack({"map": model.head_pose})}
    variants = {"forests": replace(model, ensemble=None)} | ({"refined": model} if model.ensemble else {})
    manifest = {
        "format": folder.FORMAT,
        "version": folder.VERSION,
        "name": plan.name,
        "markup": asdict(model.markup),
        "files": {name: folder.checksum(data) for name, data in sorted(files.items())},
        "training": {
            "vidalign_version": __version__,
            "sources": list(plan.sources),
            "terms": plan.terms,
            "faces": len(training),
            "validation_faces": len(validation),
            "data_digest": training.digest(),
            "backgrounds": len(plan.backgrounds),
            "seed": plan.seed,
            "recipe": asdict(plan.recipe),
            "ensemble": plan.ensemble and asdict(plan.ensemble),
        },
        "validation": {name: score_faces(variant, validation).summary() for name, variant in variants.items()},
    }
    texts = {"README.md": model_card(manifest), folder.MANIFEST: json.dumps(manifest, indent=1) + "\n"}
    for name, data in (files | {name: text.encode(errors="replace") for name, text in texts.items()}).items():
        with replacing(out / name) as partial:
            partial.write_bytes(data)
    return manifest


def _backdrop(image: Grey, detector: Detector, entry: Array) -> Backdrop:
    frame = Frame.of(image)
    return Backdrop(frame, rough_shapes(detector.detect(frame, 24, 0.1), entry)[:4])
