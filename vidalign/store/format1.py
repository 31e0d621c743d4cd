"""Result format 1, frozen. It has no page checksums and no digests, and its manifest lists no columns."""

from typing import Any

from vidalign.store.keys import digest

COLUMNS = {
    "landmarks": [
        "video", "frame", "time", "track", "x", "y", "confidence", "source", "box_x", "box_y", "box_width",
        "box_height", "yaw", "pitch", "roll", "left_eye_open", "right_eye_open", "mouth_open",
    ],
    "frames": ["video", "frame", "time", "duration", "pts", "shot", "faces", "corrupt"],
    "tracks": [
        "video", "track", "shot", "first_frame", "last_frame", "start_time", "end_time", "frames", "median_face_size",
        "mean_confidence", "max_abs_yaw", "interpolated_share",
    ],
    "videos": [
        "video", "status", "error_code", "error", "bytes", "modified_ns", "fingerprint", "width", "height", "rotation",
        "pixel_aspect", "fps", "time_base", "start_time", "has_audio", "audio_offset", "frames", "duration", "tracks",
        "cpu_seconds", "vidalign_version", "model",
    ],
}  # fmt: skip
EVERY_FRAME = {"start": 0.0, "end": None, "fps": None, "keyframes": False, "sequences": None}


def completed(fields: dict[str, Any]) -> dict[str, Any]:
    """A format 1 manifest, with the fields that later formats state."""
    return fields | {
        "columns": COLUMNS,
        "settings": fields["settings"] | EVERY_FRAME,
        "result_id": digest(ascii([fields["root"], fields["settings"]])),
    }
