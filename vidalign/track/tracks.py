"""Makes tracks of tracklets, once no later frame can change those: splits, links and accepts them."""

from bisect import bisect_right
from itertools import groupby

from vidalign.models.model import Model
from vidalign.shots.timing import FAR_STEP
from vidalign.track.acceptance import TO_KEEP, TO_REPORT, best_log_odds
from vidalign.track.finishing import FrameInfo
from vidalign.track.linking import BESIDE, MEMORY_SECONDS, VIEW_SECONDS, VIEWS, link
from vidalign.track.replacement import find_replacement
from vidalign.track.tracklets import Tracklet, by_track

MIN_TRACK_SECONDS = 0.25  # unless its shot is shorter
MIN_SECONDS_AFTER_MEETING = 0.45  # less says too little of how a face looks


def make_tracks(model: Model, tracklets: list[Tracklet], frames: list[FrameInfo], done: float, due: float) -> None:
    """For the tracklets that begin by the time `due`. An earlier call has seen to those up to `done`."""
    breaks = [frame.position for frame in frames if frame.begins_anew]
    for tracklet in list(tracklets):
        for position in breaks:
            if tracklet.first.position < position <= tracklet.last.position:
                tracklets.append(tracklet.split_off_before(position))
    for tracklet in list(tracklets):
        while (replaced_at := find_replacement(model, tracklet, done, due)) is not None:
            tracklets.append(tracklet.split_off_before(replaced_at))
            tracklet.replaces = tracklets[-1]
    split_at_meetings(tracklets, done, due)
    tracklets.sort(key=lambda tracklet: (tracklet.first.position, tracklet.first.centre.real))
    for number, run in groupby(tracklets, key=lambda tracklet: bisect_right(breaks, tracklet.first.position)):
        of_shot = list(run)
        starts = [one for one in of_shot if one.track is None and one.first.time <= due and _may_join(one)]
        link(model, starts, of_shot, frames[0].geometry)
        edges = [frames[0].position, *breaks, frames[-1].position + 1][number : number + 2]
        shot_seconds = frames[edges[1] - 1 - frames[0].position].time - frames[edges[0] - frames[0].position].time
        for track, own in by_track(of_shot).items():
            track.is_accepted = track.is_accepted or _is_face(own, frames, min(MIN_TRACK_SECONDS, shot_seconds))


def split_at_meetings(tracklets: list[Tracklet], done: float, due: float) -> None:
    """Where a face goes behind another or comes out, the shape that stays may go on with either. It is linked anew."""
    for seen in [end for one in tracklets if one.best_log_odds >= 0 for end in (one.first, one.last)]:
        for other in list(tracklets):
            there = other.at(seen.position)
            if there is None or not done < there.time <= due or there.distance(seen) >= BESIDE:
                continue
            if there is not other.first and other.last.time - there.time >= MIN_SECONDS_AFTER_MEETING:
                tracklets.append(other.split_off_before(seen.position, at_meeting=True))


def still_needed(tracklets: list[Tracklet], frames: list[FrameInfo], begins_anew_at: int) -> list[Tracklet]:
    """Without those, and without the sightings, that neither these frames' rows nor a later link can need."""
    oldest = frames[0]
    kept = [
        tracklet
        for tracklet in tracklets
        if tracklet.last.position >= begins_anew_at
        and (tracklet.last.time >= oldest.time - MEMORY_SECONDS or tracklet.last.position >= oldest.position - 1)
    ]
    for tracklet in kept:
        del tracklet.sightings[: tracklet.index_at(min(oldest.time, tracklet.last.time - VIEWS * VIEW_SECONDS) - 1.0)]
    return kept


def _may_join(tracklet: Tracklet) -> bool:
    return tracklet.best_log_odds >= TO_KEEP and any(seen.bust is not None for seen in tracklet.sightings)


def _is_face(own: list[Tracklet], frames: list[FrameInfo], min_seconds: float) -> bool:
    first, last = own[0].first, own[-1].last
    index = max(0, last.position - frames[0].position)
    # One far frame stands for all the time up to the next.
    is_far = any(abs(frame.time - last.time) >= FAR_STEP for frame in frames[max(0, index - 1) : index + 2])
    if last.time - first.time < 0.99 * min_seconds and not is_far:
        return False
    sightings = [seen for tracklet in own for seen in tracklet.sightings]
    is_checked = any(seen.log_odds is not None for seen in sightings)  # What was split off another may not be.
    return (best_log_odds(sightings) if is_checked else own[0].best_log_odds) >= TO_REPORT
