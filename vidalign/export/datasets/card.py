"""The set's `README.md`. Its header tells Hugging Face which files make each part. It holds no text of the user's."""

from typing import NamedTuple

from vidalign import __version__
from vidalign.export.crops.job import Crop
from vidalign.export.datasets.defaults import Limits
from vidalign.jobs.summary import ClipTally

FILTERS = {
    "speaking": "The face speaks.",
    "one_speaker": "No other face speaks.",
    "sync": "The sound is shifted to match the lips.",
    "min_mouth_visible": "The mouth is in view, with a mean probability of at least {:g}.",
    "min_duration": "It lasts at least {:g} s.",
    "max_duration": "It lasts at most {:g} s.",
    "min_face_size": "The face measures at least {:g} px in the source.",
    "max_yaw": "The head is turned by at most {:g} degrees.",
    "min_confidence": "The points have a confidence of at least {:g}.",
    "max_missing": "The face is unseen in at most {:.0%} of the frames.",
    "max_faces_in_view": "At most {} faces are in view.",
    "min_sharpness": "The mouth has a sharpness of at least {:g}.",
    "min_brightness": "The mouth has a brightness of at least {:g} out of 255.",
    "distinct": "No sample of another video shows the same footage.",
}


class PartTally(NamedTuple):
    samples: int
    seconds: float
    people: int


def card(crop: Crop, limits: Limits, parts: dict[str, PartTally], clips: ClipTally, terms: str, shards: bool) -> str:
    rate = "the source's rate" if crop.fps is None else f"{crop.fps:g} frames a second"
    total = PartTally(*map(sum, zip(*parts.values(), strict=True)))
    sizes = (
        f"| {part} | {samples:,} | {seconds / 3600:,.3f} | {people:,} |"
        for part, (samples, seconds, people) in (parts | {"all": total}).items()
    )
    applied = vars(crop.filters) | vars(limits) | {"sync": crop.sync, "distinct": not limits.keep_duplicates}
    filters = (f"- {words.format(applied[name])}" for name, words in FILTERS.items() if applied[name])
    costs = (f"| {cause} | {seconds:,.1f} |" for cause, seconds in clips.costs)
    where = "the tar files" if shards else "each part's folder"
    lines = [
        *_header([part for part, tally in parts.items() if tally.samples], shards),
        f"# Face crops: {crop.preset}\n",
        f"Clips of {crop.side} x {crop.side} px at {rate}, cut by vidalign {__version__}. In {where}, a sample is a "
        "clip (`.mp4`), its 68 points in the crop's pixels (`.npy`), and any sound at 16 kHz (`.wav`). Each part's "
        "`metadata.parquet` gives sources, texts and scores. Open `samples.html` to see and hear some.\n",
        "| Part | Samples | Hours | People |\n|---|---|---|---|",
        *sizes,
        "\nThe set is split by person. Points, people and scores are model-labelled: someone whom the model took for "
        "two people can be in two parts.\n",
        "## Filters\n\nEach sample passes these, apart from brief lapses.\n",
        *filters,
        "\n## Left out\n\n`left_out.parquet` lists each stretch.\n\n| Reason | Seconds of faces |\n|---|---|",
        *costs,
        f"\n## Terms\n\nThe landmark model's terms apply: **{terms}** The footage and any subtitles remain their "
        "owners', and the law may ask for the consent of the people shown.\n",
    ]
    return "\n".join(lines)


def _header(parts: list[str], shards: bool) -> list[str]:
    """Left to guess, Hugging Face would take the sound for the samples."""
    patterns = ["*.tar"] if shards else ["*.mp4", "metadata.parquet"]
    files = [f"  - {{split: {part}, path: {[f'{part}/{pattern}' for pattern in patterns]}}}" for part in parts]
    return ["---", "configs:", "- config_name: default", "  data_files:", *files, "---\n"] if parts else []
