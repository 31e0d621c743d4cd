import pytest

from vidalign import InputError
from vidalign.export.datasets.subtitles import Subtitles, read_cues

SRT = """1
00:00:01,000 --> 00:00:02,500
{\\an8}<font color="red">Tom &amp; <i>Zoë</i></font>
were here

2
00:00:02,500 --> 00:00:04,000
1984

3
00:00:04,000 --> 00:00:05,000
1984
"""
VTT = """WEBVTT - a title

NOTE not said

first
00:01.000 --> 00:02.500 align:start
<v Ann>Tom &amp;&nbsp;<c.loud>Zoë</c>
were here

00:02.500 --> 00:04.400
1984

NOTE nor this

00:04.000 --> 00:05.000
1984
"""
ROLLING = [
    "00:00.000 --> 00:01.990\n \nwe<00:00:00.400><c> said</c>",
    "00:01.990 --> 00:02.000\nwe said\n ",
    "00:02.000 --> 00:02.990\nwe said\nno",
    "00:02.990 --> 00:03.000\nno\n ",
    "00:03.000 --> 00:03.990\nno\nno",
    "00:03.990 --> 00:04.000\nno\n ",
    "00:04.000 --> 00:06.000\nno\n ",
]


def cues_in(file, text, encoding="utf-8", newline="\n"):
    file.write_text(text, encoding, newline=newline)
    return read_cues(file)


@pytest.mark.parametrize("text", [SRT, VTT, f"\n\n{SRT}\n\n".replace("\n", " \n")])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_subtitles_are_plain_text_however_they_are_saved(tmp_path, text, encoding, newline):
    cues = cues_in(tmp_path / "a.srt", text, encoding, newline)
    assert cues == [(1, 2.5, "Tom & Zoë were here"), (2.5, 4, "1984"), (4, 5, "1984")]


def test_rolling_captions_give_each_line_once(tmp_path):
    cues = cues_in(tmp_path / "a.vtt", "\n\n".join(["WEBVTT\nKind: captions\nLanguage: en", *ROLLING]))
    assert cues == [(0, 1.99, "we said"), (2, 2.99, "no"), (3, 3.99, "no")]
    without_holds = cues_in(tmp_path / "a.vtt", "\n\n".join(["WEBVTT", *ROLLING[:5:2]]))
    assert without_holds == cues


@pytest.mark.parametrize(
    ("text", "words"), [(SRT.replace("02,500 --> ", "02,500 -> "), "1 of the 3 cues"), ("<html>", "neither SRT nor")]
)
def test_subtitles_that_cannot_be_read_whole_are_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        cues_in(tmp_path / "a.srt", text)


def test_a_video_gets_its_own_subtitles_and_no_language_is_guessed(tmp_path):
    for name in "a.SRT", "a.de.vtt", "b.en-GB.vtt", "b.en.vtt", "c.de.srt", "c.en.srt", "d.old.srt", "e\u0301.mp4.srt":
        (tmp_path / name).write_text(f"WEBVTT\n\n00:01.000 --> 00:02.000\n{name}", "utf-8")
    videos = ["a.mp4", "b.mp4", "d.mp4", "d.old.mp4", "\xe9.mp4", "c.mp4"]
    found = [[cue.text for cue in Subtitles(tmp_path, videos, None).cues_of(video)] for video in videos[:-1]]
    assert found == [["a.SRT"], ["b.en.vtt"], [], ["d.old.srt"], ["e\u0301.mp4.srt"]]
    with pytest.raises(InputError, match="in de, en; choose with --language"):
        Subtitles(tmp_path, videos, None).cues_of("c.mp4")
    assert [Subtitles(tmp_path, videos, "DE").cues_of(f"{name}.mp4")[0].text for name in "ac"] == [
        "a.de.vtt",
        "c.de.srt",
    ]
