"""What a sample must be, unless the user says otherwise."""

from dataclasses import dataclass, replace

from vidalign.errors import UsageError
from vidalign.export.crops.filters import Filters
from vidalign.export.crops.job import Crop
from vidalign.export.crops.presets import PRESETS

# Below these, the mouths of real talks look smeared, or are lost in noise. Well-lit dark skin is over 70.
MIN_SHARPNESS, MIN_BRIGHTNESS = 0.31, 40.0
MIN_MOUTH_VISIBLE = 0.9  # over a sample. Fingers on part of the lips pass frame by frame; clear talks are over 0.95.
USUAL = Filters(min_duration=1, max_duration=16, min_face_size=64, min_confidence=0.5, max_yaw=45, max_missing=0.05)
SHORTEST_WITHOUT_SOUND = 0.2  # seconds; a few pictures of a face are of use, and a few of speech are not


@dataclass(frozen=True)
class Limits:
    """Those that are applied after cutting, so that changing one cuts nothing again."""

    min_sharpness: float
    min_brightness: float
    min_mouth_visible: float
    keep_duplicates: bool

    @staticmethod
    def of(
        min_sharpness: float | None, min_brightness: float | None, mouth_visible: bool, keep_duplicates: bool
    ) -> "Limits":
        sharpness = MIN_SHARPNESS if min_sharpness is None else float(min_sharpness)
        brightness = MIN_BRIGHTNESS if min_brightness is None else float(min_brightness)
        if not (sharpness >= 0 and brightness >= 0):
            raise UsageError("--min-sharpness and --min-brightness must be 0 or more")
        return Limits(sharpness, brightness, MIN_MOUTH_VISIBLE if mouth_visible else 0.0, bool(keep_duplicates))


def with_defaults(crop: Crop, given: Filters, speaking: bool | None, mouth_visible: bool, sync: bool | None) -> Crop:
    has_sound = PRESETS[crop.preset].sound
    if sync and not has_sound:
        raise UsageError(f"--sync: the {crop.preset} preset has no sound")
    speaks = given.speaking or (has_sound if speaking is None else speaking)
    usual = replace(USUAL, speaking=speaks, one_speaker=speaks, mouth_visible=mouth_visible)
    if not has_sound:
        usual = replace(usual, min_duration=SHORTEST_WITHOUT_SOUND)
    limits = vars(usual) | {
        name: limit for name, limit in vars(given).items() if limit is not None and limit is not False
    }
    # A default gives way to a length that the user has set.
    if given.min_duration is None:
        limits["min_duration"] = min(limits["min_duration"], limits["max_duration"] / 2)
    if given.max_duration is None:
        limits["max_duration"] = max(limits["max_duration"], limits["min_duration"] * 2)
    return replace(crop, filters=Filters(**limits), sync=bool(has_sound and speaks if sync is None else sync))
