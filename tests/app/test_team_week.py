"""The whole action, against the fake GitHub and Slack."""

import json
import re
from datetime import date, timedelta
from html.parser import HTMLParser
from pathlib import Path

from markdown_it import MarkdownIt

from tests.running import DEMO, command, ranked, read_rows, run_action, scored, shuffled

EVAL = read_rows(DEMO / "eval.jsonl")
GOOD = read_rows(DEMO / "results.jsonl")
REGRESSED = [row | {"retrieved_ids": row["retrieved_ids"][::-1]} for row in GOOD[:8]] + GOOD[8:]
HEALTHY, DRIFTED = (read_rows(DEMO / f"prod-{case}.jsonl") for case in ("healthy", "drifted"))
PLANTED = "@team <!channel> ::error::x ##[error]y <script>z</script> a|b `c` [l](//e) #12 *d*"


def test_eight_weeks(platform):
    def day(week, offset=0):
        return date(2026, 1, 4) + timedelta(weeks=week - 1, days=offset)

    def step(event, when, traffic, results=GOOD, evals=EVAL, **settings):
        log = "".join(json.dumps(row | {"timestamp": str(when)}) + "\n" for row in traffic or [])
        prod = platform.serve("prod.jsonl", log) if traffic else ""
        settings |= {"eval": evals, "prod": prod, "results": results, "as_of": when}
        return run_action(platform, event, state="artifact:state", **settings)

    def sunday(week, traffic, **settings):
        return step(
            "schedule",
            day(week),
            traffic,
            window="7d",
            slack_webhook=platform.slack_webhook,
            **settings,
        )

    def change(event, week, results, traffic=HEALTHY, **settings):
        return step(event, day(week, 2), traffic, results, fail_on="regression", **settings)

    def alerts():
        return [message["text"] for message in platform.slack_messages]

    first = sunday(1, HEALTHY)
    assert (first.code, first.outputs["verdict"], len(first.history)) == (0, "fresh", 1)
    # A lost baseline looks just like this, so Slack hears of it, and then that it is over.
    assert first.named("unknown") == {"regression/ndcg@10"} and len(alerts()) == 1
    assert first.outputs["report-path"] == "evaldrift-report/report.json"

    assert change("pull_request", 1, GOOD).code == 0
    [comment] = platform.comments
    assert "no regression" in comment["body"]

    sunday(2, HEALTHY)
    assert "Recovered" in alerts()[1]
    platform.slack_messages.clear()
    assert change("pull_request", 2, REGRESSED).code == 1
    assert (
        platform.comments == [comment]
        and "Blocked" in comment["body"]
        and "Next" in comment["body"]
    )

    fork = change("pull_request", 3, REGRESSED, None, runner={"fork": True, "pull_request": 8})
    assert (fork.code, len(platform.comments)) == (1, 1)
    assert "read-only token" in fork.summary

    merge = change("push", 4, GOOD)
    assert (merge.code, merge.gate["delta"], alerts()) == (0, 0, [])
    assert [line["event"] for line in merge.history] == ["schedule", "schedule", "push"]

    drifted = sunday(5, DRIFTED)
    assert (drifted.code, len(drifted.history), len(alerts())) == (1, 4, 1)
    assert drifted.history[-1]["verdict"] in ("stale", "rotting")
    assert "Traffic not covered" in str(platform.slack_messages) and "/actions/runs/" in str(
        platform.slack_messages
    )
    innocent = change("pull_request", 5, GOOD, DRIFTED)
    assert (innocent.code, innocent.check("baseline-age")["value"]) == (0, 2)

    platform.expire("state")
    expired = sunday(6, DRIFTED)
    assert (expired.code, len(expired.history), len(alerts())) == (1, 1, 2)
    assert (
        expired.named("unknown") == {"regression/ndcg@10"} and expired.gate["baseline_mean"] is None
    )

    broken = sunday(7, None)
    assert (broken.code, len(broken.history)) == (2, 2)
    assert "Could not judge" in alerts()[2]

    assert (
        command("refresh", eval=EVAL, prod=shuffled(DRIFTED)[:400], to="new.jsonl", count=120) == 0
    )
    added = [row | {"relevant_ids": ["right"]} for row in read_rows("new.jsonl")]
    grown = {"evals": EVAL + added, "results": GOOD + [ranked(row["id"], 1) for row in added]}
    recovered = sunday(8, DRIFTED, **grown)
    assert (recovered.code, len(recovered.history), len(recovered.gate["added"])) == (0, 3, 120)
    assert "Recovered" in alerts()[3]
    assert (sunday(9, DRIFTED, **grown).code, len(alerts())) == (0, 4)


def test_only_a_measured_pass_is_a_recovery(platform):
    settings = {"state": "artifact:s", "slack_webhook": platform.slack_webhook, "model": "none"}
    settings |= {"eval": scored({"billing": [1] * 30})}
    assert run_action(platform, prod=["word " * 30] * 30, **settings).code == 1
    gate = {"results": settings["eval"], "baseline": settings["eval"]}
    assert run_action(platform, **gate, **settings).code == 0
    assert len(platform.slack_messages) == 1
    alike = [f"{row['query']}s" for row in settings["eval"]]
    run_action(platform, prod=alike, **settings)
    assert "Recovered" in platform.slack_messages[1]["text"]


def test_a_slack_failure_is_reported_and_changes_nothing(platform):
    settings = {"results": scored({"billing": [0.9] * 5}), "model": "none", "slack_on": "always"}
    platform.fail("/services", 410, body="channel_is_archived")
    failed = run_action(platform, slack_webhook=platform.slack_webhook, **settings)
    assert (failed.code, failed.outputs["status"]) == (0, "pass")
    assert "channel_is_archived" in failed.summary and "webhook-secret" not in failed.summary
    run_action(platform, slack_webhook=platform.slack_webhook, **settings)
    assert len(platform.slack_messages) == 1


def test_matrix_jobs_keep_their_own_comments(platform):
    for model in ("small", "large", "small"):
        matrix = json.dumps({"model": model})
        run_action(
            platform, "pull_request", results=scored({"a": [1]}), model="none", matrix=matrix
        )
    assert len(platform.comments) == 2


def test_a_huge_report_fits_the_comment_and_slack(platform):
    rows = scored({f"{n} " + "long name " * 40: [0.1] * 5 for n in range(300)})
    rows = [row | {"id": str(n), "query": f"{n} " + "x" * 5000} for n, row in enumerate(rows)]
    found = run_action(
        platform,
        "pull_request",
        eval=rows,
        results=rows,
        model="none",
        slack_webhook=platform.slack_webhook,
    )
    [comment] = platform.comments
    assert (found.code, len(platform.slack_messages)) == (1, 1)
    assert comment["body"].startswith("<!-- evaldrift:") and "under the floor" in comment["body"]
    assert "Left out for length" in comment["body"] and "Blocked" in found.summary


class Live(HTMLParser):
    """The tags of a page, and its text outside code."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.text, self.depth = set(), "", 0
        self.feed(html)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)
        self.depth += tag == "code"

    def handle_endtag(self, tag):
        self.depth -= tag == "code"

    def handle_data(self, data):
        self.text += "" if self.depth else data


def test_planted_text_stays_text_everywhere(platform, capsys):
    Path("w.yml").write_text(
        json.dumps([{"check": "length", "reason": PLANTED, "expires": "2999-01-01"}])
    )
    rows = [
        row | {"intent": PLANTED} for row in scored({PLANTED: [0.1] * 20, "\n::error::x": [1] * 20})
    ]
    prod = [{"query": f"{PLANTED} about a zebra " * 3, "intent": PLANTED}] * 60
    settings = {"eval": rows, "prod": prod, "name": PLANTED, "show_examples": "true"}
    settings |= {"waivers": Path("w.yml").absolute(), "slack_webhook": platform.slack_webhook}
    found = run_action(platform, "pull_request", results=rows, baseline=rows[2:], **settings)
    broken = run_action(
        platform, "pull_request", results=PLANTED, runner={"pull_request": 8}, **settings
    )
    assert "@team" in found.summary and "@team" in broken.summary

    markdown = MarkdownIt().enable("table")
    for text in (
        found.summary,
        broken.summary,
        *(comment["body"] for comment in platform.comments),
    ):
        live = Live(markdown.render(text.replace("[Run and full report]", "")))
        assert not live.tags & {"script", "a", "em"} and not re.search("@team|#12", live.text)
        for table in re.findall(r"(?m)(?:^\|.*\n)+", text):
            assert len({len(re.findall(r"(?<!\\)\|", line)) for line in table.splitlines()}) == 1
    assert "script" not in Live((found.out / "report.html").read_text()).tags
    assert "<!channel>" not in str(platform.slack_messages) and "&lt;!channel&gt;" in str(
        platform.slack_messages
    )
    for line in capsys.readouterr().out.splitlines():
        assert "##[" not in line
        assert not line.lstrip().startswith("::") or re.match(
            r"::(error|warning|notice) title=", line
        )
