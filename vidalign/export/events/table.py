"""`export --format events`."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

import numpy as np
import pyarrow as pa

from vidalign.export.events.blinks import find_blinks
from vidalign.export.events.gestures import NOD, SHAKE, find_gestures
from vidalign.export.events.spans import Span, unbroken, while_likely
from vidalign.export.outputs import Outputs
from vidalign.export.text_files import person_columns, video_column, write_table
from vidalign.geometry.arrays import Array
from vidalign.store.arrays import Landmarks
from vidalign.store.people import Person
from vidalign.store.result_video import ResultVideo

READ = "frame", "time", "confidence", "left_eye_open", "right_eye_open", "yaw", "pitch", "au12", "speaking"
LONGEST_STEP = 0.13  # seconds between two rows, over which a blink or a swing could pass unseen
MIN_CONFIDENCE = 0.5  # under which the points are too unsteady for those
SMILE_PAUSE, SHORTEST_SMILE = 0.3, 0.3  # seconds
SPEECH_PAUSE, SHORTEST_SPEECH = 0.5, 0.2


def write_events(
    video: ResultVideo, tracks: list[int], name: str, outputs: Outputs, people: Mapping[int, Person]
) -> str | None:
    """Gives a note if some kinds could not be looked for."""
    events, has_units = [], False
    for track, rows in _by_track(video, tracks):
        video.context.alive()
        has_units |= not np.isnan(rows.au12).all()
        ends = rows.time + video.timeline.fresh_durations[video.frames.rows_of(rows.frame)]
        events += [(*span, track, kind) for kind, spans in events_of(rows, ends).items() for span in spans]
    starts, ends, ids, kinds = zip(*sorted(events), strict=True) if events else ((), (), (), ())
    columns = {
        "video": video_column(video, len(events)),
        "track": np.array(ids, int),
        **person_columns(np.array(ids, int), people),
        "kind": pa.array(kinds, pa.string()),
        "start_time": np.round(starts, 3),
        "end_time": np.round(ends, 3),
    }
    write_table(outputs.file(f"{name}.csv"), [columns])
    missed = list(_not_looked_for(video, has_units))
    return "; ".join(missed) if missed and tracks else None


def events_of(rows: Landmarks, ends: Array) -> dict[str, list[Span]]:
    """Of one track, by kind. `ends` are the times at which each row's frame ends."""
    events = {
        "blink": [],
        "smile": while_likely(rows.time, ends, rows.au12, SMILE_PAUSE, SHORTEST_SMILE),
        "nod": [],
        "shake": [],
        "speech": while_likely(rows.time, ends, rows.speaking, SPEECH_PAUSE, SHORTEST_SPEECH),
    }
    eyes, is_sure = np.column_stack([rows.left_eye_open, rows.right_eye_open]), rows.confidence >= MIN_CONFIDENCE
    for own in _stretches(rows.time, is_sure & ~np.isnan(eyes).all(axis=1)):
        events["blink"] += find_blinks(rows.time[own], ends[own], eyes[own])
    pitch = _across(events["blink"], rows.time, rows.pitch)
    for own in _stretches(rows.time, is_sure):
        events["nod"] += find_gestures(rows.time[own], pitch[own], rows.yaw[own], NOD)
        events["shake"] += find_gestures(rows.time[own], rows.yaw[own], pitch[own], SHAKE)
    return events


def _across(blinks: list[Span], times: Array, pitch: Array) -> Array:
    """With a straight line through each blink, since sinking lids lower the pitch by a few degrees."""
    is_open = np.searchsorted(np.ravel(blinks), times, "right") % 2 == 0
    return np.interp(times, times[is_open], pitch[is_open])


def _stretches(times: Array, is_usable: Array) -> list[Array]:
    usable = np.flatnonzero(is_usable)
    return [usable[stretch] for stretch in unbroken(times[usable], LONGEST_STEP) if stretch.stop - stretch.start > 2]


def _by_track(video: ResultVideo, tracks: list[int]) -> Iterator[tuple[int, Landmarks]]:
    """A few columns of each track, as soon as it has ended."""
    last_frames = {track["track"]: track["last_frame"] for track in video.tracks}
    parts = defaultdict(list)
    for faces in video.faces(tracks):
        slim = Landmarks(**{name: getattr(faces, name) for name in READ})
        for track in np.unique(faces.track).tolist():
            parts[track].append(slim[faces.track == track])
            if parts[track][-1].frame[-1] == last_frames[track]:
                yield track, Landmarks.joined(parts.pop(track))


def _not_looked_for(video: ResultVideo, has_units: bool) -> Iterator[str]:
    measures = video.info["measures"] or ()
    if video.timeline.usual_duration > LONGEST_STEP:
        yield "no blinks, nods or shakes were sought, since its frames are too far apart"
    if not has_units and "action_units" not in measures:
        yield "no smiles were sought, since it was tracked without action units; `vidalign track --redo` adds them"
    has_speaking = any(track["speaking_share"] is not None for track in video.tracks)
    if video.info["has_audio"] and not has_speaking and "speaking" not in measures:
        yield "no speech was sought, since it was tracked without `speaking`"
