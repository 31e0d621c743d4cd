import os
import unicodedata
from pathlib import Path

import pytest

from vidalign.errors import UsageError
from vidalign.sources.file_list import read_file_list
from vidalign.sources.finding import default_root, find_videos, name_files
from vidalign.sources.source import local_path
from vidalign.store.export_records import without_exports

NAMES = ["clips/a.mp4", "clips/é, b; c.mp4"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("clips")
    for name in NAMES:
        Path(name).touch()


def test_a_folder_gives_each_video_once_and_nothing_else(tmp_path):
    for name, text in {"notes.txt": "", "._a.mp4": "", "app.ts": "let x = 1;", "B.MOV": ""}.items():
        Path("clips", name).write_text(text)
    Path("outside.mp4").touch()
    os.symlink(".", "clips/loop")
    os.symlink("..", "clips/up")
    os.symlink("self", "clips/self")
    found = name_files(find_videos([str(tmp_path / "clips")] * 2, without_exports), str(tmp_path))
    assert list(found) == ["clips/B.MOV", *NAMES]


def test_links_are_followed_but_not_resolved(tmp_path):
    os.mkdir("set")
    os.symlink("../clips", "set/linked")
    assert (
        next(iter(name_files(find_videos([str(tmp_path / "set")], without_exports), str(tmp_path))))
        == "set/linked/a.mp4"
    )


def test_the_root_is_the_current_folder_or_the_deepest_that_holds_all(tmp_path, monkeypatch):
    paths = [str(tmp_path / name) for name in NAMES]
    assert default_root(paths, paths) == str(tmp_path)
    os.mkdir("other")
    monkeypatch.chdir("other")
    assert default_root(paths, paths) == str(tmp_path / "clips")


@pytest.mark.parametrize("url", ["s3://bucket/a.mp4", Path("https://localhost/a.mp4")])
def test_a_url_is_refused(url):
    with pytest.raises(UsageError, match="only files"):
        local_path(url)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("clips/a.mp4\nclips/é, b; c.mp4", "utf-8"),
        ("clips/a.mp4\r\n\r\nclips/é, b; c.mp4 \r\n", "utf-8-sig"),
        ('"clips\\a.mp4"\r\n"clips\\é, b; c.mp4"\r\n', "utf-16"),
        ('My videos,\r\npath,label\r\nclips/a.mp4,cat\r\n"clips/é, b; c.mp4",dog\r\n,\r\n', "utf-8-sig"),
        ('id;path\r1;clips/a.mp4\r2;"clips/é, b; c.mp4"\r', "utf-8"),
        ("# to do\nclips/a.mp4\t\t\nclips/é, b; c.mp4\tclips\n", "utf-16"),
        ('note,path\n"two\r\n\r\n# lines",clips/a.mp4\n"a\nb.mp4","clips/é, b; c.mp4"\n', "utf-8"),
        ('# to do, "soon\nclips/a.mp4,"two\nlines"\n"clips/é, b; c.mp4","Hi" again\n', "utf-8"),
    ],
)
def test_a_list_reads_the_same_however_it_was_saved(text, encoding):
    Path("list.csv").write_bytes(text.encode(encoding))
    assert read_file_list(Path("list.csv")).paths == NAMES


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize("line", ["{}", "{},cat"])
def test_accents_match_however_they_are_stored(form, line):
    path = Path(unicodedata.normalize("NFC", "été"), unicodedata.normalize("NFD", "Zoë.mp4"))
    path.parent.mkdir()
    path.touch()
    Path("list.txt").write_text(unicodedata.normalize(form, line.format(path)), "utf-8")
    assert read_file_list(Path("list.txt")).paths == [str(path)]


def test_a_listed_file_that_is_missing_stays_in_the_list():
    Path("list.txt").write_text("gone.mp4\nclips/a.mp4\ngone too\n")
    assert read_file_list(Path("list.txt")).paths == ["gone.mp4", "clips/a.mp4", "gone too"]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("clips/a.mp4\nclips/é.mp4".encode("cp1252"), "line 2: is not UTF-8"),
        (b"clips/a.mp4,clips/a.mp4", "columns 1 and 2 both name videos"),
        (b"PK\3\4\x14\0\6\0", "save it as CSV"),
        (b"\r\n", "names no video"),
        (b"path,label\n", "names no video; 'path,label' is no path"),
        (b'clips/a.mp4,"Hi\nclips/a.mp4,cat\nclips/a.mp4,dog\n', "line 1: a quote is not closed"),
        (b'clips/a.mp4\n"clips/\na.mp4"\n', "line 2: the path holds a line break"),
        (b"1,clips/a.mp4\n2,\n", "line 2: has no path in column 2"),
    ],
)
def test_an_unclear_list_is_refused_with_the_cause(data, cause):
    Path("list.txt").write_bytes(data)
    with pytest.raises(UsageError, match=cause):
        read_file_list(Path("list.txt"))


@pytest.mark.parametrize(
    ("text", "paths", "headers"),
    [
        ("gone\nclips\n", ["gone", "clips"], []),
        ("old clips/2019\nclips\n", ["old clips/2019", "clips"], []),
        ("my clips,ann\n", ["my clips"], []),
        ("clips/a.mp4\nmy clips,ann\n", ["clips/a.mp4", "my clips"], []),
        ("#1 take.mp4\n# a comment\n#\nclips\n", ["#1 take.mp4", "clips"], []),
        ("#1 take.mp4,ann\nclips/a.mp4,bob\n", ["#1 take.mp4", "clips/a.mp4"], []),
        ("My videos\n\npath\nclips\nsome words\n", ["clips", "some words"], [1, 3]),
        ("file,label\nclips/a.mp4,clips\ngone,clips\n", ["clips/a.mp4", "gone"], [1]),
        ("clips/a.mp4,01/02/2024\n", ["clips/a.mp4"], []),
    ],
)
def test_every_line_is_an_input_or_a_named_header(text, paths, headers):
    os.mkdir("my clips")
    Path("list.txt").write_text(text)
    listed = read_file_list(Path("list.txt"))
    assert (listed.paths, list(listed.headers)) == (paths, headers)
