import numpy as np
import pytest

import vidalign
from tests.footage import scene, sway, write_video


@pytest.fixture(scope="session")
def phone(tmp_path_factory):
    """A result for a rotated, variable-rate video that starts at 1.5 s.

    Its face is there from frame 10. Frame 40 has a flash and a click.
    """
    folder = tmp_path_factory.mktemp("phone")
    times = 1.5 + np.cumsum(np.resize([0.02, 0.05, 0.03, 0.06], 70)) - 0.02
    pictures = [scene(*[sway(number)] * (number >= 10), scale=0.7) for number in range(70)]
    pictures[40] = np.minimum(pictures[40].astype(int) + 70, 255).astype(np.uint8)
    write_video(folder / "phone.mp4", (np.rot90(p, -1) for p in pictures), times, rotation=90, click=times[40])
    vidalign.track_videos(folder / "phone.mp4", folder / "out")
    return vidalign.Result(folder / "out")
