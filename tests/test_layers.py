import ast
import graphlib
import re
import subprocess
import sys

import vidalign
from tests.footage import PROJECT

LAYERS = [
    ["cli"],
    ["review"],
    ["export", "training"],
    ["jobs"],
    ["engine"],
    ["store"],
    ["track"],
    ["measures", "shots"],
    ["media"],
    ["models"],
    ["refine"],
    ["align", "detect"],
    ["sources"],
    ["geometry", "kernels"],
]
DEPTH = {package: depth for depth, packages in enumerate(LAYERS) for package in packages}
REMOTE_NAMES = r"\b(RemotePath|RemoteFile|is_url|remote_path)\b"


def imports(file):
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def test_imports_run_one_way():
    wrong = []
    for file in (PROJECT / "vidalign").rglob("*.py"):
        own = file.relative_to(PROJECT / "vidalign").parts[0]
        for name in imports(file) if own != "__main__.py" else ():
            other = name.split(".")[1] if name.startswith("vidalign.") else None
            if other in DEPTH and other != own and DEPTH[other] <= DEPTH.get(own, DEPTH["sources"] - 1):
                wrong.append(f"{file.name} imports {name}")
    assert wrong == []


def questions_of_place(file):
    """Uses of `sources.remote`, and tests of whether something is a path."""
    yield from (name for name in imports(file) if name.startswith("vidalign.sources.remote"))
    for node in ast.walk(ast.parse(file.read_text())):
        if isinstance(node, ast.Name | ast.Attribute | ast.alias) and re.search(REMOTE_NAMES, ast.unparse(node)):
            yield ast.unparse(node)
        if isinstance(node, ast.Call) and re.fullmatch(r"isinstance\(.*, (Path|Source)\)", ast.unparse(node)):
            yield ast.unparse(node)


def test_only_sources_asks_where_an_input_lies():
    files = {file.relative_to(PROJECT / "vidalign").as_posix(): file for file in PROJECT.glob("vidalign/**/*.py")}
    asked = {(name, question) for name, file in files.items() for question in questions_of_place(file)}
    assert any(name.startswith("sources/") for name, _ in asked)
    # The relay is itself a store, and the reader of labels tells files from the members of a zip file.
    assert {
        (name, question)
        for name, question in asked
        if not name.startswith("sources/")
        and not (name == "engine/relay.py" and question.startswith("vidalign.sources.remote.store."))
        and not (name.startswith("jobs/labels/") and question.endswith(", Path)"))
    } == set()


def test_the_tracker_knows_no_files_or_processes():
    files = [file for package in ("track", "shots") for file in (PROJECT / "vidalign" / package).glob("*.py")]
    used = {name.split(".")[0] for file in files for name in imports(file)}
    assert not used & {"os", "pathlib", "multiprocessing", "threading", "av", "pyarrow"}


def test_the_command_line_loads_no_heavy_library():
    code = "import sys, vidalign.cli.app; print(sorted({'numpy', 'av', 'cv2', 'numba', 'pyarrow'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def test_every_public_name_resolves_and_is_documented():
    manual = (PROJECT / "docs/reference/api.md").read_text()
    assert [name for name in dir(vidalign) if not getattr(vidalign, name) or name not in manual] == []


def test_no_modules_import_each_other_in_a_circle():
    files = {
        ".".join(file.relative_to(PROJECT).with_suffix("").parts): file for file in PROJECT.glob("vidalign/*/**/*.py")
    }
    used = {
        module: {part for name in imports(file) for part in (name, name.rpartition(".")[0]) if part in files}
        for module, file in files.items()
    }
    assert len(list(graphlib.TopologicalSorter(used).static_order())) == len(files)


def test_the_process_that_commits_loads_no_decoder_or_kernel():
    code = "import sys, vidalign.jobs.track.tracking; print(sorted({'av', 'cv2', 'numba'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
