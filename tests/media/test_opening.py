"""Opening a video makes FFmpeg decode a picture, which costs as much as tracking a keyframe."""

from unittest.mock import patch

import av
import numpy as np

from bench.dubbing import dub
from tests.footage import SIZE, swaying, write_video
from vidalign.media.choice import FrameChoice
from vidalign.media.container import open_container
from vidalign.media.indexing import index_for
from vidalign.media.pictures import pictures_at


def test_opening_for_the_sound_learns_nothing_from_the_pictures(tmp_path):
    path = dub(tmp_path / "a.mp4", swaying(5), np.ones(3200))
    with open_container(path) as whole, open_container(path, for_sound=True) as heard:
        assert whole.streams.video[0].codec_context.format and not heard.streams.video[0].codec_context.format
        assert heard.streams.audio[0].codec_context.format.name == "fltp"


def test_an_index_opens_its_file_once_to_probe_and_once_to_list(tmp_path):
    path = write_video(tmp_path / "a.mp4", swaying(10))
    with patch.object(av, "open", wraps=av.open) as opening:
        assert len(index_for(path, FrameChoice(keyframes=True)).times) == 10
    assert opening.call_count == 2


def test_every_picture_of_a_video_is_read_without_an_index(tmp_path):
    path = write_video(tmp_path / "a.mp4", swaying(10))
    with patch.object(av, "open", wraps=av.open) as opening:
        assert len(list(pictures_at(path, np.arange(10) / 25, SIZE, True, lambda: None))) == 10
    assert opening.call_count == 1
