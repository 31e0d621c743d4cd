"""The voice is found wherever a file keeps it, and on the clock of the frames."""

import io
import subprocess
import sys
import wave
from contextlib import closing

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

import vidalign
from tests.footage import DATA, PROJECT, needs_data, scene
from vidalign.media.reader import VideoReader
from vidalign.media.sound import Sound

RATE = 16_000
pytestmark = pytest.mark.filterwarnings("error")


def voice(seconds, pitch=400):
    """A tone that comes and goes at the pace of syllables."""
    time = np.arange(seconds * RATE) / RATE
    return 8000 * np.sin(2 * np.pi * pitch * time) * np.sin(np.pi * 3 * time) ** 2


def hiss(seconds, level=3, channels=1):
    return np.random.default_rng(0).normal(0, level, (channels, seconds * RATE))


def on_channel(samples, channel, channels):
    return np.eye(channels)[channel][:, None] * samples


def write(path, *streams, codec="pcm_s16le", pictures=None, fps=1):
    """Each stream is a layout and its (channels, samples). The first is the default."""
    seconds = np.shape(streams[0][1])[-1] // RATE
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", fps, {"preset": "veryfast", "threads": "1", "g": "10"})
        pictures = pictures or [np.zeros((16, 16, 3), np.uint8)] * (seconds * fps)
        video.codec_context.height, video.codec_context.width = pictures[0].shape[:2]
        sounds = [container.add_stream(codec, RATE, layout=layout) for layout, _ in streams]
        sounds[0].disposition = av.stream.Disposition.default
        for number, picture in enumerate(pictures):
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
            for start in range(number * RATE // fps, (number + 1) * RATE // fps, 640):
                for sound, (layout, samples) in zip(sounds, streams, strict=True):
                    piece = np.atleast_2d(samples)[:, start : start + 640].T.astype(np.int16).reshape(1, -1)
                    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(piece), "s16", layout)
                    frame.sample_rate, frame.pts = RATE, start
                    container.mux(sound.encode(frame))
        for stream in video, *sounds:
            container.mux(stream.encode(None))
    return path


def heard(path, start, stop, channels=1):
    with closing(Sound(path, 0.0, RATE, channels, start, lambda: None)) as sound:
        return sound.between(start * RATE, stop * RATE)[:, 0].astype(float)


def is_voice(samples, wanted):
    return samples.std() > 0.2 * wanted.std() and abs(np.corrcoef(samples, wanted)[0, 1]) > 0.95


VOICE = voice(3)
PLACES = {
    "opposite phase": ("stereo", np.array([VOICE, -VOICE]) + hiss(3, 100, 2)),
    "opposite phase at two levels": ("stereo", [0.7 * VOICE, -VOICE]),
    "one dead channel": ("stereo", on_channel(VOICE, 1, 2)),
    "the bass channel": ("5.1", on_channel(VOICE, 3, 6) + hiss(3, 100, 6)),
    "the third of three": ("3 channels", on_channel(VOICE, 2, 3)),
    "the fourth of six": ("6 channels", on_channel(VOICE, 3, 6)),
    "the fourth of eight": ("7.1", on_channel(VOICE, 3, 8)),
    "all of nine": ("9 channels", [VOICE] * 9),
    "one of sixteen": ("16 channels", on_channel(VOICE, 11, 16)),
    "two of ten in opposite phase": ("10 channels", on_channel(VOICE, 4, 10) - on_channel(VOICE, 5, 10)),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize("channels", [1, 2])
def test_a_voice_is_heard_on_any_channels(tmp_path, place, channels):
    path = write(tmp_path / "a.mkv", PLACES[place])
    samples = heard(path, 0, 3, channels)
    if place == "one dead channel" and channels == 2:
        assert not samples.any()  # Stereo stays as it was.
    else:
        assert samples.std() > 0.1 * VOICE.std() and abs(np.corrcoef(samples, VOICE)[0, 1]) > 0.95


@pytest.mark.parametrize("codec", ["pcm_u8", "pcm_s24le", "pcm_f64le", "alac"])
def test_opposite_phase_is_mended_in_any_sample_format(tmp_path, codec):
    assert is_voice(heard(write(tmp_path / "a.mkv", ("stereo", [VOICE, -VOICE]), codec=codec), 0, 3), VOICE)


def test_ordinary_sound_gets_the_usual_mix(tmp_path):
    other, rumble = voice(3, 700), 25_000 * np.sin(2 * np.pi * 60 * np.arange(3 * RATE) / RATE)
    assert heard(write(tmp_path / "a.mkv", ("stereo", [VOICE, other])), 0, 3) == pytest.approx(
        (VOICE + other) / 2, abs=2
    )
    film = on_channel(VOICE / 10, 2, 6)
    with_rumble = write(tmp_path / "b.mkv", ("5.1", film + on_channel(rumble, 3, 6)))
    assert np.array_equal(heard(with_rumble, 0, 3), heard(write(tmp_path / "c.mkv", ("5.1", film)), 0, 3))


def test_phase_that_turns_after_the_opening_is_heard_alike_from_any_start(tmp_path):
    samples = voice(12)
    path = write(tmp_path / "a.mov", ("stereo", [samples, np.where(np.arange(12 * RATE) < 4 * RATE, 1, -1) * samples]))
    assert is_voice(heard(path, 9, 12), samples[9 * RATE :])
    assert np.array_equal(heard(path, 0, 12)[9 * RATE :], heard(path, 9, 12))


@pytest.mark.parametrize("default", [np.zeros(3 * RATE), hiss(3, 300), 3000 * np.sign(np.sin(np.arange(3 * RATE)))])
def test_a_voice_is_preferred_to_a_default_stream_of_silence_hiss_or_timecode(tmp_path, default):
    path = write(tmp_path / "a.mkv", ("mono", default), ("mono", hiss(3)), ("mono", VOICE))
    assert is_voice(heard(path, 0, 3), VOICE) and is_voice(heard(io.BytesIO(path.read_bytes()), 0, 3), VOICE)


def test_a_voice_is_preferred_to_a_default_stream_that_cannot_be_decoded(tmp_path):
    path = write(tmp_path / "a.mp4", ("mono", voice(3, 900)), ("mono", VOICE), codec="alac")
    data = bytearray(path.read_bytes())
    with av.open(str(path)) as container:
        for packet in container.demux(audio=0):
            if packet.size:
                data[packet.pos : packet.pos + packet.size] = b"\xff" * packet.size
    path.write_bytes(data)
    assert is_voice(heard(path, 0, 3), VOICE)


@pytest.mark.parametrize(("name", "seconds"), [("a.mkv", 20), ("a.mkv", 150), ("a.mov", 150)])
def test_a_long_silent_opening_does_not_decide_the_stream(tmp_path, name, seconds):
    late = voice(seconds) * (np.arange(seconds * RATE) > (seconds - 10) * RATE)
    behind_silence = write(tmp_path / name, ("mono", 0 * late), ("mono", late))
    assert is_voice(heard(behind_silence, seconds - 3, seconds), late[-3 * RATE :])
    with_commentary = write(tmp_path / name, ("mono", late), ("mono", voice(seconds, 900)))
    assert not heard(with_commentary, 0, 3).any()
    assert is_voice(heard(with_commentary, seconds - 3, seconds), late[-3 * RATE :])


def test_choosing_a_default_stream_that_speaks_reads_little_of_the_file(tmp_path):
    class Counting(io.BytesIO):
        count = 0

        def read(self, size=-1):
            self.count += len(data := super().read(size))
            return data

    data = write(tmp_path / "a.mkv", ("mono", voice(150)), ("mono", voice(150, 900))).read_bytes()
    assert is_voice(heard(file := Counting(data), 0, 1), voice(1)) and file.count < 0.1 * len(data)


def test_every_export_gets_the_voice_and_says_whether_it_has_sound(tmp_path):
    sounds = {"phase": PLACES["opposite phase"], "nine": PLACES["all of nine"], "faint": ("mono", hiss(3, 5) + 200)}
    (tmp_path / "in").mkdir()
    for name, stream in sounds.items():
        write(tmp_path / f"in/{name}.mkv", stream, pictures=[scene(160 + 120j)] * 25, fps=25)
    vidalign.track_videos(tmp_path / "in", tmp_path / "out", root=tmp_path / "in")
    assert not vidalign.crop_tracks(tmp_path / "out", tmp_path / "crops", "auto-avsr").count("failed")
    assert not vidalign.render_videos(tmp_path / "out", tmp_path / "overlays").count("failed")
    clips = pq.read_table(tmp_path / "crops/manifest/tracks").to_pylist()
    assert {clip["video"]: clip["has_sound"] for clip in clips} == {f"{name}.mkv": name != "faint" for name in sounds}
    for name in "phase", "nine":
        with wave.open(str(tmp_path / f"crops/{name}/track_000.wav")) as sound:
            assert is_voice(np.frombuffer(sound.readframes(RATE), np.int16), VOICE[:RATE])
        assert is_voice(heard(tmp_path / f"overlays/{name}.mp4", 0, 1), VOICE[:RATE])


def test_sound_that_begins_after_digital_silence_is_encoded_without_hanging(tmp_path):
    rng = np.random.default_rng(0)
    bursts = np.repeat((rng.random(400) > 0.7) * 10 ** rng.uniform(0, 0.6, 400), 20 * RATE // 400)
    faint = np.repeat(rng.random(400) > 0.8, 20 * RATE // 400) * rng.integers(-2, 3, 20 * RATE)
    source = write(tmp_path / "a.mkv", ("mono", bursts * voice(20, 230) + faint))
    program = f"""if True:
        import sys, pathlib, numpy
        from vidalign.media.encoder import ClipWriter, Sound
        sound = Sound(pathlib.Path(sys.argv[1]), 0.0, {RATE}, 1, 0.0, lambda: None)
        with ClipWriter(sys.argv[2], (16, 16), 1, 20, sound) as clip:
            clip.write(numpy.zeros((16, 16, 3), "uint8"), 0, 20)
    """
    subprocess.run([sys.executable, "-c", program, source, tmp_path / "b.mp4"], check=True, timeout=30, cwd=PROJECT)
    assert is_voice(heard(tmp_path / "b.mp4", 0, 20), heard(source, 0, 20))


@needs_data
@pytest.mark.parametrize("name", ["opposite_phase.mp4", "voice_on_second_stream.mkv"])
def test_a_real_speaker_is_heard_in_an_odd_file(name):
    assert vidalign.track_file(DATA / "odd" / name).tracks[0]["speaking_share"] > 0.7


def test_sound_in_an_avi_with_b_frames_plays_with_its_picture(tmp_path):
    pictures = [np.full((32, 32, 3), 200 * (number == 25), np.uint8) for number in range(50)]
    path = write(tmp_path / "a.avi", ("mono", 9000 * (np.arange(2 * RATE) == RATE)), pictures=pictures, fps=25)
    with VideoReader(path) as reader:
        _, flash = max((frame.luma.mean(), frame.time) for frame in reader.frames())
        facts = reader.facts()
        assert reader.stream.codec_context.has_b_frames
    with closing(Sound(path, facts["start_time"], RATE, 1, 0.0, lambda: None)) as sound:
        assert (flash, sound.between(0, 2 * RATE).argmax() / RATE, facts["audio_offset"]) == (1, 1, 0)
