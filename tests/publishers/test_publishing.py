import pytest

from evaldrift.github.client import GitHub
from evaldrift.publishers.comment import MAX_BODY, post_comment
from evaldrift.publishers.slack import post_to_slack
from tests.fake_platform import APP_TOKEN, PERSONAL_TOKEN, READ_ONLY_TOKEN, TOKEN


@pytest.fixture
def post(start_run):
    def post_as(body, *, token=TOKEN, identity="evals", fork=False):
        github = GitHub(start_run("pull_request", fork=fork), token)
        return post_comment(github, 7, identity=identity, body=body)

    return post_as


def shown(platform):
    return [comment["body"].rpartition("\n")[2] for comment in platform.comments]


@pytest.mark.parametrize("token", [TOKEN, APP_TOKEN, PERSONAL_TOKEN])
def test_our_comment_is_found_on_a_later_page_among_copies(platform, post, token):
    post("first", token=token)
    ours = platform.comments.pop()
    for author in [None, "someone", "other[bot]", *["reviewer"] * 113]:
        platform.add_comment(ours["body"], author=author)
    platform.add_comment(ours["body"], author=ours["user"]["login"])
    for _ in range(13):
        platform.add_comment("> " + ours["body"], author=ours["user"]["login"])

    assert post("second", token=token) is None
    assert shown(platform) == ["first"] * 116 + ["second"] + ["first"] * 13
    assert [r.method for r in platform.requests].count("PATCH") == 1


def test_each_identity_has_its_own_comment(platform, post):
    for identity, body in [("en", "a"), ("de -->", "b"), ("en", "c")]:
        post(body, identity=identity)
    assert shown(platform) == ["c", "b"]


def test_the_longest_body_fits_and_a_longer_one_gives_a_notice(post):
    assert post("é" * MAX_BODY) is None
    assert "422" in post("x" * (MAX_BODY + 1))


def test_a_read_only_token_gives_a_notice_that_fits_the_cause(platform, post):
    assert "forks" in post("x", token=READ_ONLY_TOKEN, fork=True)
    assert "pull-requests: write" in post("x", token=READ_ONLY_TOKEN)
    assert platform.comments == []


def test_a_failed_creation_is_looked_for_before_it_is_repeated(platform, post):
    platform.fail("/comments", 502, method="POST")
    assert post("x") is None
    assert [request.method for request in platform.requests] == ["GET", "POST", "GET", "POST"]


def test_a_comment_deleted_meanwhile_is_created_again(platform, post):
    post("first")
    platform.fail("/comments/", 404, method="PATCH")
    assert post("second") is None
    assert shown(platform)[-1] == "second"


def test_slack_is_retried_after_the_wait_it_asks_for(platform, pauses):
    platform.fail("/services/", 429, headers={"Retry-After": 2})
    assert post_to_slack(platform.slack_webhook + "\n", {"text": "Stale ❌"}) is None
    assert (platform.slack_messages, pauses) == ([{"text": "Stale ❌"}], [2])


@pytest.mark.parametrize(
    ("status", "body", "cause"),
    [
        (410, "channel_is_archived", "channel_is_archived. Create a new webhook"),
        (404, "Cannot POST /services/T0/B0/webhook-secret", "404 Not Found"),
        (429, "", "rate-limited"),
        (500, "", "500"),
        (200, "<!DOCTYPE html>", "web page"),
    ],
)
def test_a_slack_failure_is_a_notice_without_the_url(platform, status, body, cause):
    platform.fail("/services/", status, body=body, times=None)
    notice = post_to_slack(platform.slack_webhook, {"text": "x"})
    assert cause in notice
    assert "webhook-secret" not in notice


def test_a_bad_webhook_or_an_oversized_message_is_a_notice(platform):
    assert "not a valid https://" in post_to_slack("T0/B0/webhook-secret", {"text": "x"})
    too_many = {"text": "x", "blocks": [{"type": "divider"}] * 51}
    assert "invalid_blocks" in post_to_slack(platform.slack_webhook, too_many)
