"""S3 and the stores that speak its protocol, through s3fs.

A server's or a library's own words can quote a key or a signed address, so no error of theirs is ever passed on.
"""

import asyncio
import os
import random
import re
import stat
import time
import zlib
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import Future
from datetime import datetime
from functools import cache
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from vidalign.errors import GONE, REPLACED, ErrorCode, FetchError, UsageError, VidalignError
from vidalign.sources.remote.store import FOLDER, Status

Answer = TypeVar("Answer")

PATIENCE_SECONDS = 45.0  # for which a request is tried again
FIRST_CONTACT_SECONDS = 10.0  # likewise, while the store has never answered: its address is then more likely wrong
UPLOAD_TRIES = 5  # at the least, since a single one can outlast the patience
PASSING = re.compile("SlowDown|Throttl|TooManyRequests|LimitExceeded|RequestTimeout|Internal")  # whatever the status
PASSING_STATUSES = {408, 429, *range(500, 600)} - {501}
WRONG_CREDENTIALS = {
    "InvalidAccessKeyId", "SignatureDoesNotMatch", "ExpiredToken", "InvalidToken", "TokenRefreshRequired",
    "InvalidSecurity", "InvalidClientTokenId", "Unauthorized", "AuthorizationHeaderMalformed", "RequestTimeTooSkewed",
}  # fmt: skip
MEANINGS: dict[str, tuple[ErrorCode, str]] = {
    "NoSuchKey": GONE, "404": GONE, "PreconditionFailed": REPLACED, "412": REPLACED, "InvalidRange": REPLACED,
}  # fmt: skip
CREDENTIALS = "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE"


class Refusal(FetchError):
    """The store's answer to one request, such as NoSuchKey."""

    def __init__(self, answer: str) -> None:
        super().__init__(*MEANINGS.get(answer, ("unreadable", f"the store answers {answer}")))
        self.answer = answer

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Refusal, (self.answer,)


class NoCredentials(VidalignError):
    """The service that gives a machine its role may only have been busy."""


class S3:
    """A key is `bucket/name`. Each process takes its own AWS settings, so no credential is ever pickled."""

    scheme = "s3://"
    _has_answered = False  # in this process

    def status(self, key: str) -> Future[Status | None]:
        if not key:
            raise UsageError(f"{self.scheme}: name a bucket, as in s3://BUCKET/PREFIX")
        return _start(self._status(key))

    def files(self, folder: str) -> dict[str, Status]:
        """At any depth, without the empty objects that some programs make to mark a folder."""
        files: dict[str, Status] = {}
        page: dict[str, str] = {}
        prefix = folder.partition("/")[2]
        while True:
            try:
                listed = _start(self._call("list_objects_v2", folder, **page)).result()
            except Refusal as refusal:
                raise VidalignError(f"cannot list {self.scheme}{folder}: {refusal}") from None
            for entry in listed.get("Contents", ()):
                if not entry["Key"].endswith("/"):
                    files[entry["Key"][len(prefix) :]] = _status(entry["Size"], entry["LastModified"], entry["ETag"])
            if not listed.get("IsTruncated"):
                return files
            page = {"ContinuationToken": listed["NextContinuationToken"]}

    def read(self, key: str, version: str, start: int, stop: int) -> Future[bytes]:
        async def get() -> bytes:
            answer = await _request("get_object", key, Range=f"bytes={start}-{stop - 1}", IfMatch=f'"{version}"')
            async with answer["Body"] as body:
                if answer["ETag"].strip('"') != version:  # Not every store heeds the condition.
                    raise FetchError(*REPLACED)
                data: bytes = await body.read()
            if len(data) != stop - start:
                raise FetchError("unreadable", "the store does not give the range of bytes that is asked for")
            return data

        return _start(self._retrying(key, get))

    def upload(self, file: Path, key: str) -> None:
        """The object appears whole or not at all."""

        async def put() -> None:
            try:
                await _library()._put_file(str(file), key, max_concurrency=2)
            except PermissionError as error:  # A refusal to abort an upload in parts would hide why it failed.
                raise error.__context__ or error  # noqa: B904

        try:
            _start(self._retrying(key, put, UPLOAD_TRIES)).result()
        except Refusal as refusal:
            raise VidalignError(f"cannot write {self.scheme}{key}: {refusal}") from None

    async def _status(self, key: str) -> Status | None:
        status, refusal = None, None
        if "/" in key and not key.endswith("/"):
            try:
                head = await self._call("head_object", key)
                status = _status(head["ContentLength"], head["LastModified"], head["ETag"])
            except Refusal as error:
                refusal = None if error.code == "missing" else error
            if status is not None and status.st_size:  # An empty one may mark a folder.
                return status
            if refusal is not None and refusal.answer not in ("400", "401", "403"):
                raise refusal
        # The answer to HEAD has no body, so it is only this request that tells wrong credentials from a closed object.
        try:
            listed = await self._call("list_objects_v2", f"{key.removesuffix('/')}/", MaxKeys=1)
        except Refusal:
            if status is None:
                raise
            return status
        if listed.get("Contents") or listed.get("IsTruncated"):
            return FOLDER
        return status if refusal is None else await self._listed_status(key, refusal)

    async def _listed_status(self, key: str, refusal: Refusal) -> Status | None:
        """Where HEAD is refused, which may mean throttling or a missing object. Reading it will give the reason."""
        try:
            listed = await self._call("list_objects_v2", key, MaxKeys=1)
        except Refusal:
            raise refusal from None
        named = (entry for entry in listed.get("Contents", ()) if entry["Key"] == key.partition("/")[2])
        return next((_status(entry["Size"], entry["LastModified"], entry["ETag"]) for entry in named), None)

    async def _call(self, operation: str, key: str, **options: Any) -> Any:
        return await self._retrying(key, lambda: _request(operation, key, **options))

    async def _retrying(self, key: str, attempt: Callable[[], Awaitable[Answer]], least_tries: int = 1) -> Answer:
        started = time.monotonic()
        for tries in count(1):
            library = _library()
            try:
                answer = await attempt()
                S3._has_answered = True
                return answer
            except VidalignError:
                raise
            except Exception as error:
                ours, may_pass = _understood(error, f"{self.scheme}{key.partition('/')[0]}")
            if isinstance(ours, NoCredentials) and library is _library():
                _library_for.cache_clear()  # A client that has found none never looks again.
            S3._has_answered |= isinstance(ours, FetchError)
            patience = PATIENCE_SECONDS if S3._has_answered else FIRST_CONTACT_SECONDS
            if not may_pass or (tries >= least_tries and time.monotonic() - started > patience):
                break
            await asyncio.sleep(random.uniform(0.5, 1) * min(4.0, 0.05 * 2**tries))
        raise ours


def _understood(error: BaseException, bucket: str) -> tuple[VidalignError, bool]:
    """The error in our own words, and whether it may pass."""
    import aiohttp
    from botocore import exceptions, parsers

    if isinstance(error.__cause__, exceptions.ClientError):  # s3fs has made an OSError of it.
        error = error.__cause__
    kind = type(error).__name__
    if isinstance(error, exceptions.ClientError):
        http_status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
        answer = error.response.get("Error", {}).get("Code") or ""
        answer = answer if re.fullmatch("[A-Za-z.]{1,60}", answer) else str(http_status)
        if answer in WRONG_CREDENTIALS:
            return VidalignError(f"{bucket}: the store refuses the credentials ({answer}); check {CREDENTIALS}"), False
        if answer == "NoSuchBucket":
            return VidalignError(f"{bucket}: no such bucket; check its name, and AWS_ENDPOINT_URL"), False
        return Refusal(answer), bool(PASSING.search(answer)) or http_status in PASSING_STATUSES
    not_given = exceptions.NoCredentialsError, exceptions.CredentialRetrievalError
    if isinstance(error, (*not_given, exceptions.PartialCredentialsError)):
        may_have_a_role = os.environ.get("AWS_EC2_METADATA_DISABLED", "").lower() != "true"
        ours = NoCredentials(f"{bucket}: found no AWS credentials; set {CREDENTIALS}")
        return ours, isinstance(error, not_given) and may_have_a_role
    if isinstance(error, exceptions.ConnectionError):
        return VidalignError(
            f"{bucket}: cannot reach the store ({kind}); check the network, and AWS_ENDPOINT_URL"
        ), True
    broken = exceptions.HTTPClientError, exceptions.IncompleteReadError, parsers.ResponseParserError
    cannot_be_sent = isinstance(getattr(error, "kwargs", {}).get("error"), ValueError)  # as with a line end in a token
    if isinstance(error, (*broken, aiohttp.ClientError, OSError)) and not cannot_be_sent:
        return FetchError("unreadable", f"the connection to the store keeps failing ({kind})"), True
    return VidalignError(f"{bucket}: the AWS settings do not work ({kind}); check them with `aws s3 ls`"), False


async def _request(operation: str, key: str, **options: Any) -> Any:
    """s3fs's own methods would take `*`, `?versionId=` and a last `/` in a key for syntax, and hide a missing ETag."""
    bucket, _, name = key.partition("/")
    library = _library()
    client = await library.set_session()
    options["Prefix" if operation == "list_objects_v2" else "Key"] = name
    return await getattr(client, operation)(Bucket=bucket, **library.req_kw, **options)


def _status(size: int, modified: datetime, etag: str) -> Status:
    """A store gives whole seconds. The digits below hold a checksum of the ETag, so that any new content is newer."""
    version = etag.strip('"')
    return Status(stat.S_IFREG, size, int(modified.timestamp()) * 10**9 + zlib.crc32(version.encode()) % 10**9, version)


def _start(request: Coroutine[Any, Any, Answer]) -> Future[Answer]:
    try:
        return asyncio.run_coroutine_threadsafe(request, _library().loop)
    except UsageError:
        request.close()
        raise


def _library() -> Any:
    """A program may fork, or correct its settings and try again."""
    return _library_for(os.getpid(), tuple((name, os.environ[name]) for name in os.environ if name.startswith("AWS_")))


@cache
def _library_for(process: int, settings: tuple) -> Any:
    try:
        import s3fs
    except ImportError:
        raise UsageError("s3:// needs the `cloud` extra: pip install '.[cloud]' in vidalign's folder") from None
    # The retries are ours, since the library's leave out a body that breaks off.
    once = {"retries": {"total_max_attempts": 1}, "max_pool_connections": 32}
    # Google's store refuses the checksum that would follow an upload's body.
    plain = {"request_checksum_calculation": "when_required"}
    library = s3fs.S3FileSystem(config_kwargs=once | plain, skip_instance_cache=True)
    library.retries = 1
    return library
