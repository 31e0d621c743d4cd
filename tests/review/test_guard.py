import os
import re
import socket
import stat
import subprocess
import sys
import threading
import webbrowser
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

import vidalign
from tests.footage import PROJECT, rows
from tests.review.client import Refused
from vidalign.review.server import serving, shown_in_browser


def test_it_listens_on_loopback_with_a_new_token_each_time(library, served):
    first, second = served(library / "out"), served(library / "out")
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/[\w-]{32}/", first.address) and first.parts.path != second.parts.path
    sockets = [one.laddr for one in psutil.Process().net_connections() if one.laddr.port == first.parts.port]
    assert {address.ip for address in sockets} == {"127.0.0.1"}


def test_nothing_is_given_without_the_token_and_nothing_passes_it_on(library, served, capfd):
    client = served(library / "out")
    token = client.parts.path.strip("/")
    for path in "/", "/main.js", "/state", f"/{token[:-1]}/", f"/{token}x/state", f"/?token={token}", "/%ff%C3%A9/":
        response = client.request(path)
        assert response.status == 403 and token.encode() not in response.content
    page = client.request(client.parts.path)
    assert page.status == 200 and "Set-Cookie" not in page.headers
    assert (page.headers["Referrer-Policy"], page.headers["Cache-Control"]) == ("no-referrer", "no-store")
    assert token not in "".join(capfd.readouterr())


def test_other_host_names_and_origins_are_refused_even_with_the_token(work, served):
    client = served("out")
    path, port = client.parts.path, client.parts.port
    for host in "example.org", f"localhost.example.org:{port}", f"127.0.0.1:{port}@example.org", "":
        assert client.request(path, Host=host).status == 403
    for origin in "http://example.org", "null", f"http://127.0.0.1:{port + 1}":
        assert client.request(f"{path}undo", "{}", Origin=origin).status == 403
    through_a_tunnel = {"Host": f"localhost:{port + 1}", "Origin": f"http://localhost:{port + 1}"}
    assert client.request(f"{path}undo", "{}", **through_a_tunnel).status == 200
    assert client.request(f"{path}undo").status == 405


def test_only_the_results_own_videos_are_served(work, served):
    client = served("out")
    Path("videos/other.mp4").write_bytes(Path("videos/one.mp4").read_bytes())
    for video in "other.mp4", "../videos/one.mp4", str(work / "videos/one.mp4"):
        with pytest.raises(Refused, match="has no video"):
            client.ask("picture", video=video, row=0)
    for name in "vidalign.json", "../server.py", "..%2fserver.py", "page.js":
        assert client.request(client.parts.path + name).status == 404


def test_wrong_requests_get_plain_errors_and_change_nothing(work, served):
    client, before = served("out"), rows("out")
    questions = [
        ("picture", {"row": 30}), ("picture", {"row": -1}), ("picture", {"row": "x"}), ("picture", {}),
        ("faces", {"row": 0, "more": 1}), ("timeline", {"first": 5, "last": 2}), ("thumbnail", {"track": 9}),
        ("sound", {"second": 0}),
    ]  # fmt: skip
    for question, values in questions:
        with pytest.raises(Refused):
            client.ask(question, video="one.mp4", **values)
    requests = [
        {"action": "paint"}, {"action": "drop", "track": 7}, {"action": "drop", "track": "0"}, {"colour": 1},
        {"action": "name", "track": 0, "name": 5}, {"action": ["drop"]},
        {"action": "points", "track": 0, "frame": 1, "points": [[1, 2], [3]]},
    ]  # fmt: skip
    for request in requests:
        with pytest.raises(Refused):
            client.correct({"video": "one.mp4"} | request)
    for body in "", "[]", '{"requests": 1, "editions": {}}', '{"requests": [1], "editions": {}}':
        assert client.request(f"{client.parts.path}apply", body).status == 400
    assert rows("out").equals(before) and not len(vidalign.Result("out").table("corrections"))


def test_the_browser_is_started_without_the_token_on_its_command_line(monkeypatch):
    opened, is_open = [], threading.Event()
    monkeypatch.setenv("DISPLAY", ":0")
    monkeypatch.setattr(webbrowser, "open", lambda url: (opened.append(url), is_open.set()))
    with shown_in_browser("http://127.0.0.1:1/secret/"):
        assert is_open.wait(60) and "secret" not in opened[0]
        file = Path(urlsplit(opened[0]).path)
        assert "/secret/" in file.read_text() and stat.S_IMODE(os.stat(file.parent).st_mode) == 0o700
    assert not file.exists()


def test_a_port_in_use_and_a_folder_that_is_no_result_are_usage_errors(library):
    with (
        socket.create_server(("127.0.0.1", 0)) as taken,
        pytest.raises(vidalign.UsageError, match="choose another"),
        serving(library / "out", taken.getsockname()[1]),
    ):
        pass
    with pytest.raises(vidalign.UsageError, match="not a result"), serving(library / "videos"):
        pass


def test_without_the_extra_the_command_says_what_to_install(library):
    code = "import sys; sys.modules['uvicorn'] = None; import vidalign.cli; vidalign.cli.main()"
    done = subprocess.run(
        [sys.executable, "-c", code, "review", library / "out"], capture_output=True, text=True, cwd=PROJECT
    )
    assert done.returncode == 2 and "pip install '.[review]'" in done.stderr
