"""Which of a result's videos have a measure, so that "not measured" is never taken for "no"."""

from collections.abc import Collection

from vidalign.store.catalog import Catalog
from vidalign.store.part import Part


def unrecorded_measures(has_mouth_visible: bool) -> set[str]:
    """Before format 3 a video did not record its measures. A model then gave both of the later two, or neither."""
    return {"pose", "openness"} | ({"visibility", "speaking"} if has_mouth_visible else set())


def lacking(catalog: Catalog, measure: str, videos: Collection[str]) -> list[str]:
    """Those of the videos that have tracks, but were tracked without this measure."""
    found = []
    for stem, names in catalog.by_part().items():
        part = catalog.part(stem)
        with_tracks = [video for video in names if video in videos and catalog.videos[video].tracks]
        rows = part.video_rows() if with_tracks else {}
        recorded = {video: rows[video].get("measures") for video in with_tracks if video in rows}
        told = _with_mouth_visible(part) if None in recorded.values() else set()
        for video, measures in recorded.items():
            if measures is None:
                measures = unrecorded_measures(video in told)
            if measure not in measures:
                found.append(video)
    return sorted(found)


def _with_mouth_visible(part: Part) -> set[str]:
    videos: set[str] = set()
    if "mouth_visible" in part.manifest.columns["landmarks"]:
        for rows in part.row_groups("landmarks", ["video", "mouth_visible"]):
            videos.update(rows.drop_null()["video"].unique().to_pylist())
    return videos
