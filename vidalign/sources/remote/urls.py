"""Tells the address of an object from the path of a file."""

import os
import re

from vidalign.errors import SIGNED, UsageError
from vidalign.sources.remote.path import RemotePath

URL = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+):/+")  # `Path` turns :// into :/
BUCKET = re.compile(r"[A-Za-z0-9._-]+(/|$)")


def is_url(text: str) -> bool:
    return bool(URL.match(text)) and not os.path.lexists(text.partition("/")[0])


def remote_path(url: str) -> RemotePath:
    """As the AWS command line takes it: nothing in the key is escaped. No request is made yet."""
    from vidalign.sources.remote.s3 import CREDENTIALS, S3

    match = URL.match(url)
    assert match is not None
    key = url[match.end() :]
    if match[1].lower() != "s3":
        raise UsageError(f"{match[1]}://...: vidalign reads only files and s3:// objects; copy or mount it")
    if (key and not BUCKET.match(key)) or SIGNED.search(key):
        raise UsageError(f"an s3:// address holds only a bucket's name and a key; credentials go in {CREDENTIALS}")
    if re.search("[\0\udc80-\udcff]", key):
        raise UsageError(f"{url!r} is not an object's name, which is UTF-8")
    return RemotePath(S3(), key)
