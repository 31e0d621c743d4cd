import re
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest
import typer
from typer.testing import CliRunner

from tests.footage import PROJECT, rows, run
from vidalign.cli.app import app


def test_the_readmes_command_and_query_work(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("examples").symlink_to(PROJECT / "examples")
    readme = (PROJECT / "README.md").read_text()
    result = run(*re.search(r"^vidalign (track .*)", readme, re.M)[1].split())
    assert (result.returncode, result.stdout) == (0, "") and "1 video: 1 ok. 1 track from 100 frames" in result.stderr
    assert duckdb.sql(re.search(r"```sql\n(.*?)```", readme, re.S)[1]).fetchall()[0][:3] == (
        "examples/astronaut.mp4",
        0,
        100,
    )


def test_a_bad_file_gets_one_line_and_status_3_and_the_rest_go_on(work):
    Path("videos/bad\n\x1b[2J.mp4").write_text("text")
    Path("list.txt").write_text("videos/sub\n")
    result = run("track", "videos/bad\n\x1b[2J.mp4", "--from-list", "list.txt", "-o", "new", "--max-faces", 1)
    assert result.returncode == 3 and "videos/bad\\n\\x1b[2J.mp4: failed: not a video" in result.stderr
    assert "3 videos: 2 ok, 1 failed" in result.stderr and "--max-faces dropped faces in 1 video" in result.stderr
    failed = rows("new", "videos").to_pylist()[0]
    assert (failed["error_code"], failed["frames"], failed["width"]) == ("not_video", None, None)
    assert "3 (2 ok, 0 damaged, 1 failed)" in run("info", "new").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("track -o new", "no input"),
        ("track typo -o new", "no such file"),
        ("track out -o new", "holds no file"),
        ("track https://localhost/a.mp4 -o new", "only files"),
        ("track videos -o s3://bucket/new", "vidalign compact FOLDER -o s3://bucket/new"),
        ("track videos -o new --shard 2/2", "from 0 to N - 1"),
        ("track videos -o new --min-face 2", "at least 16"),
        ("track videos -o new --model videos", "not a vidalign model"),
        ("track videos -o new --start 1:00 --end 30", "after the start, 60 s"),
        ("track videos -o new --start soon", "[H:]M:S"),
        ("track videos -o new --fps 0", "--fps must be"),
        ("render out -o new --track 9", "no video of"),
        ("info videos", "not a result"),
        (
            "render videos/one.mp4 -o new",
            "this needs a result; run `vidalign track",
        ),
        ("export videos/one.mp4 --format csv -o new", "that is a video"),
        ("review videos/one.mp4", "that is a video"),
        ("crop out -o new", "Choose auto-avsr, av-hubert, syncnet or arcface"),
        ("dataset out -o new", "Choose auto-avsr"),
        ("crop out --preset lips -o new", "there are auto-avsr"),
        ("export out --format csv --track first -o new", "main, all or"),
        ("train videos -o new", "no .pts files"),
    ],
)
def test_wrong_usage_is_status_2_and_makes_nothing(work, arguments, cause):
    result = run(*arguments.split())
    assert result.returncode == 2 and cause in result.stderr and not Path("new").exists()


@pytest.mark.parametrize(
    ("arguments", "made"),
    [
        ("render out -o new --track main", "new/sub/two.mp4"),
        ("report out -o new.html", "new.html"),
        ("crop out -o new --preset arcface --images --fps 5 --min-confidence 0.5", "new/one/track_000/000005.png"),
        ("export out -o new --format npz --track 0", "new/one.npz"),
        ("compact out -o new", "new/vidalign.json"),
    ],
)
def test_each_command_writes_its_output(work, arguments, made):
    assert run(*arguments.split()).returncode == 0 and Path(made).stat().st_size


def test_the_manual_names_every_option():
    manual = "".join(page.read_text() for page in (PROJECT / "docs").glob("reference/*.md"))
    options = {
        option for command in typer.main.get_command(app).commands.values() for p in command.params for option in p.opts
    }
    assert [option for option in options if option.startswith("--") and option not in manual] == []


@pytest.mark.parametrize(
    ("recipe", "printed", "made"),
    [
        ("annotate_folder", "3 videos, 0 with problems", "overlays/sub/two.mp4"),
        ("lip_reading_dataset", "0 clips hold 0.0 s", "set/left_out.parquet"),
        ("summarise_corpus", "sub/none.mp4", "tracks/vidalign.json"),
    ],
)
@pytest.mark.slow
def test_the_pipelines_run(work, recipe, printed, made):
    output = subprocess.check_output([sys.executable, PROJECT / f"pipelines/{recipe}.py", "videos", "new"], text=True)
    assert printed in output and Path("new", made).exists()


def test_a_range_is_typed_as_a_clock_and_a_lists_header_is_named(work):
    Path("list.csv").write_text("file,label\nvideos/one.mp4,ann\n")
    result = run("track", "--from-list", "list.csv", "-o", "new", "--start", "0:00:00.4", "--end", "0:01")
    assert result.returncode == 0 and "line 1: taken for a header, not an input: file,label" in result.stderr
    assert rows("new", "frames")["frame"].to_pylist() == list(range(10, 25))


def test_each_help_has_an_example_that_its_command_takes():
    commands = typer.main.get_command(app).commands
    for name, command in commands.items():
        program, its_name, *arguments = CliRunner().invoke(app, [name, "-h"]).stdout.split("Example:")[1].split()
        assert (program, its_name) == ("vidalign", name) and command.make_context(name, arguments).params
    everyday, papers = CliRunner().invoke(app, ["train", "-h"]).stdout.split("To repeat the papers")
    assert "--gabor" in papers and "--gabor" not in everyday


@pytest.mark.parametrize("model", ["research", "open"])
def test_track_ends_with_the_next_step_and_any_limit_on_its_use(work, model):
    said = run("track", "videos/one.mp4", "-o", "my out", "--model", model).stderr
    assert "`vidalign review 'my out'`" in said and ("non-commercial" in said) == (model == "research")
