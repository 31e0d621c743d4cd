"""Run by `test_buckets.py`, since AWS libraries may start only where there is just loopback."""

import json
import os
import shutil
import time
import traceback
import unicodedata
from collections import Counter
from pathlib import Path

import av
import cv2
import duckdb
import numpy as np
import pyarrow.parquet as pq
import pytest
import s3fs

import vidalign
from tests.footage import rows, run, swaying, write_video
from tests.sources.servers import KEY_ID, SECRET, Answer, another_proxy, contents, refusal, s3_server, upload
from vidalign import Placement, Settings
from vidalign.media.indexing import read_index
from vidalign.media.sound import Sound
from vidalign.sources.finding import find_videos, named_paths
from vidalign.sources.remote import blocks, s3
from vidalign.sources.source import source_at
from vidalign.store.export_records import without_exports

ONE = Placement(workers=1)
OF_THE_RUN = ["modified_ns", "cpu_seconds"]


@pytest.fixture(scope="module")
def server(tmp_path_factory, library):
    with s3_server(tmp_path_factory.mktemp("store")) as (proxy, client):
        upload(client, library / "videos", "videos")
        yield proxy, client


@pytest.fixture(autouse=True)
def proxy(server, work):
    server[0].reset()
    blocks._cache.clear()
    return server[0]


@pytest.fixture
def client(server):
    return server[1]


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(s3, "PATIENCE_SECONDS", 0.3)


@pytest.fixture(scope="module")
def long(server, tmp_path_factory):
    """Two minutes with sound, in a file that is too large to be fetched whole. The last 15 seconds have a face."""
    folder = tmp_path_factory.mktemp("long")
    noise = np.random.default_rng(0)
    pictures = [*(noise.integers(0, 255, (240, 320, 3), np.uint8) for _ in range(210)), *swaying(150)]
    times = np.append(np.arange(210) / 2, 105 + np.arange(150) / 10)
    path = write_video(folder / "long.mp4", pictures, times, click=110, g="4", preset="ultrafast")
    assert path.stat().st_size > 10e6
    upload(server[1], folder, "long")
    return path


def assert_same_rows(out, other):
    for table in "landmarks", "frames", "tracks":
        assert rows(out, table).equals(rows(other, table))
    assert rows(out, "videos").drop_columns(OF_THE_RUN).equals(rows(other, "videos").drop_columns(OF_THE_RUN))


def assert_same_tracks(tracks, other):
    assert tracks.info["status"] == "ok" and tracks.info["rows_digest"] == other.info["rows_digest"]


def test_a_prefix_gives_the_rows_of_the_folder_and_then_costs_only_its_listing(proxy, client):
    upload(client, "videos", "again")
    vidalign.track_videos("s3://bucket/again", "new", placement=ONE)
    assert_same_rows("new", "out")
    proxy.reset()
    assert vidalign.track_videos("s3://bucket/again/", "new").skipped == 3
    assert all("list-type" in request.query for request in proxy.requests)

    client.put_object(Bucket="bucket", Key="again/one.mp4", Body=Path("videos/sub/none.mp4").read_bytes())
    Path("list.csv").write_text("path,label\ns3://bucket/again/one.mp4,a\ns3://bucket/again/gone.mp4,b\n")
    job = run("track", "s3://bucket/again/sub", "--from-list", "list.csv", "-o", "new", "--workers", 1)
    assert job.returncode == 3 and "gone.mp4: failed: no such file" in job.stderr and "2 already done" in job.stderr
    assert vidalign.Result("new").load("one.mp4").info["tracks"] == 0


def test_a_listing_goes_on_past_1000_keys(client, proxy):
    for number in range(1005):
        client.put_object(Bucket="bucket", Key=f"many/{number}.mp4", Body=b"")
    tries = Counter()

    def throttle_the_second_page(request, forward):
        tries[request.query] += 1
        return refusal(503, "SlowDown") if "continuation" in request.query and tries[request.query] < 3 else forward()

    proxy.fault = throttle_the_second_page
    assert len(set(find_videos(named_paths("s3://bucket/many"), without_exports))) == 1005 and max(tries.values()) == 3


def test_odd_keys_are_tracked_and_exported_and_markers_are_passed_over(client, proxy):
    video = Path("videos/one.mp4").read_bytes()
    names = ["a b+c%20#?versionId=1&.mp4", "x*[1].mp4", "é\nnew line\x01.mp4", "12:30@home.mp4", "folder.mp4/in.mp4"]
    for marker in "odd/", "odd/empty/", "odd/folder.mp4/":
        client.put_object(Bucket="bucket", Key=marker, Body=b"")
    for name in *names, ".hidden/a.mp4", "._a.mp4", "STAND-IN.mp4":
        client.put_object(Bucket="bucket", Key=f"odd/{name}", Body=video)
    client.put_object(Bucket="bucket", Key="odd/app.ts", Body=b"let x = 1;")
    entry = client.head_object(Bucket="bucket", Key="odd/STAND-IN.mp4")["ResponseMetadata"]["HTTPHeaders"]
    headers = {"ETag": entry["etag"], "Last-Modified": entry["last-modified"]}

    def with_a_key_that_seaweedfs_would_tidy(request, forward):
        if request.key == "bucket/odd//../up.mp4":
            return Answer(200, headers, video)
        answer = forward()
        if "list-type" not in request.query:
            return answer
        return Answer(answer.status, {}, answer.body.replace(b"STAND-IN", b"/../up"))

    proxy.fault = with_a_key_that_seaweedfs_would_tidy
    assert not vidalign.track_videos("s3://bucket/odd", "new", placement=ONE).problems
    assert vidalign.Result("new").videos == sorted([*names, r"\x2f..\x2fup.mp4"])
    assert set(rows("new", "videos")["frames"].to_pylist()) == {30}
    assert not vidalign.render_videos("new", "overlays", placement=ONE).problems
    assert sorted(contents("overlays")) == sorted([*names, "%2F..%2Fup.mp4"])


def test_an_object_opens_nothing_that_it_names(client, proxy):
    address = f"{os.environ['AWS_ENDPOINT_URL']}/bucket/videos/one.mp4"
    playlists = {
        "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{address}\n#EXT-X-ENDLIST\n",
        "b.mp4": "ffconcat version 1.0\nfile videos/one.mp4\n",
    }
    for name, text in playlists.items():
        client.put_object(Bucket="bucket", Key=f"playlists/{name}", Body=text.encode())
        with pytest.raises(vidalign.InputError, match="playlists are never followed"):
            vidalign.track_file(f"s3://bucket/playlists/{name}")
    assert all(request.key.startswith("bucket/playlists/") for request in proxy.requests)


def test_photos_and_sequences_give_the_rows_of_their_files(client):
    os.makedirs("pictures/take")
    for number, picture in enumerate(swaying(20)):
        cv2.imwrite(f"pictures/take/{number}.png", picture)
    upload(client, "pictures", "pictures")
    os.chdir("pictures")
    for name, source in {"local": ".", "remote": "s3://bucket/pictures"}.items():
        vidalign.align_photos(source, f"../{name}.parquet", placement=ONE)
        vidalign.track_videos(f"{source}/take/", f"../{name}", Settings(sequences=25), ONE)
    os.chdir("..")
    remote, local = (pq.read_table(f"{name}.parquet").drop_columns("modified_ns") for name in ("remote", "local"))
    assert remote.equals(local)
    assert_same_rows("remote", "local")
    assert vidalign.track_videos("s3://bucket/pictures", "remote", Settings(sequences=25)).skipped == 1
    assert not vidalign.render_videos("remote", "overlays", placement=ONE).problems


def test_a_range_fetches_about_its_share(long, proxy):
    with av.open(str(long)) as container:
        share = sum(packet.size for packet in container.demux() if packet.size and packet.pts * packet.time_base >= 90)
    settings = Settings(start=90)
    tracks = vidalign.track_file("s3://bucket/long/long.mp4", settings)
    assert_same_tracks(tracks, vidalign.track_file(long, settings))
    assert np.isfinite(tracks.landmarks.speaking).any()  # The sound was read too.
    assert share < sum(proxy.fetched) < share + 2.5e6 < long.stat().st_size / 2


def test_segments_give_the_same_rows_and_planning_them_fetches_little(long, proxy):
    index = read_index(source_at("s3://bucket/long/long.mp4"))
    assert sum(proxy.fetched) < long.stat().st_size / 10
    assert all(np.array_equal(ours, its) for ours, its in zip(index[1:], read_index(long)[1:], strict=True))
    for out, source in {"local": long, "remote": "s3://bucket/long/long.mp4"}.items():
        assert not vidalign.track_videos(source, out, Settings(segment_seconds=55), ONE).notes
    assert_same_rows("remote", "local")


def test_throttling_and_dropped_connections_change_nothing(long, proxy, capfd):
    tries = Counter()

    def in_every_way(request, forward):
        tries[request] += 1
        if tries[request] > 2:
            return forward()
        faults = [
            lambda: refusal(503, "SlowDown"),
            lambda: None,
            lambda: (answer := forward())._replace(body=answer.body[:100]) if request.start else None,
            lambda: Answer(502, {}, b"<html>Bad gateway"),
            lambda: refusal(429, "TooManyRequests"),
        ]
        return faults[tries.total() % len(faults)]()

    proxy.fault, settings = in_every_way, Settings(start=95)
    assert_same_tracks(vidalign.track_file("s3://bucket/long/long.mp4", settings), vidalign.track_file(long, settings))
    assert len(tries) > 5 and capfd.readouterr().err == ""


@pytest.mark.parametrize("share", [0, 0.5, 0.99])
def test_a_fault_that_lasts_is_a_failure_and_no_damage(long, proxy, impatient, share, capfd):
    def past_that_share(request, forward):
        answer = forward()
        reaches = request.start is not None and request.start + len(answer.body) > share * long.stat().st_size
        return answer._replace(body=answer.body[:10]) if reaches else answer

    proxy.fault = past_that_share
    with pytest.raises(vidalign.InputError, match="connection to the store keeps failing") as raised:
        list(vidalign.iter_frames("s3://bucket/long/long.mp4", Settings(fps=0.1)))
    assert raised.value.code == "unreadable" and capfd.readouterr().err == ""


def test_sound_that_cannot_be_fetched_is_not_taken_for_silence(long, proxy, impatient):
    proxy.fault = lambda request, forward: None if request.start and request.start < 9e6 else forward()
    with pytest.raises(vidalign.InputError, match="keeps failing"):
        Sound(source_at("s3://bucket/long/long.mp4"), 0.0, 16_000, 1, 40.0, lambda: None).between(640_000, 704_000)


def test_an_object_that_is_replaced_in_mid_read_gives_the_rows_of_the_new_one(long, client, proxy):
    client.put_object(Bucket="bucket", Key="replaced/one.mp4", Body=long.read_bytes())

    def replace_it(request, forward):
        if request.start and len(proxy.requests) > 14:
            proxy.fault = lambda request, forward: forward()
            client.put_object(Bucket="bucket", Key="replaced/one.mp4", Body=Path("videos/one.mp4").read_bytes())
        return forward()

    proxy.fault = replace_it
    vidalign.track_videos("s3://bucket/replaced", "new", placement=ONE)
    assert_same_tracks(vidalign.Result("new").load(), vidalign.Result("out").load("one.mp4"))


def test_a_closed_object_fails_alone_and_keeps_its_earlier_rows(proxy):
    proxy.fault = lambda request, forward: refusal(403, "AccessDenied") if "/one" in request.key else forward()
    summary = vidalign.track_videos("s3://bucket/videos", "out", placement=ONE, root="s3://bucket/videos", redo=True)
    assert summary.problems == [("one.mp4", "failed", "the store answers AccessDenied")] and summary.frames == 30
    assert vidalign.Result("out").load("one.mp4").info["status"] == "ok"


@pytest.mark.parametrize(
    ("source", "settings", "words"),
    [
        ("videos", {"AWS_SECRET_ACCESS_KEY": "hunter2"}, "refuses the credentials (SignatureDoesNotMatch)"),
        ("videos/one.mp4", {"AWS_ACCESS_KEY_ID": "hunter2"}, "refuses the credentials (InvalidAccessKeyId)"),
        ("videos", {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}, "found no AWS credentials"),
        ("videos", {"AWS_ENDPOINT_URL": "me:hunter2@127.0.0.1"}, "the AWS settings do not work"),
    ],
)
def test_wrong_settings_stop_the_job_at_once_and_show_no_secret(source, settings, words, proxy):
    job = run("track", f"s3://bucket/{source}", "-o", "new", env=os.environ | settings)
    assert job.returncode == 1 and words in job.stderr and job.stderr.count("\n") == 1
    assert "hunter2" not in job.stderr and len(proxy.requests) <= 2 and not os.path.exists("new")


def test_credentials_that_expire_stop_the_job_and_the_servers_words_go_nowhere(proxy):
    expired = refusal(400, "ExpiredToken", f"{KEY_ID} {SECRET}")
    proxy.fault = lambda request, forward: forward() if request.start is None else expired
    with pytest.raises(vidalign.VidalignError, match="refuses the credentials") as raised:
        vidalign.track_videos("s3://bucket/videos", "new", placement=ONE)
    assert KEY_ID not in "".join(traceback.format_exception(raised.value)) and not len(rows("new", "videos"))


def test_a_profile_gives_the_credentials_and_the_endpoint():
    settings = {"aws_access_key_id": KEY_ID, "aws_secret_access_key": SECRET}
    settings["endpoint_url"] = os.environ["AWS_ENDPOINT_URL"]
    Path("config").write_text("[profile mine]\n" + "".join(f"{name} = {value}\n" for name, value in settings.items()))
    others = {name: value for name, value in os.environ.items() if name.lower() not in (*settings, "aws_endpoint_url")}
    profile = {"AWS_CONFIG_FILE": "config", "AWS_PROFILE": "mine"}
    assert run("compact", "out", "-o", "s3://bucket/by-profile", env=others | profile).returncode == 0


def test_a_missing_bucket_or_prefix_is_named():
    with pytest.raises(vidalign.VidalignError, match="s3://absent: no such bucket"):
        vidalign.track_videos("s3://absent/videos", "new")
    with pytest.raises(vidalign.UsageError, match="s3://bucket/vid: no such object or prefix"):
        vidalign.track_videos("s3://bucket/vid", "new")


def test_an_object_is_never_published_over():
    with pytest.raises(vidalign.UsageError, match="is an object"):
        vidalign.compact_result("out", "s3://bucket/videos/one.mp4/")


def test_settings_that_are_corrected_take_effect_in_the_same_process(monkeypatch):
    monkeypatch.setenv("AWS_SESSION_TOKEN", "hunter2\r\n")
    with pytest.raises(vidalign.VidalignError, match="the AWS settings do not work"):
        named_paths("s3://bucket/videos")
    monkeypatch.delenv("AWS_SESSION_TOKEN")
    assert len(find_videos(named_paths("s3://bucket/videos"), without_exports)) == 3


def test_a_published_result_is_read_and_exported_there(client, proxy):
    vidalign.crop_tracks("out", "local", "arcface", placement=ONE)
    vidalign.track_videos("s3://bucket/videos", "out", root="s3://bucket/videos")  # The videos have moved there.
    shutil.rmtree("videos")
    published = vidalign.compact_result("out", "s3://bucket/published")
    assert published.table("landmarks").equals(vidalign.Result("out").table("landmarks"))
    assert "Every file was read, and is sound" in run("info", "s3://bucket/published", "--verify").stdout
    assert not vidalign.crop_tracks("s3://bucket/published", "remote", "arcface", placement=ONE).problems
    assert contents("remote") == contents("local")
    assert not vidalign.write_report(published, "report.html", placement=ONE).problems
    assert '"picture"' in Path("report.html").read_text()
    vidalign.compact_result("s3://bucket/published", "back")
    assert_same_rows("back", "out")
    for content in *contents("back").values(), Path("report.html").read_bytes():
        assert KEY_ID.encode() not in content and SECRET.encode() not in content
    database = duckdb.connect()
    database.register_filesystem(s3fs.S3FileSystem())  # Its own S3 reader is a download.
    query = "select count(*) from 's3://bucket/published/landmarks/*.parquet'"
    assert database.sql(query).fetchall() == [(len(rows("out")),)]
    with pytest.raises(vidalign.UsageError, match="is not empty"):
        vidalign.compact_result("out", "s3://bucket/published")

    proxy.fault = lambda request, forward: refusal(403, "InvalidAccessKeyId")
    assert not vidalign.export_tracks("out", "rows", "csv", placement=ONE).problems


def test_corrections_are_published_and_can_be_undone_in_a_copy_of_that(client):
    Path("list.csv").write_text("action,video,track,name\ndrop,sub/two.mkv,0,\nname,one.mp4,0,Ann")
    before = rows("out")
    vidalign.correct_result("out", "list.csv")
    published = vidalign.compact_result("out", "s3://bucket/corrected")
    assert published.people("one.mp4")[0].name == "Ann"
    assert "name Ann" in run("correct", "s3://bucket/corrected").stdout
    with pytest.raises(vidalign.UsageError, match="a published result cannot change"):
        vidalign.correct_result(published, undo=1)
    vidalign.compact_result("s3://bucket/corrected", "back")
    vidalign.correct_result("back", undo=1)
    assert rows("back").equals(before)


def test_publishing_that_is_stopped_shows_no_result_and_can_be_repeated(client, proxy):
    def refusing(name):
        return lambda request, forward: refusal(403, "AccessDenied") if name in request.key else forward()

    for name in "/tracks/", "vidalign.json":
        proxy.fault = refusing(name)
        with pytest.raises(vidalign.VidalignError, match=f"cannot write s3://bucket/stopped.*{name}.*AccessDenied"):
            vidalign.compact_result("out", "s3://bucket/stopped")
        proxy.reset()
        with pytest.raises(vidalign.UsageError, match="not a result"):
            vidalign.Result("s3://bucket/stopped")
    tries = Counter()
    proxy.fault = lambda request, forward: tries.update([request]) or (forward() if tries[request] > 1 else None)
    published = vidalign.compact_result("out", "s3://bucket/stopped")
    assert len(published.path.files()) == 5 and not published.damage(verify=True)

    (name,) = (name for name in published.path.files() if name.startswith("frames"))
    client.put_object(Bucket="bucket", Key=f"stopped/{name}", Body=b"cut")
    assert [damage.videos for damage in vidalign.Result("s3://bucket/stopped").damage()] == [published.videos]


def test_publishing_works_with_a_store_that_takes_no_checksum_after_the_body(monkeypatch):
    """As Google's does. The AWS library sends one only over HTTPS."""
    with another_proxy("certificate.pem") as (address, secure):
        secure.fault = lambda asked, forward: refusal(403, "SignatureDoesNotMatch") if asked.has_trailer else forward()
        monkeypatch.setenv("AWS_ENDPOINT_URL", address)
        monkeypatch.setenv("AWS_CA_BUNDLE", os.path.abspath("certificate.pem"))
        assert vidalign.compact_result("out", "s3://bucket/secure").table("landmarks").num_rows == len(rows("out"))


def test_the_machines_role_is_asked_for_again(monkeypatch):
    role = {"AccessKeyId": KEY_ID, "SecretAccessKey": SECRET, "Token": "", "Expiration": "2999-01-01T00:00:00Z"}

    def busy_at_first(request, _):
        if len(service.requests) < 6:
            return Answer(429, {}, b"")
        return Answer(200, {}, (json.dumps(role) if request.key.endswith("/tests") else "tests").encode())

    with another_proxy() as (address, service):
        service.fault = busy_at_first
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", address)
        for name in "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED":
            monkeypatch.delenv(name)
        assert len(find_videos(named_paths("s3://bucket/videos"), without_exports)) == 3


def test_an_upload_that_fails_after_a_long_time_is_tried_again(proxy, impatient):
    tries = Counter()

    def late_and_twice(request, forward):
        tries[request] += 1
        is_failing = request.method == "PUT" and "/landmarks/" in request.key and tries[request] < 3
        return time.sleep(0.5) if is_failing else forward()

    proxy.fault = late_and_twice
    assert not vidalign.compact_result("out", "s3://bucket/slow").damage(verify=True)


def test_an_upload_in_parts_is_tried_again_by_one_who_may_not_abort_it(proxy, client):
    failures = [refusal(503, "SlowDown")]

    def failing_once(request, forward):
        if request.method == "DELETE":
            return refusal(403, "AccessDenied")
        return failures.pop() if "partNumber=1" in request.query and failures else forward()

    proxy.fault = failing_once
    Path("large").write_bytes(bytes(101 << 20))
    s3.S3().upload(Path("large"), "bucket/large")
    assert not failures and client.head_object(Bucket="bucket", Key="large")["ContentLength"] == 101 << 20


def test_a_grant_on_just_the_prefix_is_enough_to_publish_and_to_read(proxy):
    def within_the_grant(request, forward):
        is_granted = request.key.startswith("bucket/granted/") or "prefix=granted%2F" in request.query
        return forward() if is_granted else refusal(403, "AccessDenied")

    proxy.fault = within_the_grant
    vidalign.compact_result("out", "s3://bucket/granted")
    assert vidalign.Result("s3://bucket/granted").videos == vidalign.Result("out").videos


def test_an_error_code_with_dots_is_shown(proxy):
    proxy.fault = lambda asked, forward: forward() if asked.start is None else refusal(400, "KMS.DisabledException")
    with pytest.raises(vidalign.InputError, match=r"the store answers KMS\.DisabledException"):
        vidalign.track_file("s3://bucket/videos/one.mp4")


@pytest.mark.parametrize("code", ["ThrottlingException", "KMS.ThrottlingException", "RequestLimitExceeded"])
def test_throttling_that_comes_as_a_400_changes_nothing(proxy, code):
    tries = Counter()

    def each_once(request, forward):
        tries[request] += 1
        return forward() if tries[request] > 1 else refusal(400, code)

    proxy.fault = each_once
    assert_same_tracks(vidalign.track_file("s3://bucket/videos/one.mp4"), vidalign.Result("out").load("one.mp4"))


def test_accents_match_however_the_key_stores_them(client):
    stored = [unicodedata.normalize("NFC", "é.mp4"), unicodedata.normalize("NFD", "ü.mp4")]
    for name in stored:
        client.put_object(Bucket="bucket", Key=f"accents/{name}", Body=b"video")
    for form in "NFC", "NFD":
        named = named_paths([f"s3://bucket/accents/{unicodedata.normalize(form, name)}" for name in stored])
        assert [path.name for path in named] == stored
