import os

import vidalign
from tests.footage import rows

ONE = vidalign.Placement(1)


def test_a_mistyped_name_leaves_at_the_next_run_without_it_and_no_other_row_does(work):
    before = vidalign.Result("out").videos
    (work / "videos/empty.mp4").touch()
    named = ["videos/one.mp4", "videos/empty.mp4", "videos/oen.mp4", "videos/gone.mp4"]
    assert vidalign.track_videos(named, "out", placement=ONE).count("failed") == 3
    for shard in range(2):
        vidalign.track_videos(named, "out", placement=vidalign.Placement(1, (shard, 2)))
        assert "oen.mp4" in vidalign.Result("out").videos

    os.remove("videos/one.mp4")
    vidalign.track_videos(["videos/sub", "videos/gone.mp4"], "out", placement=ONE)
    assert sorted(rows("out", "videos")["video"].to_pylist()) == sorted([*before, "empty.mp4", "gone.mp4"])
    assert len(vidalign.Result("out").load("one.mp4").frames) == 30 and not vidalign.Result("out").damage(verify=True)
