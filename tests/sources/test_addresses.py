"""What needs no store. None of it may make a request, since these tests have the machine's network."""

import subprocess
import sys
from pathlib import Path

import pytest

import vidalign
from vidalign.sources.file_list import read_file_list
from vidalign.sources.finding import default_root, name_files
from vidalign.sources.names import file_of, relative_path
from vidalign.sources.remote import s3
from vidalign.sources.remote.path import RemotePath
from vidalign.sources.remote.store import FOLDER, Status
from vidalign.sources.source import source_at

FILE = Status(0o100000, 1, 0)


@pytest.fixture(autouse=True)
def no_client(monkeypatch, tmp_path):
    monkeypatch.setattr(s3, "_library", lambda: pytest.fail("a request was made"))
    monkeypatch.chdir(tmp_path)


def listed(key, status=FILE):
    return RemotePath(s3.S3(), key, status)


def test_a_local_job_loads_no_aws_library(library):
    code = (
        "import sys, vidalign; vidalign.track_videos(sys.argv[1], 'out', placement=vidalign.Placement(1));"
        "vidalign.compact_result('out', 'small');"
        "print({'s3fs', 'botocore', 'vidalign.sources.remote.s3'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code, library / "videos/one.mp4"], text=True) == "set()\n"


@pytest.mark.parametrize(
    "url",
    [
        "s3://me:hunter2@bucket/a.mp4",
        "s3://me:hun/hunter2@bucket/a.mp4",
        "s3://hunter2@bucket",
        "s3://bucket/a.mp4?X-Amz-Expires=60&X-Amz-Signature=hunter2",
        "s3://bucket/a.mp4?access_key=me&secret_key=hunter2",
        "https://me:hunter2@localhost/a.mp4?auth=hunter2",
    ],
)
def test_a_secret_that_is_typed_into_an_address_is_refused_and_not_shown(url, library):
    for use in (
        lambda: vidalign.track_videos(url, "out"),
        lambda: vidalign.track_videos(library / "videos", url),
        lambda: vidalign.track_videos(library / "videos", "out", root=url),
        lambda: vidalign.track_file(url),
        lambda: vidalign.Result(url),
        lambda: vidalign.find_people(url),
        lambda: vidalign.compact_result(library / "out", url),
        lambda: vidalign.render_videos(library / "out", url),
    ):
        with pytest.raises(vidalign.UsageError) as raised:
            use()
        assert "hunter2" not in f"{raised.value} {raised.value!r}"
    assert not list(Path().iterdir())


def test_files_and_objects_do_not_mix(library):
    with pytest.raises(vidalign.UsageError, match="no folder in common"):
        vidalign.track_videos([library / "videos", "s3://bucket/videos"], "out")


@pytest.mark.parametrize(
    ("paths", "root"),
    [
        ([listed("bucket", FOLDER)], "s3://bucket/"),
        ([listed("bucket/day1/", FOLDER), listed("bucket/day10", FOLDER)], "s3://bucket/"),
        ([listed("bucket/day1/a.mp4"), listed("bucket/day1/b", FOLDER)], "s3://bucket/day1/"),
        ([listed("bucket/a.mp4"), listed("bucket2/a.mp4")], "s3://"),
    ],
)
def test_the_root_is_the_deepest_prefix_that_holds_every_input(paths, root):
    assert default_root(paths, []) == root


@pytest.mark.parametrize("key", ["a//b.mp4", "/a.mp4", "../../a.mp4", "./a.mp4", r"a\x2fb.mp4", "a/b c.mp4"])
def test_any_key_has_a_name_that_leads_back_to_it_and_out_of_no_folder(key):
    (name,) = name_files([listed(f"bucket/{key}")], "s3://bucket/")
    assert file_of(source_at("s3://bucket/"), name).key == f"bucket/{key}"
    assert Path(relative_path(name)).resolve().is_relative_to(Path.cwd())


@pytest.mark.parametrize(
    ("text", "paths"),
    [
        ("s3://b/a, b; c.mp4 \r\ns3://b/back\\slash.mp4\r\n", ["s3://b/a, b; c.mp4", "s3://b/back\\slash.mp4"]),
        ('id,url\n1,s3://b/a.mp4\n2,"s3://b/c, d.mp4"\n', ["s3://b/a.mp4", "s3://b/c, d.mp4"]),
        ("s3://b/a.mp4;first.mp4\n", ["s3://b/a.mp4"]),
        ("s3://b/day1,cats\ns3://b/day2/,dogs\n", ["s3://b/day1", "s3://b/day2/"]),
    ],
)
def test_a_list_of_addresses_reads_as_one_of_files_does(text, paths):
    Path("list.csv").write_text(text, "utf-8-sig", newline="")
    assert read_file_list(Path("list.csv")).paths == paths
