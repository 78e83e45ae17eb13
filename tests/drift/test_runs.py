import random
import re
from pathlib import Path

import numpy as np
import pytest

from evaldrift.models import defaults
from tests.running import DEMO, command, read_rows, run, shuffled

EVAL, HEALTHY, DRIFTED = (DEMO / f"{n}.jsonl" for n in ("eval", "prod-healthy", "prod-drifted"))
GRID = [
    f"how do I {verb} my {noun}"
    for verb in ("find", "change", "renew", "cancel", "share", "pause")
    for noun in ("pass", "card", "plan", "helmet", "lock")
    + ("receipt", "voucher", "account", "booking", "trailer")
]


def texts(path):
    return [row.get("query") or row["text"] for row in read_rows(path)]


def orders(topics, seed):
    rng = random.Random(seed)
    return [f"how do i {rng.choice(topics)} my order {rng.randrange(10**5)}" for _ in range(300)]


def test_the_demo_goes_from_green_to_stale_to_a_lower_and_honest_score(capsys):
    assert command("demo") == 0
    sundays = [" ".join(text.split()) for text in capsys.readouterr().out.split("=== ")[1:]]
    sundays = [text for text in sundays if "would exit" in text]
    assert ["exit 0" in text for text in sundays] == [True, True, True, False, True]
    _, quiet, new_topic, drifted, refreshed = sundays
    assert "as before. Nothing untested is new since 1 November" in quiet
    assert "13% of traffic is new since 13 November" in new_topic and "`child seat`" in new_topic
    assert "nDCG@10 is 0.89" in drifted and re.search(r"rate those answers [23]\d% good", drifted)
    assert "Fresh: trust" in refreshed and re.search(r"nDCG@10 is 0.(7|8[0-4])", refreshed)


def test_every_signal_is_in_the_verdict_table():
    found = run(eval=EVAL, prod=HEALTHY)
    assert (found.code, found.drift["verdict"], found.report["status"]) == (0, "fresh", "pass")
    for name in ("overlap", "words", "centroid", "length", "intent"):
        check = found.check(name)
        assert (
            f"| {check['title']} | {check['value_text']} | {check['limit_text']} |" in found.summary
        )


def test_drift_names_what_is_missing_and_points_to_its_rows():
    found = run(eval=EVAL, prod=DRIFTED, results=DEMO / "results.jsonl")
    assert (found.code, found.check("overlap")["status"]) == (1, "fail")
    [watch] = [topic for topic in found.drift["topics"] if "watch" in topic["name"]]
    assert all("watch" in texts(DRIFTED)[row] for row in watch["prod_rows"])
    assert found.gate["weighted_mean"] < found.gate["mean"]
    assert "evaldrift refresh" in found.summary


def test_row_order_changes_no_figure():
    def figures(found):
        for topic in found.drift["topics"] + found.drift["ledger"]:
            topic["prod_rows"] = len(topic["prod_rows"])
        return found.drift

    evals, prod = texts(EVAL), texts(DRIFTED)
    assert figures(run(eval=evals, prod=prod)) == figures(
        run(eval=shuffled(evals), prod=shuffled(prod))
    )


@pytest.mark.parametrize("verdict_from", ["traffic", "words"])
def test_new_order_topics_fail_and_new_order_numbers_do_not(verdict_from):
    old = ["refund", "login", "billing"]
    settings = {"eval": orders(old, 1), "verdict_from": verdict_from}
    assert run(prod=orders(old, 2), **settings).code == 0
    found = run(prod=orders([*old, "export", "sync", "timezone"], 3), **settings)
    assert (found.code, found.check("overlap")["status"]) == (1, "fail")
    assert found.drift["jaccard"] == pytest.approx(4 / 7)


@pytest.mark.parametrize(
    "evals, prod, verdict",
    [
        (GRID, GRID, "unknown"),
        (GRID, shuffled(GRID * 5), "unknown"),
        (["where is my bike"] * 40, ["where is my bike"] * 400, "fresh"),
    ],
)
def test_the_same_queries_on_both_sides_are_a_replay_and_not_drift(evals, prod, verdict):
    found = run(eval=evals, prod=prod, results=[{"query": text, "score": 1} for text in evals])
    assert (found.code, found.drift["verdict"]) == (0, verdict)
    assert len(found.gate["clusters"]) <= len(set(evals))


def test_too_few_queries_are_unknown_and_never_fresh():
    settings = {"eval": texts(EVAL)[::40], "prod": texts(HEALTHY)[:6]}
    found = run(**settings)
    assert (found.code, found.drift["verdict"], found.report["status"]) == (0, "unknown", "warn")
    assert "more" in found.check("overlap")["next_step"]
    assert run(on_unknown="fail", **settings).code == 2


def test_without_a_model_only_words_and_length_are_checked():
    found = run(eval=["short one"] * 50, prod=["word " * 30] * 50, model="none")
    assert (found.code, found.named("fail")) == (1, {"length"})
    assert [found.drift[key] for key in ("length_distance", "overlap", "verdict")] == [
        28,
        None,
        "unknown",
    ]


def test_a_distance_that_could_be_noise_only_warns():
    found = run(eval=["short one"] * 3, prod=["short one", "short one", "word " * 99], model="none")
    assert (found.code, found.check("length")["status"]) == (0, "warn")


def test_own_labels_are_the_intents_and_production_s_own_stay_private():
    def labelled(**counts):
        return [{"query": "a question", "intent": x} for x, n in counts.items() for _ in range(n)]

    found = run(eval=labelled(pay=50, ride=50), prod=labelled(Pay=50, zebra=50), model="none")
    assert (found.drift["intent_distance"], found.named("fail")) == (0.5, {"intent"})
    assert "zebra" not in found.published()


def test_described_intents_replace_the_usual_five():
    Path("intents.yml").write_text(
        "money: charges, refunds and prices\nparts: a broken bike part\n"
    )
    evals = texts(EVAL)
    for intents in ("intents.yml", Path("intents.yml").read_text()):
        found = run(eval=evals[40:80], prod=evals[160:], intents=intents)
        assert found.drift["intent_distance"] > 0.9


def test_ready_made_embeddings_need_no_model(encoder):
    np.save("eval.npy", encoder.encode(texts(EVAL)))
    np.save("prod.npy", encoder.encode(texts(DRIFTED)))
    both = run(
        eval=EVAL,
        prod=DRIFTED,
        eval_embeddings="eval.npy",
        prod_embeddings="prod.npy",
        model="none",
    )
    alone = run(eval="eval.npy", prod="prod.npy", model="none")
    one_side = run(eval=EVAL, prod=DRIFTED, prod_embeddings="prod.npy")
    assert both.code == alone.code == one_side.code == 1
    assert both.drift["uncovered"] == alone.drift["uncovered"]
    assert alone.drift["jaccard"] is None
    assert "600 rows" in run(eval=EVAL, prod=DRIFTED, eval_embeddings="prod.npy").report["error"]


def test_window_selects_by_time_and_old_traffic_cannot_pass():
    prod = [{"query": "where is my bike", "timestamp": f"2025-03-{day:02}"} for day in range(1, 21)]
    settings = {"eval": ["where is my bike"], "prod": prod * 10}
    week = run(window="7d", as_of="2025-03-20", **settings)
    assert (week.drift["prod_n"], week.report["status"]) == (70, "pass")
    old = run(**settings)
    assert (old.check("traffic-age")["status"], old.report["status"]) == ("unknown", "warn")
    assert run(window="7d", **settings).code == 2


def test_a_sample_states_its_size():
    found = run(eval=EVAL, prod=HEALTHY, sample_size=100, model="none")
    assert (found.drift["prod_n"], found.drift["prod_total"]) == (100, 600)
    assert "sample of 100 of the 600" in found.summary


def test_production_text_is_published_only_on_request(capsys):
    secret = (
        "Quillfeather here, mail quill@example.com, account 4417123456789113, export to CSV fails"
    )
    prod = texts(DRIFTED) + [secret] * 60
    found = run(eval=EVAL, prod=prod)
    seen = (found.published() + capsys.readouterr().out).lower()
    assert not [word for word in ("quill", "4417123", "calories to a") if word in seen]
    shown = run(eval=EVAL, prod=prod, show_examples="true").summary
    assert "Quillfeather" in shown and "quill@example.com" not in shown


def test_a_cached_run_loads_no_model_and_gives_the_same_report(monkeypatch):
    first = run(eval=EVAL, prod=HEALTHY, cache="fresh-cache")
    monkeypatch.setattr(defaults, "_loaded", None)
    assert run(eval=EVAL, prod=HEALTHY, cache="fresh-cache").report == first.report
    assert (
        "inside `out`" in run(eval=EVAL, prod=HEALTHY, cache="evaldrift-report/c").report["error"]
    )


class TestPublicData:
    @pytest.fixture
    def banking(self, data):
        return shuffled(read_rows(data / "banking77/queries.jsonl"))

    def test_random_banking_queries_are_fresh(self, banking):
        queries = [row["text"] for row in banking]
        found = run(eval=queries[:500], prod=queries[500:2500])
        assert (found.code, found.drift["verdict"]) == (0, "fresh")

    def test_half_the_traffic_from_new_intents_fails_on_overlap(self, banking):
        new = set(shuffled(sorted({row["label"] for row in banking}))[:23])
        known, unknown = (
            [r["text"] for r in banking if (r["label"] in new) == x] for x in (False, True)
        )
        found = run(eval=known[:500], prod=known[500:1500] + unknown[:1000])
        assert (found.code, found.check("overlap")["status"]) == (1, "fail")

    def test_long_prompts_among_short_ones_fail(self, banking, data):
        queries, long = [row["text"] for row in banking], texts(data / "arena-hard/queries.jsonl")
        found = run(eval=queries[:500], prod=queries[500:825] + shuffled(long)[:175])
        assert found.code == 1
        assert {"overlap", "length"} <= found.named("fail")

    def test_a_real_gap_is_not_fresh_and_lies_in_the_interval(self, data):
        evals, prod = (texts(data / f"hint3-sofmattress/{side}.jsonl") for side in ("eval", "prod"))
        drift = run(eval=evals, prod=prod).drift
        assert drift["verdict"] in ("aging", "stale", "rotting")
        assert drift["uncovered"]["low"] < 144 / 397 < drift["uncovered"]["high"]
