from .engine.progress import ClipTally as ClipTally
from .engine.progress import Summary as Summary
from .engine.units import Placement as Placement
from .errors import InputError as InputError
from .errors import UsageError as UsageError
from .errors import VidalignError as VidalignError
from .export.crop import crop_tracks as crop_tracks
from .export.filters import Filters as Filters
from .export.formats import export_tracks as export_tracks
from .export.render import render_videos as render_videos
from .export.report import write_report as write_report
from .jobs.images import Face as Face
from .jobs.images import Tracker as Tracker
from .jobs.images import align_image as align_image
from .jobs.in_process import FrameFaces as FrameFaces
from .jobs.in_process import iter_frames as iter_frames
from .jobs.in_process import track_file as track_file
from .jobs.photos import align_photos as align_photos
from .jobs.tracking import track_videos as track_videos
from .settings import Settings as Settings
from .store.arrays import Frames as Frames
from .store.arrays import Landmarks as Landmarks
from .store.arrays import VideoTracks as VideoTracks
from .store.compact import compact_result as compact_result
from .store.result import Result as Result

__version__: str
