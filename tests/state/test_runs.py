import json
from pathlib import Path

import pytest

from evaldrift import files
from tests.running import DEMO, ranked, read_rows, run, run_action, scored

GOOD = scored({"billing": [0.9] * 6, "login": [0.8] * 6})
WORSE = scored({"billing": [0.8] * 6, "login": [0.8] * 6})


def local(results=GOOD, **settings):
    return run(**{"results": results, "state": "state", "model": "none", **settings})


def job(platform, event="push", results=GOOD, **settings):
    return run_action(
        platform, event, **{"results": results, "state": "artifact:s", "model": "none", **settings}
    )


def level(score):
    return scored({"billing": [score] * 6})


@pytest.mark.parametrize("state", ["state", "evaldrift-report"])
def test_a_folder_carries_baseline_and_history(state):
    assert local(state=state).gate["baseline_mean"] is None
    assert [local(WORSE, state=state).code for _ in range(2)] == [1, 1]
    last = local(state=state)
    assert (last.code, [line["exit_code"] for line in last.history]) == (0, [0, 1, 1, 0])
    assert list(last.history[0])[:5] == ["date", "jaccard", "eval_n", "prod_n", "verdict"]
    assert "Trend" in last.summary


def test_another_run_s_out_is_only_read():
    run(results=GOOD, model="none", out="first")
    assert local(WORSE, state="first").code == 1
    assert len(read_rows("first/history.jsonl")) == 1


def test_a_run_without_state_keeps_what_is_in_out():
    local(state="evaldrift-report")
    assert run(results=WORSE, model="none").code == 0
    found = local(WORSE, state="evaldrift-report")
    assert (found.code, len(found.history)) == (1, 3)


def test_failing_only_the_floor_still_renews_the_baseline():
    assert local(level(0.5)).code == 1
    assert local(level(0.6)).gate["baseline_mean"] == 0.5


@pytest.mark.parametrize("excuse", [{"fail_on": "none"}, {"waivers": "w.yml"}])
def test_an_excused_regression_does_not_become_the_baseline(excuse):
    Path("w.yml").write_text("- {check: regression, reason: known, expires: 2999-01-01}")
    local()
    assert local(WORSE, **excuse).code == 0
    assert local(WORSE).code == 1


def test_keep_baseline_never_renews_it():
    local(level(0.8))
    local(level(0.9), keep_baseline="true")
    assert local(level(0.8)).code == 0


def test_only_a_manual_run_can_accept_a_regression(platform):
    job(platform)
    for event in ("push", "pull_request"):
        assert job(platform, event, WORSE, accept_regression="cheaper model").code == 1
    accepted = job(platform, "workflow_dispatch", WORSE, accept_regression="cheaper model")
    assert (accepted.code, accepted.history[-1]["accepted_regression"]) == (0, "cheaper model")
    after = job(platform, results=WORSE)
    assert after.code == 0 and "cheaper model" in after.check("baseline-age")["detail"]


def test_a_rewritten_eval_set_needs_accepting():
    local()
    rewritten = scored({"export": [0.9] * 6})
    assert local(rewritten).code == 2
    assert local(rewritten, accept_regression="rebuilt").code == local(rewritten).code == 0


def test_a_drift_only_run_keeps_the_baseline_and_its_date():
    same = {"eval": GOOD, "verdict_from": "words"}
    local(as_of="2026-01-01", **same)
    stale = run(prod=["zebra crossing"], state="state", model="none", as_of="2026-01-08", **same)
    assert stale.drift["verdict"] == "rotting"
    old = local(as_of="2026-01-09", **same)
    age = old.check("baseline-age")
    assert (old.code, age["value"], age["status"]) == (0, 8, "warn")
    assert "new baseline" in old.summary and "renew" not in old.summary
    renewed = local(as_of="2026-01-09", **same).check("baseline-age")
    assert (renewed["value_text"], renewed["status"]) == ("0 days; eval set Rotting", "warn")


def test_each_eval_set_and_metric_has_its_own_baseline():
    local(name="one")
    assert local(WORSE, name="two").gate["baseline_mean"] is None
    toned = [row | {"tone": 0.75} for row in GOOD]
    other = local(toned, name="one", metric="tone")
    assert (other.gate["baseline_mean"], other.report["status"]) == (None, "warn")
    assert local(WORSE, name="one").code == 1


def test_edits_leave_the_clusters_and_their_names_alone():
    evals, results = read_rows(DEMO / "eval.jsonl"), DEMO / "results.jsonl"
    before = run(eval=evals, results=results, state="state", clusters=8)
    for row in evals[::40]:
        row["query"] += " if you please"
    after = run(eval=evals[:-7], results=results, state="state", clusters=8)
    moved = [
        id_ for id_, row in after.scores.items() if row["cluster"] != before.scores[id_]["cluster"]
    ]
    assert set(moved) <= {row["id"] for row in evals[::40]}
    assert (after.code, len(after.gate["edited"]), len(after.gate["removed"])) == (0, 5, 7)


def test_deleting_queries_cannot_take_a_cluster_out_of_the_gate():
    many = {"login": [1.0] * 30}
    local(scored({"billing": [0.5] * 6, **many}))
    fewer = scored({"billing": [0.5] * 2, **many})
    assert local(fewer).named("fail") == {"floor/score/billing", "regression/score/billing"}
    local(fewer, accept_regression="retired")
    assert local(fewer).named("fail") == {"floor/score/billing"}
    emptied = local(scored(many))
    assert emptied.named("fail") == {"regression/score/billing"}
    assert "2 removed" in emptied.summary


@pytest.mark.parametrize(
    "damage, cause",
    [
        (lambda text: text[:40], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: text.replace('"score":0.9,', '"score":"high",'), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"version": 99}), "Upgrade evaldrift"),
    ],
)
def test_an_unreadable_state_is_left_alone_and_is_no_first_run(damage, cause):
    local(state="evaldrift-report")
    path = Path("evaldrift-report/state.json")
    path.write_text(damaged := damage(path.read_text()))
    found = local(state="evaldrift-report")
    assert (found.code, path.read_text(), len(found.history)) == (2, damaged, 1)
    assert cause in found.summary


def test_a_run_killed_while_writing_loses_nothing(monkeypatch):
    local()

    def kill(_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(files.os, "fsync", kill)
        local()
    found = local(WORSE)
    assert (found.code, len(found.history)) == (1, 2)


def test_a_failed_download_uploads_no_state_so_history_survives(platform):
    job(platform)
    platform.fail("/zip", 403, times=None)
    failed = job(platform)
    assert (failed.code, failed.history) == (2, None)
    platform.heal()
    found = job(platform, results=WORSE)
    assert (found.code, len(found.history)) == (1, 2)


def test_changes_and_forks_never_supply_the_baseline(platform):
    job(platform, results=level(0.8))
    job(platform, "pull_request", level(1.0))
    job(platform, "pull_request", level(1.0), runner={"fork": True, "branch": "main"})
    job(platform, "pull_request", level(1.0), runner={"branch": "main", "base": "stable"})
    job(platform, "push", level(1.0), runner={"branch": "feature"})
    found = job(platform, results=level(0.8))
    assert (found.code, found.gate["baseline_mean"], len(found.history)) == (0, 0.8, 2)


def test_small_drops_add_up_against_the_last_passing_release(platform):
    assert job(platform, "release", level(0.9), state="artifact:r").code == 0
    assert [job(platform, results=level(x)).code for x in (0.893, 0.886)] == [0, 0]
    assert (
        job(platform, "release", level(0.886), state="artifact:r", runner={"tag": "v2"}).code == 1
    )
    assert job(platform, "release", level(0.95), state="artifact:r", min_score=0.99).code == 1
    assert job(platform, "release", level(0.9), state="artifact:r").gate["baseline_mean"] == 0.9


def test_the_baseline_artifact_is_the_newest_unexpired_one_of_the_base_branch(platform):
    def upload(id_, branch, day, expired):
        rows = "".join(json.dumps(row) + "\n" for row in level(id_ / 100))
        platform.upload(
            "b", {"r.jsonl": rows}, id=id_, branch=branch, created=day, expired=expired, run_id=id_
        )

    settings = {"results": GOOD, "baseline": "artifact:b", "model": "none"}
    upload(11, "main", "2025-01-02", True)
    upload(14, "main", "2025-03-08", True)
    none = run_action(platform, "pull_request", **settings)
    assert (none.code, none.report["status"]) == (0, "warn")
    assert "no baseline" in none.summary and "No cluster fell" not in none.summary
    upload(12, "main", "2025-03-01", False)
    upload(15, "topic", "2025-03-09", False)
    upload(13, "main", "2025-03-05", False)
    assert run_action(platform, "pull_request", **settings).gate["baseline_mean"] == 0.13


def test_the_printed_waiver_excuses_its_red_until_it_expires():
    results = scored({'bill"ing: #1': [0.5] * 6, "login": [1.0] * 20})
    red = run(results=results, model="none", as_of="2026-01-01")
    Path(".evaldrift").mkdir()
    Path(".evaldrift/waivers.yml").write_text(red.summary.split("```yaml\n")[1].split("```")[0])
    waived = run(results=results, model="none", as_of="2026-01-15")
    assert (red.code, waived.code, waived.report["status"]) == (1, 0, "warn")
    assert "Waived until 2026-01-15" in waived.summary
    assert "No check blocks this run" in waived.summary
    lapsed = run(results=results, model="none", as_of="2026-01-16")
    assert lapsed.code == 1 and "waiver expired" in lapsed.summary


@pytest.mark.parametrize(
    "waiver, code",
    [
        ("- {cluster: Billing, reason: r, expires: 2999-01-01}", 0),
        ("- {cluster: login, reason: r, expires: 2999-01-01}", 1),
        ("- {check: regression, cluster: billing, reason: r, expires: 2999-01-01}", 1),
        ("- {cluster: billing, expires: 2999-01-01}", 2),
        ("- {cluster: billing, reason: r}", 2),
        ("- {cluster: billing, reason: r, expires: 13/02/2099}", 0),
        ("- {cluster: billing, reason: r, expires: 13 Feb 2021}", 1),
        ("- {cluster: billing, reason: r, expires: 01/02/2099}", 2),
        ("", 1),
    ],
)
def test_a_waiver_needs_a_reason_and_an_expiry_and_excuses_only_what_it_names(waiver, code):
    Path("w.yml").write_text(waiver)
    results = scored({"billing": [0.5] * 6, "login": [1.0] * 20})
    assert run(results=results, model="none", waivers="w.yml").code == code


def test_a_result_missing_from_the_baseline_is_no_gain_later():
    evals = [{"id": str(n), "query": f"about {n}", "relevant_ids": ["right"]} for n in range(6)]
    settings = {"eval": evals, "min_score": 0}
    local([ranked(str(n), 1) for n in range(4)], **settings)
    assert local([ranked(str(n), 1 if n else 3) for n in range(6)], **settings).code == 1
