import gzip
import logging
import traceback

import pytest

from evaldrift import http
from evaldrift.errors import InputError, Unavailable
from evaldrift.sources import limits
from tests.fake_platform import FakePlatform, zipped


def fetch_one(sources, url, setting="prod"):
    [file] = sources.fetch(url, setting=setting)
    return file


def test_a_url_is_downloaded_under_a_name_that_hides_it(platform, sources, caplog):
    caplog.set_level(logging.DEBUG)
    file = fetch_one(sources(), platform.serve("customer-x.jsonl", "rows") + "\n")
    assert (file.name, file.path.read_text()) == ("the prod URL", "rows")
    assert "customer-x" not in str(file.path) + caplog.text


@pytest.mark.parametrize(
    ("path", "headers", "name"),
    [
        ("a.2026.JSONL.gz", {}, "download.jsonl.gz"),
        ("export.php", {"Content-Type": "text/csv; charset=utf-8"}, "download.csv"),
        ("a.json", {"Content-Disposition": 'attachment; filename="../q.tsv"'}, "download.tsv"),
        ("a.jsonl", {"Content-Type": "application/json"}, "download.jsonl"),
        ("export", {"Content-Type": "text/plain"}, "download"),
    ],
)
def test_the_extension_is_kept(platform, sources, path, headers, name):
    assert fetch_one(sources(), platform.serve(path, "x", headers=headers)).path.name == name


def test_a_zip_is_unpacked_and_content_encoding_undone(platform, sources):
    body = gzip.compress(zipped({"a.csv": "rows"}))
    file = fetch_one(sources(), platform.serve("x", body, headers={"Content-Encoding": "gzip"}))
    assert (file.name, file.path.read_text()) == ("the prod URL/a.csv", "rows")


@pytest.mark.parametrize(
    ("given", "sent"),
    [
        ("Bearer a:b\n", {"Authorization": "Bearer a:b"}),
        ("Authorization: Basic abc==", {"Authorization": "Basic abc=="}),
        ("X-Api-Key:k", {"X-Api-Key": "k"}),
    ],
)
def test_the_auth_header_may_be_named_or_bare(platform, sources, given, sent):
    url = platform.serve("a", "rows", requires=sent)
    assert fetch_one(sources(auth_header=given), url).path.read_text() == "rows"


@pytest.mark.parametrize("given", ["X-Api-Key: ", "Bearer secret\nX: y", "Bearer “secret”"])
def test_a_malformed_auth_header_is_not_echoed(platform, sources, given):
    with pytest.raises(InputError, match="auth-header must be") as caught:
        fetch_one(sources(auth_header=given), platform.serve("a", "rows"))
    assert "Bearer secret" not in str(caught.value)


def test_the_auth_header_stays_with_the_first_origin(platform, sources):
    with FakePlatform() as other:
        elsewhere = other.serve("a", "rows")
        platform.serve("second", status=302, headers={"Location": elsewhere})
        first = platform.serve("first", status=307, headers={"Location": "/second"})
        fetcher = sources(auth_header="X-Api-Key: k")
        fetch_one(fetcher, first)
        fetch_one(fetcher, elsewhere, "eval")
    assert [request.headers["X-Api-Key"] for request in platform.requests] == ["k", "k"]
    assert [request.headers["X-Api-Key"] for request in other.requests] == [None, None]
    assert not any("Authorization" in r.headers for r in platform.requests + other.requests)


def test_plain_http_is_refused_off_loopback_before_any_connection(platform, sources, monkeypatch):
    opened = http._open

    def open_only_the_fake(request, url, headers):
        assert url.startswith(platform.url("files"))
        return opened(request, url, headers)

    monkeypatch.setattr(http, "_open", open_only_the_fake)
    for url in (
        "http://logs.invalid/a",
        "http://127.0.0.1.invalid/a",
        "http://localhost@x.invalid",
    ):
        with pytest.raises(InputError, match="loopback only"):
            fetch_one(sources(), url)
        with pytest.raises(Unavailable, match="not https"):
            fetch_one(sources(), platform.serve("a", status=302, headers={"Location": url}))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        ({"status": 404}, "404 Not Found"),
        ({"status": 403, "content": "url-secret expired"}, "may have expired"),
        ({"status": 500}, "500"),
        ({"status": 206, "content": "rows"}, "Only a part"),
        ({"status": 429, "headers": {"Retry-After": 3600}}, "rate-limited for another 3600 s"),
        ({"status": 302, "headers": {"Location": "/private-path"}}, "redirects more than"),
        ({"status": 302, "headers": {"Location": "http://[url-secret"}}, "redirects to"),
        ({"content": "rows", "headers": {"Content-Length": 99}}, "cut off"),
        ({"content": gzip.compress(b"a")[:-4], "headers": {"Content-Encoding": "gzip"}}, "cut off"),
        ({"content": "\n<!DOCTYPE html><p>Sign in"}, "web page"),
        ({"content": ""}, "is empty"),
    ],
)
def test_failures_give_the_cause_and_never_the_url(platform, sources, reply, cause):
    url = platform.serve("private-path", **reply)
    with pytest.raises(Unavailable, match=cause) as caught:
        fetch_one(sources(), url)
    printed = "".join(traceback.format_exception(caught.value))
    assert not any(part in printed for part in ("private-path", "url-secret", "127.0.0.1"))


@pytest.mark.parametrize(
    "spec",
    [
        "s3://bucket/private",
        '"https://logs.invalid/private"',
        "logs.invalid/a?private=1",
        "https:/logs.invalid/private",
        "https:///private",
        "https://127.0.0.1:port/private",
    ],
)
def test_a_mistyped_url_is_not_echoed(sources, spec):
    with pytest.raises(InputError, match="https://") as caught:
        sources().fetch(spec, setting="prod")
    assert "private" not in str(caught.value)


def test_a_closed_port_is_unreachable_after_retries(sources, pauses):
    with FakePlatform() as platform:
        url = platform.serve("a", "rows")
    with pytest.raises(Unavailable, match="The prod URL could not be reached"):
        fetch_one(sources(), url)
    assert pauses == list(http.RETRY_PAUSES)


def test_a_retry_starts_the_file_afresh(platform, sources):
    platform.fail("/a", 503)
    platform.fail("/a", 200, body="a longer first half", headers={"Content-Length": 99})
    assert fetch_one(sources(), platform.serve("a", "rows")).path.read_text() == "rows"


@pytest.mark.parametrize(
    "reply",
    [
        {"content": b"x", "headers": {"Content-Length": 2**40}},
        {"content": gzip.compress(bytes(2**24)), "headers": {"Content-Encoding": "gzip"}},
    ],
    ids=["declared", "encoding bomb"],
)
def test_oversized_downloads_are_refused_once(platform, sources, monkeypatch, tmp_path, reply):
    monkeypatch.setattr(limits, "MAX_DOWNLOAD_BYTES", 2**20)
    with pytest.raises(InputError, match="is larger than"):
        fetch_one(sources(), platform.serve("a", **reply))
    assert len(platform.requests) == 1
    assert all(path.stat().st_size <= 2**20 for path in tmp_path.rglob("download*"))


def test_an_encoding_bomb_is_refused_long_before_the_size_limit(platform, sources, monkeypatch):
    monkeypatch.setattr(limits, "EXPANSION_CHECKED_FROM_BYTES", 2**20)
    bomb = gzip.compress(bytes(2**22)) * 1000
    with pytest.raises(InputError, match="expands to over"):
        fetch_one(sources(), platform.serve("a", bomb, headers={"Content-Encoding": "gzip"}))


def test_an_endless_download_is_given_up(platform, sources, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOWNLOAD_SECONDS", -1)
    with pytest.raises(Unavailable, match="Gave up"):
        fetch_one(sources(), platform.serve("a", "rows"))


def test_a_proxy_is_not_used_for_loopback(platform, sources, monkeypatch):
    with FakePlatform() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url("files"))
        assert fetch_one(sources(), platform.serve("a", "rows")).path.read_text() == "rows"
    assert proxy.requests == []


def test_a_certificate_file_that_is_not_there_is_named(platform, sources, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "on-the-host.pem"))
    with pytest.raises(Unavailable, match="SSL_CERT_FILE"):
        fetch_one(sources(), platform.serve("a", "rows").replace("http:", "https:"))
