import json
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit


class Client:
    """Asks a server of the test's own as the page does."""

    def __init__(self, address):
        self.address, self.parts = address, urlsplit(address)

    def request(self, path, body=None, **headers):
        connection = HTTPConnection(self.parts.hostname, self.parts.port, timeout=120)
        connection.request("GET" if body is None else "POST", path, body, headers)
        response = connection.getresponse()
        response.content = response.read()
        connection.close()
        return response

    def ask(self, question, **values):
        return _answer(self.request(f"{self.parts.path}{question}?{urlencode(values)}"))

    def post(self, change, **values):
        return _answer(self.request(self.parts.path + change, json.dumps(values)))

    def correct(self, *requests):
        videos = {request["video"] for request in requests if "video" in request}
        editions = {video: self.ask("video", video=video)["edition"] for video in videos}
        return self.post("apply", requests=requests, editions=editions)


class Refused(Exception):
    pass


def _answer(response):
    if response.status != 200:
        assert response.status < 500 and response.headers["Content-Type"].startswith("text/plain")
        raise Refused(response.content.decode())
    return json.loads(response.content) if "json" in response.headers["Content-Type"] else response.content
