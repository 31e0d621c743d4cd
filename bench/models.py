"""The two built-in models side by side: figures for docs/figures.md."""

import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np

import vidalign
from bench import speaking as speaking_bench
from bench.accuracy import SETS, test_set
from bench.average_precision import average_precision
from bench.common import DATA, HARD, clip, main, percent, table
from bench.conversations import TEST_PEOPLE, People
from bench.frames import Found, Trial
from bench.hard_faces import FACELESS, real_footage
from bench.known_motion import STILLS, misses, moving_still
from bench.synthetic import test_stills
from pipelines.models.breakdown import scores_by_yaw
from pipelines.models.data import corpus
from pipelines.models.detector.scenes import read_scenes
from vidalign.geometry.arrays import error_by_size, to_points
from vidalign.geometry.frame import Frame
from vidalign.geometry.markup import IBUG
from vidalign.measures.pose import head_pose
from vidalign.models.folder import BUILT_IN_FOLDERS
from vidalign.models.model import load_model
from vidalign.models.photo import align_photo
from vidalign.refine.ensemble import Patch
from vidalign.settings import BuiltIn
from vidalign.training.evaluation import is_on, score_faces


def _side_by_side(figures_of: Callable[[BuiltIn], dict[str, object]]) -> None:
    research, other = map(figures_of, BuiltIn)
    table(["", *(f"`{name}`" for name in BuiltIn)], [[label, research[label], other[label]] for label in research])


def photos() -> None:
    """300-W common / challenging: as `align` finds it, and as a video's frame is fitted."""

    def figures(name: BuiltIn) -> dict[str, object]:
        model, refiner, columns = load_model(name), load_model(name, refine=True).ensemble, []
        aligner = model.aligner()
        for faces in map(test_set, SETS):
            scores = score_faces(model, faces)
            frames, truth = [Frame.of(face.image) for face in faces.where(scores.found).faces], scores.truth
            passes = [aligner.follow(*pair).shape for pair in zip(frames, scores.shapes[scores.found], strict=True)]
            refined = refiner.refine([Patch.of(aligner, *pair) for pair in zip(frames, passes, strict=True)])
            variants = scores.shapes[scores.found], np.array(passes), refined
            errors = [f"{IBUG.error(shapes, truth[scores.found]).mean():.2f}" for shapes in variants]
            columns.append([percent(scores.found.mean()), *errors])
        labels = "Found", "Error, `align`", "Error, `track`", "Error, `track --refine`"
        return dict(zip(labels, map(" / ".join, zip(*columns, strict=True)), strict=True))

    _side_by_side(figures)


def profiles() -> None:
    """AFLW2000 by yaw, and the detector on WIDER FACE at the scale of `track`."""
    aflw, scenes = corpus.AFLW2000.read(DATA), read_scenes(DATA / "scenes/test", DATA / "scenes/test.json")

    faceless = corpus.NO_FACE.read(DATA)[::10]  # those that `research` kept out of training

    def figures(name: BuiltIn) -> dict[str, object]:
        model = load_model(name)
        scores = score_faces(model, aflw.faces)
        bands = scores_by_yaw(scores, aflw.yaws).values()
        yaws = head_pose(model, scores.shapes[scores.found])[:, 0]
        return {
            "Well placed: yaw to 30 / to 60 / over 60": " / ".join(percent(band["well_placed"]) for band in bands),
            "Median yaw error, degrees": np.median(np.abs(yaws + aflw.yaws[scores.found])),
            "Faceless photos in which `align` reports a face": percent(
                np.mean([bool(align_photo(model, Frame.of(photo))) for photo in faceless])
            ),
            "Detector's average precision": f"{average_precision(model, scenes):.3f}",
        }

    _side_by_side(figures)


@cache
def _tracked(path: Path, name: BuiltIn) -> tuple[Found, float]:
    """And the CPU seconds that it took, with decoding."""
    start = time.process_time()
    return Trial(model=name).file(path), time.process_time() - start


def clips() -> None:
    """Rows on the real clips, tracks on the faceless ones, and CPU time."""
    for name in BuiltIn:
        Trial(model=name).file(HARD / "wink_1.mp4")  # Loads the kernels.
    counts = {path.stem: [len(_tracked(path, name)[0].rows.frame) for name in BuiltIn] for path in real_footage()}
    fewer = [
        [f"`{stem}`", *pair, percent(pair[1] / pair[0])] for stem, pair in counts.items() if pair[1] < 0.9 * pair[0]
    ]
    table(["Clip with under 90 %", *(f"`{name}`" for name in BuiltIn), "Share"], fewer)

    def figures(name: BuiltIn) -> dict[str, object]:
        runs = [_tracked(path, name) for path in real_footage()]
        faceless = [_tracked(clip(stem), name)[0].tracks for stem in FACELESS]
        return {
            f"Rows on {len(runs)} real clips": f"{sum(len(found.rows.frame) for found, _ in runs):,}",
            "Tracks on them": sum(found.tracks for found, _ in runs),
            "Tracks on the faceless clips": sum(faceless),
            "CPU seconds for the real clips": f"{sum(seconds for _, seconds in runs):.1f}",
        }

    _side_by_side(figures)
    _agreement()


def _agreement() -> None:
    errors, angles, rows = [], [], 0
    for path in real_footage():
        research, other = (_tracked(path, name)[0].rows for name in BuiltIn)
        shapes, others = to_points(research.points), to_points(other.points)
        for row in range(len(shapes)):
            rows += 1
            same = [at for at in np.flatnonzero(other.frame == research.frame[row]) if is_on(others[at], shapes[row])]
            if same:
                errors.append(error_by_size(others[same[0]], shapes[row]))
                angles.append(
                    [getattr(other, a)[same[0]] - getattr(research, a)[row] for a in ("yaw", "pitch", "roll")]
                )
    print(f"\n`open` has {percent(len(errors) / rows)} of the rows of `research`.")
    print(f"Their points are {np.median(errors):.2f} % of the face's size apart, in the median.")
    medians = {"Median": np.median(angles, axis=0), "Median size": np.median(np.abs(angles), axis=0)}
    table(["`open` less `research`", "Yaw", "Pitch", "Roll"], [[label, *cells] for label, cells in medians.items()])


def motion() -> None:
    """Test stills under known motion, as in `bench.tracking`."""
    films = [moving_still(still, number) for number, still in enumerate(test_stills(STILLS))]

    def figures(name: BuiltIn) -> dict[str, object]:
        miss = np.array([misses(Trial(model=name).file(path).by_frame(), truth) for path, truth in films])
        return {"Found": percent(np.isfinite(miss).mean()), "Flicker": np.nanmean(np.abs(np.diff(miss, axis=1)))}

    _side_by_side(figures)


def parts() -> None:
    """Covered mouths and winks, as in `bench.accuracy`."""

    def figures(name: BuiltIn) -> dict[str, object]:
        paths = clip("expressions_hand_occlusion"), HARD / "real_mask.mp4", *sorted(HARD.glob("wink_*.mp4"))
        hand, mask, *winks = (vidalign.track_file(path, vidalign.Settings(model=name)).landmarks for path in paths)
        hidden, covered = hand.mouth_visible < 0.5, (hand.frame >= 75) & (hand.frame <= 137)
        ratios = [np.median((face.right_eye_open / face.left_eye_open)[face.frame // 10 == 1]) for face in winks]
        return {
            "Mouth hidden: by a hand": percent(hidden[covered].mean()),
            "by a mask": percent((mask.mouth_visible < 0.5).mean()),
            "by nothing": percent(hidden[(hand.frame <= 57) | (hand.frame >= 231)].mean()),
            "A winking eye's openness over the other's": np.mean(ratios),
        }

    _side_by_side(figures)


def speaking() -> None:
    """The tables of `bench.speaking`, for `open`."""
    with patch.dict(BUILT_IN_FOLDERS, {BuiltIn.RESEARCH: BUILT_IN_FOLDERS[BuiltIn.OPEN]}):
        people = People(TEST_PEOPLE)
        for part in speaking_bench.PARTS:
            part(people)


if __name__ == "__main__":
    main(photos, profiles, clips, motion, parts, speaking)
