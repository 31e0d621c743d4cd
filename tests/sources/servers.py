"""SeaweedFS on loopback, behind a proxy that counts, delays and breaks requests. Only for an isolated program."""

import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from tests.isolation import hiding

KEY_ID, SECRET = "AKIDVIDALIGNTESTS", "made/up/secret/of/the/tests"
STORE_PORT = 8333


class Request(NamedTuple):
    method: str
    key: str  # with its bucket
    query: str
    start: int | None  # of the range
    has_trailer: bool = False  # a checksum after its body


class Answer(NamedTuple):
    status: int
    headers: dict
    body: bytes


def refusal(status, code, message=""):
    return Answer(status, {}, f"<Error><Code>{code}</Code><Message>{message}</Message></Error>".encode())


class Proxy(ThreadingHTTPServer):
    """`fault(request, forward)` gives an answer, or None to hang up. An answer under its stated length breaks off."""

    request_queue_size, block_on_close = 128, False

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Forwarder)
        self.reset()

    def reset(self):
        self.fault = lambda request, forward: forward()
        self.requests, self.fetched = [], []

    def handle_error(self, *_):
        """A client may hang up on bytes that it asked for ahead."""


class _Forwarder(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def forward(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path, _, query = self.path.partition("?")
        start = int(self.headers["Range"].removeprefix("bytes=").split("-")[0]) if "Range" in self.headers else None
        request = Request(self.command, unquote(path[1:]), query, start, "X-Amz-Trailer" in self.headers)
        self.server.requests.append(request)
        answer = self.server.fault(request, lambda: self._from_store(body))
        if answer is None:
            self.close_connection = True
            return
        self.server.fetched.append(len(answer.body) * (start is not None))
        headers = {"Content-Length": len(answer.body)} | answer.headers
        self.close_connection = self.command != "HEAD" and len(answer.body) < int(headers["Content-Length"])
        self.send_response_only(answer.status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if self.command == "HEAD" else answer.body)

    do_GET = do_HEAD = do_PUT = do_POST = do_DELETE = forward

    def _from_store(self, body):
        store = http.client.HTTPConnection("127.0.0.1", STORE_PORT)
        try:
            store.request(self.command, self.path, body or None, dict(self.headers))
            response = store.getresponse()
            headers = {name: value for name, value in response.getheaders() if name != "Transfer-Encoding"}
            return Answer(response.status, headers, response.read())
        finally:
            store.close()


@contextmanager
def another_proxy(certificate=None):
    """Its address, and itself. It speaks HTTPS if it is given a file in which to make a certificate."""
    with Proxy() as proxy:
        if certificate:
            made_out = "-subj", "/CN=tests", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", f"{certificate}.key"
            subprocess.run(["openssl", "req", "-x509", "-nodes", *made_out, "-out", certificate], check=True)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate, f"{certificate}.key")
            proxy.socket = context.wrap_socket(proxy.socket, server_side=True)
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        try:
            yield f"{'https' if certificate else 'http'}://127.0.0.1:{proxy.server_port}", proxy
        finally:
            proxy.shutdown()


@contextmanager
def s3_server(folder):
    """Gives the proxy, at which the AWS settings of this process then point, and a client that goes past it."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"]
    import botocore.session

    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_")) or "proxy" in name.lower()]:
        del os.environ[name]
    os.environ |= {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_EC2_METADATA_DISABLED": "true"}
    os.environ |= dict.fromkeys(("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"), os.devnull)
    user = {"name": "tests", "credentials": [{"accessKey": KEY_ID, "secretKey": SECRET}], "actions": ["Admin"]}
    Path(folder, "users.json").write_text(json.dumps({"identities": [user]}))
    options = "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-volume.max=50"
    options += "-master.volumeSizeLimitMB=512", "-volume.minFreeSpace=0", "-s3", "-s3.config=/proc/self/cwd/users.json"
    # It puts sockets of fixed names in /tmp, so it gets a /tmp of its own, which may hide its other files' paths.
    with open(shutil.which("weed"), "rb") as program, open(Path(folder, "log"), "w") as log:
        command = *hiding("/tmp"), f"/proc/self/fd/{program.fileno()}", "server", "-dir=/tmp", *options
        store = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log, pass_fds=[program.fileno()])
    proxy = Proxy()
    threading.Thread(target=proxy.serve_forever, daemon=True).start()
    os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{proxy.server_port}"
    try:
        while not _is_listening():
            assert store.poll() is None, Path(folder, "log").read_text()
            time.sleep(0.1)
        client = botocore.session.get_session().create_client("s3", endpoint_url=f"http://127.0.0.1:{STORE_PORT}")
        client.create_bucket(Bucket="bucket")
        yield proxy, client
    finally:
        proxy.shutdown()
        store.kill()
        store.wait()


def _is_listening():
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", STORE_PORT)):
        return True
    return False


def contents(folder):
    """Of the files that an export has written."""
    files = (file for file in Path(folder).rglob("*") if file.is_file() and ".vidalign" not in file.parts)
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def upload(client, folder, prefix):
    for file in Path(folder).rglob("*"):
        if file.is_file():
            client.put_object(Bucket="bucket", Key=f"{prefix}/{file.relative_to(folder)}", Body=file.read_bytes())
