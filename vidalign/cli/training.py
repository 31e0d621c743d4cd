"""`train` and `evaluate`."""

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from vidalign.cli.shared import DetectorFile, Folder, ModelDir, Refine, stoppable
from vidalign.errors import UsageError

if TYPE_CHECKING:
    from vidalign.training.fine_tuning.comparison import Comparison

Data = Annotated[
    list[Path],
    Argument(metavar="DATA...", help="Folders or zips of .pts files or COCO keypoints; .xml or .json files; results."),
]
Images = Annotated[Path | None, Option(metavar="DIR", help="The photos of COCO keypoints that came without them.")]
MOST_VIDEO_LINES = 20


def train(
    data: Data,
    output: Folder,
    base: Annotated[
        str | None, Option("--from", metavar="MODEL", help="Fine-tune this model: a folder, research or open.")
    ] = None,
    images: Images = None,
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
    """Train a model on annotated photos, or fine-tune one on corrected photos.

    Run again after a stop, it goes on from its last checkpoint.
    """
    if base is not None:
        only_anew = {
            "--recipe": recipe != "default", "--mirror": mirror, "--eye-corners": eye_corners, "--eyes": eyes,
            "--ensemble": ensemble, "--gabor": gabor, "--backgrounds": backgrounds,
        }  # fmt: skip
        if given := [option for option, value in only_anew.items() if value]:
            raise UsageError(f"--from keeps that model's parts and markup; leave out {' and '.join(given)}")
        _fine_tune(data, images, base, output)
        return
    with stoppable():
        from vidalign.sources.source import local_path
        from vidalign.training.card import Credit
        from vidalign.training.data.annotations import read_annotations
        from vidalign.training.data.faces import load_backgrounds, load_faces
        from vidalign.training.data.markups import stated_markup
        from vidalign.training.data.selection import fully_labelled, mention_unchecked, splittable, terms_of_data
        from vidalign.training.recipes import Plan, ensemble_for, recipe_named
        from vidalign.training.train import check_destination, train_model

        chosen, out = recipe_named(recipe, gabor), Path(local_path(output))
        if ensemble:
            _require_ensemble_libraries()
        check_destination(out)
        annotations = splittable(fully_labelled(read_annotations(data, images)), fewest_videos=5)
        mention_unchecked(annotations)
        faces = load_faces(annotations, stated_markup(len(annotations[0].shape), mirror, eye_corners, eyes))
        plan = Plan(
            recipe=chosen,
            ensemble=ensemble_for(chosen, pool) if ensemble else None,
            seed=seed,
            data=[Credit(str(source)) for source in data],
            terms=terms_of_data(annotations),
            backgrounds=load_backgrounds(backgrounds) if backgrounds else (),
        )
        manifest = train_model(faces, out, plan)
    for name, summary in manifest["validation"].items():
        print(f"Validation, {name}:\n{_table(summary)}", file=sys.stderr)


def _fine_tune(data: list[Path], images: Path | None, model: str, output: str) -> None:
    with stoppable("nothing was written"):
        from vidalign.models.folder import ModelFolder
        from vidalign.models.model import load_model
        from vidalign.sources.source import local_path
        from vidalign.training.card import Credit
        from vidalign.training.data.annotations import read_annotations
        from vidalign.training.data.faces import load_faces
        from vidalign.training.data.selection import corrected, splittable, terms_of_data
        from vidalign.training.fine_tuning.tuning import FEWEST_FACES, fine_tune
        from vidalign.training.recipes import Plan
        from vidalign.training.train import check_destination

        base, out = ModelFolder.open(model), Path(local_path(output))
        check_destination(out)
        annotations = splittable(corrected(read_annotations(data, images), FEWEST_FACES), fewest_videos=2)
        plan = Plan(data=[Credit(str(source)) for source in data], terms=terms_of_data(annotations))
        comparison = fine_tune(base, load_faces(annotations, load_model(model).markup), out, plan)
    lines = _comparison_table(comparison, {face.video for face in annotations if face.video})
    if comparison.is_far_off:
        lines.append(
            f"{output} is still far from these points, so the errors do not show which model is better. Check that "
            "the points lie on the faces, in the model's order."
        )
    elif comparison.is_better:
        gain = 100 * (1 - comparison.after.mean() / comparison.before.mean())
        lines.append(f"{output} is better than {model}: its error is {gain:.0f} % lower.")
    else:
        lines.append(f"{output} is no better than {model} on these faces. Keep using {model}, or correct more faces.")
    print("\n".join([*lines, f"Its terms: {ModelFolder.open(out).terms.sentence}"]), file=sys.stderr)


def _comparison_table(comparison: "Comparison", videos: set[str]) -> list[str]:
    from vidalign.engine.progress import printable

    parts = [(printable(video), comparison.of_video(video)) for video in sorted(videos)]
    parts.sort(key=lambda part: -len(part[1].videos))
    lines = [
        f"{len(part.videos):6,} {part.before.mean():7.2f} {part.after.mean():7.2f}  {name}"
        for name, part in [*parts[:MOST_VIDEO_LINES], ("all", comparison)]
    ]
    if len(parts) > MOST_VIDEO_LINES:
        lines.insert(-1, f"{'':22}  and {len(parts) - MOST_VIDEO_LINES:,} more")
    title = f"Mean error, in % of the face's size, with each face's {'video' if videos else 'photo'} kept out:"
    return [title, " faces  before   after", *lines]


def evaluate(
    data: Data,
    images: Images = None,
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
        from vidalign.training.data.selection import mention_unchecked
        from vidalign.training.evaluation import plot_scores, score_faces

        loaded, annotations = load_model(model, detector, refine), read_annotations(data, images)
        scores = score_faces(loaded, load_faces(annotations, loaded.markup))
    mention_unchecked(annotations)
    summary = scores.summary()
    print(json.dumps(summary | {"error_by_point": scores.by_point().tolist()}) if as_json else _table(summary))
    if plot:
        plot_scores(scores, plot)


def _require_ensemble_libraries() -> None:
    """Before the forests are trained, which may take an hour."""
    from importlib.util import find_spec

    from vidalign.refine.ensemble import load_xgboost

    load_xgboost()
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
