"""Facial landmark tracks from video. Each name is imported on first use, so that `import vidalign` costs nothing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vidalign.engine.photos import align_photos as align_photos
    from vidalign.engine.progress import Summary as Summary
    from vidalign.engine.single import Face as Face
    from vidalign.engine.single import FrameFaces as FrameFaces
    from vidalign.engine.single import align_image as align_image
    from vidalign.engine.single import iter_frames as iter_frames
    from vidalign.engine.single import track_file as track_file
    from vidalign.engine.track_job import track_videos as track_videos
    from vidalign.engine.units import Placement as Placement
    from vidalign.errors import InputError as InputError
    from vidalign.errors import UsageError as UsageError
    from vidalign.errors import VidalignError as VidalignError
    from vidalign.export.crop import crop_tracks as crop_tracks
    from vidalign.export.filters import Filters as Filters
    from vidalign.export.formats import export_tracks as export_tracks
    from vidalign.export.render import render_videos as render_videos
    from vidalign.export.report import write_report as write_report
    from vidalign.settings import Settings as Settings
    from vidalign.store.arrays import Frames as Frames
    from vidalign.store.arrays import Landmarks as Landmarks
    from vidalign.store.arrays import VideoTracks as VideoTracks
    from vidalign.store.compact import compact_result as compact_result
    from vidalign.store.result import Result as Result

__version__ = "0.2.0"

_MODULES = {
    "engine.photos": ["align_photos"],
    "engine.progress": ["Summary"],
    "engine.single": ["Face", "FrameFaces", "align_image", "iter_frames", "track_file"],
    "engine.track_job": ["track_videos"],
    "engine.units": ["Placement"],
    "errors": ["InputError", "UsageError", "VidalignError"],
    "export.crop": ["crop_tracks"],
    "export.filters": ["Filters"],
    "export.formats": ["export_tracks"],
    "export.render": ["render_videos"],
    "export.report": ["write_report"],
    "settings": ["Settings"],
    "store.arrays": ["Frames", "Landmarks", "VideoTracks"],
    "store.compact": ["compact_result"],
    "store.result": ["Result"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'vidalign' has no attribute {name!r}")
    return getattr(import_module(f"vidalign.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
