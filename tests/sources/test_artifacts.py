import time
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest

from evaldrift.errors import Unavailable
from evaldrift.github.client import Forbidden, GitHubError
from evaldrift.sources import NoArtifact
from tests.fake_platform import NO_ACTIONS_TOKEN, zipped


def read(sources, spec="artifact:logs", setting="prod"):
    return [file.path.read_text() for file in sources.fetch(spec, setting=setting)]


def listed(sources, name="logs"):
    return [artifact for batch in sources.listing(name).batches() for artifact in batch]


def upload(platform, text, **options):
    return platform.upload("logs", {"a.csv": text}, **options)


def test_the_newest_unexpired_artifact_of_the_base_branch_wins(platform, sources, start_run):
    platform.lists_expired = True
    for id, branch, created, expired in [
        (11, "main", "2025-01-02", True),
        (12, "main", "2025-03-01", False),
        (15, "topic", "2025-03-09", False),
        (14, "main", "2025-03-08", True),
        (13, "main", "2025-03-05", False),
    ]:
        upload(platform, str(id), id=id, branch=branch, created=created, expired=expired)
    fetcher = sources(start_run("pull_request"))

    [file] = fetcher.fetch("artifact:logs", setting="baseline")
    assert (file.name, file.path.read_text()) == ("artifact:logs/a.csv", "13")
    assert file.uploaded == datetime(2025, 3, 5, tzinfo=UTC)
    assert [artifact.id for artifact in listed(fetcher)] == [15, 14, 13, 12, 11]

    platform.expire(12)
    platform.expire(13)
    with pytest.raises(NoArtifact, match="expired") as caught:
        read(fetcher, setting="baseline")
    assert caught.value.expired


def test_forks_and_artifacts_of_no_run_are_not_trusted(platform, sources, start_run):
    upload(platform, "fork", branch="main", fork=True)
    upload(platform, "orphan")
    platform.artifacts[-1]["workflow_run"] = None
    with pytest.raises(NoArtifact, match='no artifact "logs"') as caught:
        read(sources(start_run()))
    assert not caught.value.expired


def test_this_run_comes_before_the_base_branch_before_the_default(platform, sources, start_run):
    upload(platform, "main", created="2025-03-01")
    context = start_run("pull_request", base="stable", fork=True)
    assert read(sources(context)) == ["main"]
    upload(platform, "stable", branch="stable", run_id=1, fork=False, created="2025-02-01")
    fetcher = sources(context)
    assert read(fetcher) == ["stable"]
    upload(platform, "own", created="2025-01-01")
    assert read(fetcher) == ["own"]
    assert read(fetcher, setting="baseline") == ["stable"]


def test_the_run_that_triggered_this_one_counts_as_its_own(platform, sources, start_run):
    upload(platform, "upstream", branch="feature", run_id=5)
    upload(platform, "main")
    assert read(sources(replace(start_run(), upstream_run_id="5"))) == ["upstream"]


def test_a_baseline_is_never_this_runs_upload(platform, sources, start_run):
    fetcher = sources(start_run())
    platform.upload("logs", {"old.csv": "old", "new.csv": "new"})
    Path("local.csv").write_text("new")
    assert read(fetcher, "local.csv", "results") == ["new"]
    with pytest.raises(NoArtifact, match="an earlier run"):
        read(fetcher, "artifact:logs/new.csv", "baseline")
    with pytest.raises(Unavailable, match="download-artifact") as caught:
        read(fetcher, "artifact:logs/old.csv", "baseline")
    assert not isinstance(caught.value, NoArtifact)


def test_a_push_or_a_release_is_judged_only_on_its_own_commits_results(
    platform, sources, start_run
):
    start_run()
    upload(platform, "first")
    assert read(sources(start_run("push", tag="v1")), setting="results") == ["first"]
    runs = [("push", {}), ("push", {"tag": "v2"}), ("release", {}), ("push", {"branch": "topic"})]
    for event, options in [*runs, ("workflow_dispatch", {"branch": "topic"})]:
        with pytest.raises(NoArtifact, match="this run or this commit"):
            read(sources(start_run(event, **options)), setting="results")


def test_a_change_is_never_judged_on_the_base_branchs_results(platform, sources, start_run):
    upload(platform, "main")
    assert read(sources(start_run("schedule")), setting="results") == ["main"]
    with pytest.raises(NoArtifact, match="from this run[.]"):
        read(sources(start_run("pull_request")), setting="results")


def test_outside_actions_the_default_branch_is_asked_for(platform, sources, start_run):
    upload(platform, "main")
    context = replace(start_run(), run_id=None, base_branch=None, default_branch=None)
    assert read(sources(context)) == ["main"]
    with pytest.raises(GitHubError, match="GITHUB_REPOSITORY"):
        read(sources(replace(context, repository=None)))


@pytest.mark.parametrize("shuffles", [False, True])
def test_ties_go_to_the_higher_id_in_any_order(platform, sources, start_run, shuffles):
    platform.shuffles = shuffles
    for n in range(250):
        upload(platform, str(n), created="2025-01-01")
    fetcher = sources(start_run())
    assert len(listed(fetcher)) == 250
    assert read(fetcher) == ["249"]


def test_the_token_reaches_neither_storage_nor_a_foreign_next_page(platform, sources, start_run):
    upload(platform, "rows")
    fetcher = sources(start_run())
    assert read(fetcher) == ["rows"]
    link = {"Link": f'<{platform.serve("next")}>; rel="next"'}
    platform.fail("/artifacts", 200, body={"artifacts": []}, headers=link)
    with pytest.raises(GitHubError, match="another host"):
        read(fetcher)
    assert {r.server for r in platform.requests if "Authorization" in r.headers} == {"api"}


def test_a_file_glob_or_folder_selects_members(platform, sources, start_run):
    files = {"a.csv": "a", "day/b.csv": "b", "day/c.zip": zipped({"c": "c"}), "README.md": "x"}
    platform.upload("logs", files)
    fetcher = sources(start_run())
    assert read(fetcher) == ["a", "b", "c"]
    assert read(fetcher, "artifact:logs/a.csv") == ["a"]
    assert read(fetcher, "artifact:logs/day") == ["b", "c"]
    assert read(fetcher, "artifact:logs/**/*.csv") == ["a", "b"]
    with pytest.raises(Unavailable, match='matches "b.csv"') as caught:
        read(fetcher, "artifact:logs/b.csv")
    assert not isinstance(caught.value, NoArtifact)


def test_an_unarchived_artifact_keeps_its_extension(platform, sources, start_run):
    platform.upload("logs.tsv", {"logs.tsv": "rows"}, archive=False)
    [file] = sources(start_run()).fetch("artifact:logs.tsv", setting="prod")
    assert (file.path.suffix, file.path.read_text()) == (".tsv", "rows")


def test_download_gives_the_chosen_members_even_if_empty(platform, sources, start_run):
    id = platform.upload("out", {"state/a.json": "", "summary.md": "x"})
    fetcher = sources(start_run())
    [artifact] = listed(fetcher, "out")
    assert len(fetcher.download(artifact)) == 2
    assert [f.name for f in fetcher.download(artifact, only="*a.json")] == [
        "artifact:out/state/a.json"
    ]
    assert fetcher.download(artifact, only="other") == []
    platform.expire(id)
    with pytest.raises(NoArtifact) as caught:
        fetcher.download(artifact)
    assert caught.value.expired


def test_only_expiry_falls_back_to_an_older_artifact(platform, sources, start_run):
    upload(platform, "older")
    newer = upload(platform, "newer")
    fetcher = sources(start_run())
    platform.fail(f"/artifacts/{newer}/zip", 410)
    assert read(fetcher) == ["older"]
    for status in (404, 500):
        platform.heal()
        platform.fail(f"/blobs/{newer}", status, times=None)
        with pytest.raises(Unavailable) as caught:
            read(fetcher)
        assert not isinstance(caught.value, NoArtifact)


def test_a_download_must_match_its_digest(platform, sources, start_run):
    upload(platform, "rows")
    fetcher = sources(start_run())
    platform.fail("/blobs/", 200, body=zipped({"a.csv": "other"}), times=None)
    with pytest.raises(Unavailable, match="digest"):
        read(fetcher)
    platform.artifacts[0]["digest"] = None
    assert read(sources(start_run())) == ["other"]


def test_refusals_name_the_fix(sources, start_run):
    with pytest.raises(Forbidden, match="Add `actions: read`"):
        read(sources(start_run(), token=NO_ACTIONS_TOKEN))
    with pytest.raises(GitHubError, match="github-token is empty"):
        read(sources(start_run(), token=""))


def test_rate_limits_are_waited_out_within_bounds(platform, sources, start_run, pauses):
    upload(platform, "rows")
    fetcher = sources(start_run())
    spent = {"x-ratelimit-remaining": 0, "x-ratelimit-reset": int(time.time()) + 20}
    platform.fail("/artifacts", 429, headers={"Retry-After": 7})
    platform.fail("/artifacts", 403, headers=spent)
    platform.fail("/artifacts", 403, body={"message": "You have exceeded a secondary rate limit"})
    assert read(fetcher) == ["rows"]
    assert pauses == [7, pytest.approx(15, abs=5), 60]

    platform.fail("/artifacts", 403, headers=spent | {"x-ratelimit-reset": int(time.time()) + 900})
    with pytest.raises(Unavailable, match="rate-limited"):
        read(fetcher)
    assert len(pauses) == 3
