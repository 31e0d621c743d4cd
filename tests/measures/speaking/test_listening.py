"""What holds for `speaking` whatever the sound is."""

import io
import tracemalloc
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import vidalign
from bench.dubbing import dub, listener_to, rows_with_lips
from tests.footage import rows, scene, sway, swaying
from vidalign.jobs.track.pipeline import filled
from vidalign.measures.speaking import MEASURE, listening, speaking_model
from vidalign.measures.speaking.lips import lip_distances
from vidalign.media.sound import Sound
from vidalign.models.model import load_model
from vidalign.store.rows import FrameRows
from vidalign.store.schema import with_column


def babble(seconds):
    """Noise that comes and goes at the pace of syllables."""
    rng = np.random.default_rng(0)
    return rng.normal(0, 2000, 16_000 * seconds) * np.repeat(rng.random(8 * seconds) ** 3, 2000)


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    return dub(tmp_path_factory.mktemp("clip") / "a.mp4", swaying(50), babble(2))


def test_it_is_null_without_sound_or_with_too_few_frames(library, clip):
    assert rows(library / "out")["speaking"].null_count == len(rows(library / "out"))
    assert set(rows(library / "out", "tracks")["speaking_share"].to_pylist()) == {None}
    assert np.isnan(vidalign.track_file(clip, vidalign.Settings(fps=2)).landmarks.speaking).all()


def test_a_still_mouth_does_not_speak_by_any_way_in(clip):
    video = vidalign.track_file(clip)
    assert (video.landmarks.speaking < 0.5).all() and video.tracks[0]["sync_offset"] is None
    from_bytes = vidalign.track_file(io.BytesIO(clip.read_bytes())).landmarks.speaking
    unsmoothed = vidalign.track_file(clip, vidalign.Settings(smooth=False)).landmarks.speaking
    assert (unsmoothed < 0.5).all()
    one_by_one = np.concatenate([frame.faces.speaking for frame in vidalign.iter_frames(clip)])
    assert np.array_equal(from_bytes, video.landmarks.speaking) and np.array_equal(one_by_one, from_bytes)


def test_what_was_not_seen_is_null_and_is_no_mouth_in_view(tmp_path):
    face = scene(160 + 120j, scale=0.6)
    path = dub(tmp_path / "a.mp4", [face] * 25 + [scene()] * 3 + [face] * 25 + [scene()] * 8 + [face] * 25, babble(4))
    vidalign.track_videos(path, tmp_path / "out")
    faces = rows(tmp_path / "out")
    is_interpolated = faces["source"].to_numpy() == "interpolated"
    assert np.flatnonzero(is_interpolated).tolist() == [*range(25, 28), *range(53, 61)] and not faces["yaw"].null_count
    parts = [f"{part}_{what}" for part in ("left_eye", "right_eye", "mouth") for what in ("open", "visible")]
    for name in "speaking", *parts:
        assert np.array_equal(faces[name].is_null(), is_interpolated), name
    vidalign.crop_tracks(
        tmp_path / "out", tmp_path / "crops", "auto-avsr", filters=vidalign.Filters(mouth_visible=True)
    )
    stretches = pq.read_table(tmp_path / "crops/manifest/tracks").sort_by("start_time").to_pylist()
    assert [stretch["frames"] for stretch in stretches if stretch["kept"]] == [53, 25]


def test_broken_sound_costs_no_landmarks(clip, tmp_path):
    data = bytearray(clip.read_bytes())
    with av.open(str(clip)) as container:
        for packet in container.demux(audio=0):
            if packet.size:
                data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    (tmp_path / "broken.mp4").write_bytes(data)
    broken = vidalign.track_file(tmp_path / "broken.mp4")
    assert np.array_equal(broken.landmarks.points, vidalign.track_file(clip).landmarks.points)
    assert broken.info["status"] == "ok" and np.isnan(broken.landmarks.speaking).all()


def test_a_fault_of_our_own_is_not_taken_for_broken_sound(clip, monkeypatch):
    monkeypatch.setattr(Sound, "between", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        vidalign.track_file(clip)


def test_sound_that_ends_early_is_silence_afterwards(tmp_path):
    faces = vidalign.track_file(dub(tmp_path / "a.mp4", swaying(75), babble(1))).landmarks
    assert len(faces) == 75 and (faces.speaking < 0.5).all()


@pytest.mark.slow
def test_segments_give_what_one_pass_gives(tmp_path):
    pictures = [scene(sway(number)) for number in range(57)]
    path = dub(tmp_path / "a.mp4", (pictures[number % 57] for number in range(1000)), babble(40))
    summary = vidalign.track_videos(path, tmp_path / "out", vidalign.Settings(segment_seconds=15))
    in_segments, whole = rows(tmp_path / "out")["speaking"].to_numpy(), vidalign.track_file(path).landmarks.speaking
    assert not summary.notes and in_segments == pytest.approx(whole, abs=0.01)


def test_a_format2_model_speaks_with_the_networks_of_its_own_terms(clip):
    stored = Path(__file__).parents[2] / "models/format2"
    video = vidalign.track_file(clip, vidalign.Settings(model=stored))
    assert len(video.landmarks) == 50 and (video.landmarks.speaking < 0.5).all()
    ours, of_open = (speaking_model(load_model(model)).decision for model in (stored, "open"))
    assert np.array_equal(ours.hidden_weights, of_open.hidden_weights)


def seconds_of_rows(library, seconds):
    faces = rows_with_lips(library / "videos/one.mp4").landmarks.slice(0, 25)
    for second in range(seconds):
        later = with_column(faces, "time", pa.array(second + np.arange(25) / 25))
        yield FrameRows(later.select(["time"]), later)


def speaking_of(some_rows, listener):
    return (judged.landmarks["speaking"].to_numpy() for judged in filled(some_rows, MEASURE, listener))


def test_the_edges_of_blocks_do_not_show(library, monkeypatch):
    in_blocks = np.concatenate(list(speaking_of(seconds_of_rows(library, 50), listener_to(babble(50)))))
    monkeypatch.setattr(listening, "BLOCK_SECONDS", 100.0)
    at_once = np.concatenate(list(speaking_of(seconds_of_rows(library, 50), listener_to(babble(50)))))
    assert in_blocks == pytest.approx(at_once, abs=1.01 / 256)


@pytest.mark.slow
def test_memory_does_not_grow_with_length(library):
    peaks = []
    for seconds in 60, 600:
        sound = listener_to(babble(seconds))
        tracemalloc.start()
        assert sum(map(len, speaking_of(seconds_of_rows(library, seconds), sound))) == 25 * seconds
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0]


def test_lip_distances_ignore_where_the_head_is(library):
    points = vidalign.Result(library / "out").load("one.mp4").landmarks.points
    shapes = points[..., 0] + 1j * points[..., 1]
    assert lip_distances(shapes * (-2 + 1j) + 500) == pytest.approx(lip_distances(shapes), abs=1e-4)
