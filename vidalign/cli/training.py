"""`train` and `evaluate`."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from vidalign.cli.shared import DetectorFile, Folder, ModelDir, Refine, stoppable
from vidalign.errors import UsageError

Data = Annotated[list[Path], Argument(metavar="DATA...", help="Folders of .pts files, dlib .xml or COCO .json files.")]


def train(
    data: Data,
    output: Folder,
    recipe: Annotated[str, Option(metavar="NAME", help="quick, default or paper.")] = "default",
    mirror: Annotated[
        str | None,
        Option(metavar="A:B,...", help="The points, from 0, that a mirror swaps. [known for 68 and 98 points]"),
    ] = None,
    eye_corners: Annotated[str | None, Option(metavar="A,B", help="The outer eye corners, the unit of error.")] = None,
    eyes: Annotated[
        str | None, Option(metavar="A,B,...", help="One eye's points, for errors by pupil distance.")
    ] = None,
    ensemble: Annotated[bool, Option("--ensemble", help="Also train the ensemble that --refine uses.")] = False,
    pool: Annotated[int, Option(min=3, metavar="N", help="Cascades that the ensemble's three are chosen from.")] = 100,
    gabor: Annotated[bool, Option("--gabor", help="Add the paper recipe's Gabor and gradient channels.")] = False,
    backgrounds: Annotated[
        Path | None, Option(metavar="DIR", help="Photos without faces, to train confidence.")
    ] = None,
    seed: Annotated[int, Option(min=0, metavar="N", help="The same seed and data give the same model.")] = 0,
) -> None:
    """Train a model on annotated photos.

    Run again after a stop, it goes on from its last checkpoint.
    """
    with stoppable():
        from vidalign.engine.inputs import local_path
        from vidalign.training.data.annotations import read_annotations
        from vidalign.training.data.faces import load_backgrounds, load_faces
        from vidalign.training.data.markups import stated_markup
        from vidalign.training.data.sets import Credit
        from vidalign.training.recipes import Plan, ensemble_for, recipe_named
        from vidalign.training.train import check_destination, train_model

        chosen, out = recipe_named(recipe, gabor), Path(local_path(output))
        if ensemble:
            _require_liblinear()
        check_destination(out)
        annotations = read_annotations(data)
        faces = load_faces(annotations, stated_markup(len(annotations[0].shape), mirror, eye_corners, eyes))
        plan = Plan(
            recipe=chosen,
            ensemble=ensemble_for(chosen, pool) if ensemble else None,
            seed=seed,
            data=[Credit(str(source)) for source in data],
            backgrounds=load_backgrounds(backgrounds) if backgrounds else (),
        )
        manifest = train_model(faces, out, plan)
    for name, summary in manifest["validation"].items():
        print(f"Validation, {name}:\n{_table(summary)}", file=sys.stderr)


def evaluate(
    data: Data,
    model: ModelDir = None,
    detector: DetectorFile = None,
    refine: Refine = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON, with each landmark's error too.")] = False,
    plot: Annotated[
        Path | None, Option(metavar="FILE.png", help="Plot the cumulative and per-landmark errors.")
    ] = None,
) -> None:
    """Measure a model's errors on annotated photos."""
    with stoppable("nothing was written"):
        from vidalign.models.model import load_model
        from vidalign.training.data.annotations import read_annotations
        from vidalign.training.data.faces import load_faces
        from vidalign.training.evaluation import plot_scores, score_faces

        loaded = load_model(model, detector, refine)
        scores = score_faces(loaded, load_faces(read_annotations(data), loaded.markup))
    summary = scores.summary()
    print(json.dumps(summary | {"error_by_point": scores.by_point().tolist()}) if as_json else _table(summary))
    if plot:
        plot_scores(scores, plot)


def _require_liblinear() -> None:
    from importlib.util import find_spec

    if find_spec("liblinear") is None:
        raise UsageError("--ensemble needs the `train` extra: pip install '.[train]' in vidalign's folder")


def _table(summary: dict[str, Any]) -> str:
    def percent(value: float | None) -> str:
        return "unknown" if value is None else f"{value:.2f} %"

    lines = {
        "faces": f"{summary['faces']:,}",
        "found": percent(100 * summary["found"]),
        "mean error by eye corners": percent(summary["mean_error"]),
        "mean error by pupils": percent(summary["mean_error_by_pupils"]),
        "mean error by face size": percent(summary["mean_error_by_size"]),
        "missed, or over 10 %": percent(100 * summary["failure_rate"]),
        "AUC up to 10 %": f"{summary['auc']:.3f}",
    }
    return "\n".join(f"{name:<26} {value}" for name, value in lines.items())
