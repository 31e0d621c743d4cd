"""Whole jobs in Chromium, through the real command, and then a look at the tables."""

import shutil
from contextlib import ExitStack
from fractions import Fraction
from pathlib import Path

import cv2
import numpy as np
import pytest

import vidalign
from tests.footage import PROJECT, error, rows, sway, swaying, write_video
from tests.people.cast import labels
from tests.review.browsing import CHROMIUM, Reviewer, chromium, review_command
from vidalign.jobs.correct.corrector import Corrector
from vidalign.store.corrections import Request

pytestmark = [pytest.mark.slow, pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium")]
MARKUP = "<img src=x onerror=document.title='ran'>"
LIPS = slice(48, 68)
# Notes each frame that is shown, with how bright it is on the stage, and each sound that is started.
RECORDER = """async () => {
    const { on, state } = await import("./state.js"), canvas = document.getElementById("canvas");
    Object.assign(window, { shown: [], clicks: [] });
    on("frame", () => {
        const pixels = canvas.getContext("2d").getImageData(canvas.width / 2 - 200, canvas.height - 9, 400, 1).data;
        shown.push([state.shown.row, state.shown.faces.length, pixels.reduce((a, b) => a + b) / pixels.length]);
    });
    const start = AudioBufferSourceNode.prototype.start;
    AudioBufferSourceNode.prototype.start = function (when, offset) {
        const click = this.buffer.getChannelData(0).findIndex((value) => value > 0.25) / this.buffer.sampleRate;
        window.soundBegan ??= when;
        if (click >= 0) clicks.push(when - offset + click - soundBegan);
        start.call(this, when, offset);
    };
}"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def review(browser):
    reviewers = {}
    with ExitStack() as stack:

        def opened(out, *options):
            address = stack.enter_context(review_command(out, *options))
            reviewers[address] = Reviewer(browser, address, (1200, 760))
            stack.callback(reviewers[address].page.close)
            return reviewers[address]

        yield opened
        for address, reviewer in reviewers.items():
            assert reviewer.errors == [] and reviewer.page.context.cookies() == []
            assert [url for url in reviewer.requests if not url.startswith(address)] == []


def spans(video):
    return [
        (track["track"], track["first_frame"], track["last_frame"])
        for track in vidalign.Result("out").load(video).tracks
    ]


def test_a_rotated_video_of_variable_rate_plays_with_its_sound_and_each_face_on_its_frame(phone, review):
    user, frames = review(phone.path), phone.load().frames
    user.page.evaluate(RECORDER)
    user.page.keyboard.press("Space")
    user.until("state.row === 69 && !state.playing")
    played = [row for row, *_ in user.page.evaluate("shown")]
    assert played == sorted(played) and len(set(played)) > 5
    assert user.page.evaluate("clicks.length") >= 1
    user.go_to(42)
    user.press(*["ArrowLeft"] * 4, "Shift+ArrowLeft", "Home", "d")
    assert "frame 9 · late start in #0" in user.text("place")
    shown = np.array(user.page.evaluate("shown"))
    assert ((shown[:, 1] == 1) == (shown[:, 0] >= 10)).all()
    assert ((shown[:, 2] > np.median(shown[:, 2]) + 25) == (shown[:, 0] == 40)).all() and 40 in shown[:, 0]

    user.go_to(38)
    user.page.evaluate("clicks.length = 0; soundBegan = null")
    user.page.keyboard.press("Space")
    user.until("clicks.length")
    user.press("Space")
    assert user.page.evaluate("clicks[0]") == pytest.approx(frames.time[40] - frames.time[38], abs=0.02)

    scrubber = user.page.locator("#scrubber").bounding_box()
    share = (frames.time[21] + frames.duration[21] / 2) / frames.duration.sum()
    user.page.mouse.click(scrubber["x"] + 120 + share * (scrubber["width"] - 120), scrubber["y"] + 60)
    user.press("z")
    assert "frame 21" in user.text("place")
    faces = phone.load().landmarks
    corner, chin = (user.on_screen(faces.points[faces.frame == 21][0, point]) for point in (19, 8))
    assert chin[1] - corner[1] > 0.5 * user.page.locator("#canvas").bounding_box()["height"]


def test_tracks_are_split_joined_named_and_dropped_and_all_of_it_undone_and_redone(work, review):
    Path("videos/one.mp4").rename(f"videos/{MARKUP}.mp4")
    vidalign.track_videos("videos", "fresh", root="videos")
    shutil.rmtree("out")
    Path("fresh").rename("out")
    user, video, before = review("out"), f"{MARKUP}.mp4", rows("out")
    user.press("/", *"onerror", "Enter")
    user.until("state.video.numbers.length === 30 && state.shown")
    user.press("Shift+ArrowRight", "s", "Shift+ArrowRight", "s")
    assert spans(video) == [(0, 0, 9), (1, 10, 19), (2, 20, 29)]
    user.press("j")
    assert spans(video) == [(0, 0, 9), (2, 10, 29)]
    user.name(MARKUP)
    user.press("ArrowRight", "]", "ArrowUp", "Delete")
    assert spans(video) == [(2, 10, 20)] and labels()[video] == [MARKUP] and user.text("saved") == "Saved"
    assert MARKUP in user.text("tracks") and MARKUP in user.text("videos-list") and not user.page.locator("img").count()
    after = rows("out")
    user.press(*["Control+z"] * 6)
    assert rows("out") == before and not len(vidalign.Result("out").table("corrections"))
    user.press(*["Control+y"] * 6)
    assert rows("out") == after and labels()[video] == [MARKUP]
    user.press("?")
    assert "The next doubtful moment" in user.text("keys")


def test_points_are_dragged_and_checked_and_a_face_is_added_where_pixels_are_not_square(tmp_path, monkeypatch, review):
    monkeypatch.chdir(tmp_path)
    write_video(Path("wide.mp4"), (cv2.resize(one, (160, 240)) for one in swaying(30)), aspect=Fraction(2))
    vidalign.track_videos("wide.mp4", "out")
    tracked, user = vidalign.Result("out").load().landmarks, review("out")

    def moves(frame):
        return vidalign.Result("out").load().landmarks.points[frame] - tracked.points[frame]

    def drag(point, by):
        start = np.array(user.state(f"state.shown.faces[0].points[{point}]"))
        user.drag(start, start + by)

    def strip():
        user.until("state.neighbours.size === 17")
        user.page.evaluate("() => new Promise(requestAnimationFrame)")
        return user.page.locator("#strip canvas").nth(5).evaluate("(canvas) => canvas.toDataURL()")

    user.page.locator("#curve").select_option("au12")
    assert "lip corners up" in user.page.locator("#chart").text_content()
    user.press("Shift+ArrowRight", "z")
    neighbour, expected = strip(), np.zeros((68, 2))
    drag(8, (4, 3))
    expected[8] = 2, 3
    assert np.allclose(moves(10), expected, atol=0.3) and not moves(10)[:8].any()
    assert moves(11)[8, 1] > 2 and strip() != neighbour
    user.press("2")
    drag(57, (0, 2))
    expected[LIPS] += 0, 2
    user.press("3")
    drag(30, (-2, 0))
    assert np.allclose(moves(10), expected + np.array([-1, 0]), atol=0.4)
    shape = np.array(user.state("state.shown.faces[0].points"))
    centre = (shape.min(axis=0) + shape.max(axis=0)) / 2
    user.page.keyboard.down("Shift")
    drag(2, 0.1 * (shape[2] - centre))
    user.page.keyboard.up("Shift")
    assert np.allclose(user.state("state.shown.faces[0].points"), centre + 1.1 * (shape - centre), atol=0.5)
    user.press("End", "c")
    assert np.flatnonzero(vidalign.Result("out").load().landmarks.source == "corrected").tolist() == [10, 29]

    user.press("Shift+ArrowLeft", "x")
    user.until("state.neighbours.size === 17")
    user.drag(tracked.points[18, 30] * (2, 1), tracked.points[18, 30] * (2, 1) + (3, 0))  # its outline, into the gap
    assert vidalign.Result("out").load().landmarks.source[19] == "corrected"

    user.press("Delete", "z")
    user.click((20, 220))
    assert "finds no face" in user.text("message") and user.text("saved") == "Not saved"
    user.click((sway(19).real, sway(19).imag))
    faces = vidalign.Result("out").load().landmarks
    assert len(faces) == 30 and error((faces.points + 0.5) * (2, 1) - 0.5, sway(faces.frame)).mean() < 6


def test_people_are_moved_merged_and_named_on_the_wall(grouped, tmp_path, monkeypatch, review):
    monkeypatch.chdir(shutil.copytree(grouped, tmp_path / "work"))
    user = review("out")

    def card(person):
        return user.page.locator(f"#wall [data-person='{person}']")

    user.press("p")
    card(0).locator("figure", has_text="alone").click()
    user.press("s")
    assert labels()["alone.mp4"] == [3]
    user.page.get_by_role("button", name="Same person").click()
    card(0).wait_for(state="detached")
    assert labels()["both.mp4"] == [1, 3]
    card(3).get_by_role("checkbox").check()
    user.name(MARKUP)
    card(3).get_by_text(MARKUP).wait_for()
    card(2).locator("figure").first.click()
    card(2).locator("figure").last.click(modifiers=["Shift"])
    card(1).get_by_role("button", name="Move here").click()
    card(2).wait_for(state="detached")
    assert labels() == {"alone.mp4": [MARKUP], "both.mp4": [1, MARKUP], "mirror.mp4": [1, 1], "nobody.mp4": []}
    user.settle()
    for person in 1, 3:
        card(person).locator("figure").first.click()
    user.press("m")
    assert labels()["mirror.mp4"] == [MARKUP, MARKUP] and not user.page.locator("img").count()

    card(1).wait_for(state="detached")
    face = card(3).locator("figure", has_text="alone")
    pixel = "(canvas) => [...canvas.getContext('2d').getImageData(64, 64, 1, 1).data]"
    while not (colour := face.locator("canvas").evaluate(pixel))[3]:
        user.page.wait_for_timeout(50)
    assert colour[0] > colour[1] + 20
    face.dblclick()
    user.until("state.page === 'videos' && state.video.name === 'alone.mp4'")


def test_an_old_result_opens_and_the_page_says_what_others_have_done(tmp_path, monkeypatch, review):
    monkeypatch.chdir(shutil.copytree(PROJECT / "tests/store/format2", tmp_path / "copy"))
    Path("videos/both.mp4").unlink()
    user = review("out")
    user.open("both.mp4")
    assert "no longer at" in user.text("problem") and "Zoë Red" in user.text("tracks")
    user.open("broken.mp4")
    assert "could not be tracked" in user.text("problem")
    user.open("alone.mp4")
    assert user.page.locator("#problem").is_hidden()
    user.page.locator("#curve option", has_text="yaw").wait_for(state="attached")
    assert "gaze" not in user.text("curve")
    Corrector("out").apply([Request("split", "alone.mp4", 0, first_frame=3)])
    user.page.get_by_text("Another job has changed this video").wait_for()
    assert user.page.locator("#tracks .row").count() == 2
