import json
from pathlib import Path

import pytest

from evaldrift.app import cli, pipeline
from tests.running import command, run, run_action, scored

GOOD = scored({"billing": [0.9] * 6})
QUERIES = ["where is my bike"] * 5


@pytest.mark.parametrize(
    "prod, cause",
    [
        ("", "set but empty"),
        ("absent.jsonl", "absent.jsonl"),
        ("artifact:absent", "absent"),
        ([], "prod.jsonl"),
    ],
)
def test_an_empty_or_missing_input_exits_2_with_the_cause(platform, prod, cause):
    found = run_action(platform, eval=QUERIES, prod=prod, model="none")
    assert (found.code, found.outputs["status"], found.outputs["verdict"]) == (2, "fail", "unknown")
    assert "Could not judge" in found.summary and cause in found.summary


def test_an_unreachable_url_exits_2_and_stays_secret(platform, capsys):
    url = platform.serve("private/prod.jsonl", status=403)
    found = run_action(platform, eval=QUERIES, prod=url, auth_header="Bearer hush", model="none")
    seen = found.summary + found.published() + capsys.readouterr().out
    assert found.code == 2 and "403" in found.summary
    assert not [
        secret for secret in ("url-secret", "private/", "hush", platform.token) if secret in seen
    ]


def test_a_fork_without_secrets_is_still_gated(platform):
    settings = {
        "eval": GOOD,
        "prod": "",
        "baseline": GOOD,
        "fail_on": "regression",
        "model": "none",
    }
    settings |= {"runner": {"fork": True}, "slack_webhook": ""}
    good = run_action(platform, "pull_request", results=GOOD, **settings)
    assert (good.code, good.check("drift")["status"], good.outputs["status"]) == (
        0,
        "unknown",
        "warn",
    )
    assert "read-only token" in good.summary and not platform.comments
    assert (
        run_action(
            platform, "pull_request", results=scored({"billing": [0.8] * 6}), **settings
        ).code
        == 1
    )


@pytest.mark.parametrize(
    "name, value",
    [
        ("threshold", "60"),
        ("threshold", "nan"),
        ("threshold", ""),
        ("min_score", "0,7"),
        ("window", "soon"),
        ("fail_on", "drfit"),
        ("as_of", "01/02/2026"),
        ("strip_pattern", "("),
        ("cluster_field", "typo"),
        ("query_field", "typo"),
        ("min_score", "typo=0.5"),
        ("waivers", "absent.yml"),
    ],
)
def test_a_bad_setting_is_named_in_the_summary(name, value):
    found = run(results=GOOD, model="none", **{name: value})
    assert found.code == 2
    assert name.replace("_", "-") in found.summary


def test_an_empty_input_is_not_ignored_for_lack_of_its_partner():
    assert run(results=GOOD, prod="", model="none").code == 2


def test_nothing_to_check_is_not_a_pass():
    assert run().code == run(eval=QUERIES).code == 2


def test_an_unexpected_exception_exits_2_without_quoting_it(monkeypatch, capsys):
    def explode(*_):
        raise KeyError("a customer's words")

    monkeypatch.setattr(pipeline, "load_inputs", explode)
    found = run(results=GOOD)
    assert found.code == 2 and "KeyError" in found.summary
    assert "customer" not in found.published() + capsys.readouterr().out


def test_an_unwritable_out_exits_2(capsys):
    Path("taken").write_text("a file")
    assert command("run", results=GOOD, model="none", out="taken") == 2
    assert "not saved" in capsys.readouterr().out


def test_a_mistyped_flag_does_not_echo_its_value(capsys):
    with pytest.raises(SystemExit) as stopped:
        cli.main(["run", "--slack-webook", "https://hooks.example/hush"], {})
    assert stopped.value.code == 2 and "hush" not in capsys.readouterr().err


def test_inspect_counts_and_lists_the_queries(capsys):
    Path("log.jsonl").write_text(
        '{"q": "one ##[error]"}\n{"q": "two"}\n{"q": "three"}\n{"q": "cut of'
    )
    assert command("inspect", "log.jsonl", "--json", query_field="q") == 0
    printed = capsys.readouterr().out
    found = json.loads(printed)
    assert (found["count"], found["skipped"], found["queries"]) == (
        3,
        1,
        ["one ##[error]", "two", "three"],
    )
    assert "##[" not in printed
    assert command("inspect", "absent.jsonl") == 2


def test_inspect_keeps_queries_out_of_ci_logs(capsys):
    Path("log.txt").write_text("where is my zebra\n")
    for env, shown in (({}, True), ({"CI": "true"}, False)):
        assert cli.main(["inspect", "log.txt"], env) == 0
        assert ("zebra" in capsys.readouterr().out) == shown
