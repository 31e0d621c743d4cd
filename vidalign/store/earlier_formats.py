"""The columns of the result formats that were released before this one. They never change.

Format 1 has no page checksums and no digests, and its manifest lists no columns.
"""

from typing import Any

from vidalign.store.keys import digest

FORMAT1_COLUMNS = {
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
ADDED_IN_FORMAT2 = {
    "landmarks": ["mouth_visible", "left_eye_visible", "right_eye_visible", "speaking"],
    "frames": [],
    "tracks": ["speaking_share", "sync_offset"],
    "videos": ["rows_digest"],
}


def completed_format1(fields: dict[str, Any]) -> dict[str, Any]:
    """A format 1 manifest, with the fields that later formats state."""
    return fields | {"columns": FORMAT1_COLUMNS, "result_id": digest(ascii([fields["root"], fields["settings"]]))}
