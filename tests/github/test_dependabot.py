from evaldrift.github.client import GitHub
from evaldrift.github.context import Context
from evaldrift.publishers.comment import post_comment


def test_dependabot_is_told_the_permission_that_lets_it_comment(platform, tmp_path):
    env = platform.runner_env(tmp_path, "pull_request") | {"GITHUB_ACTOR": "dependabot[bot]"}
    token = platform.token_with({"pull-requests": "read"})
    notice = post_comment(GitHub(Context.from_env(env), token), 7, identity="step", body="Report")
    assert "Add `pull-requests: write`" in notice and "read-only" not in notice
