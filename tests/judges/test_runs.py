from pathlib import Path

import pytest

from tests.fake_anthropic import FakeAnthropic, message
from tests.running import DEMO, run

FACTS = {
    "What is the night fee?": ("The night fee is 4 euros.", "The night fee is 9 euros."),
    "Do bikes have lights?": ("Every bike has a front light.", "No bike has a front light."),
    "When does the depot open?": ("The depot opens on Monday.", "The depot opens on Friday."),
    "Who runs the scheme?": ("The scheme is run by Velora.", "The scheme is run by Cyclix."),
    "What can it carry?": ("A cargo bike carries 80 kg.", "A cargo bike carries 20 kg."),
}


def answers(cluster, *, faithful=True, found=True, **more):
    return [
        {
            "id": f"{cluster}-{n}",
            "question": question,
            "cluster": cluster,
            "contexts": [true if found else "Helmets are sold at the kiosk."],
            "answer": true if faithful else false,
            "reference_contexts": [true],
            **more,
        }
        for n, (question, (true, false)) in enumerate(FACTS.items())
    ]


def judged(rows, **settings):
    evals = [{"id": row["id"], "question": row["question"]} for row in rows]
    return run(eval=evals, results=rows, **settings)


@pytest.fixture
def claude(monkeypatch):
    with FakeAnthropic() as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        yield server


def test_faithful_answers_pass_without_retrieval_ids():
    found = judged(answers("good"))
    assert (found.code, found.gate["metric"], found.report["generation"]["faithfulness"]) == (
        0,
        "faithfulness",
        1,
    )
    assert {"support", "answer_relevance", "context_recall"} <= found.scores["good-0"].keys()


def test_each_cluster_is_told_which_layer_to_fix():
    rows = answers("good") + answers("lying", faithful=False) + answers("lost", found=False)
    found = judged(rows, show_examples="true")
    layers = {d["cluster"]: d["layer"] for d in found.report["generation"]["diagnosis"]}
    assert (found.code, layers) == (1, {"good": None, "lying": "generator", "lost": "retrieval"})
    assert "Fix retrieval first" in found.check("floor/faithfulness/lost")["next_step"]
    assert "generator" in found.check("floor/faithfulness/lying")["next_step"]
    assert "The night fee is 9 euros." in found.summary
    assert "9 euros" not in run(results=rows, out="no-eval-set").published()


def test_retrieval_then_generation_then_drift():
    rows = answers("good", retrieved_ids=["a", "b"], relevant_ids=["a"])
    found = judged(rows, prod=list(FACTS))
    order = [
        found.summary.index(f"<summary>{title}")
        for title in ("Clusters: nDCG", "Generation", "Eval set against")
    ]
    assert order == sorted(order)
    generation = found.report["generation"]
    assert (generation["context_recall"], generation["context_precision"]) == (1, 0.5)


def test_refusing_is_no_hallucination_but_refusing_everything_fails():
    refusals = answers("shy", answer="I don't know.")
    some = judged(answers("shy")[1:] + refusals[:1])
    assert (some.code, some.report["generation"]["refused"], some.gate["mean"]) == (0, 1, 1)
    assert "floor/answered/shy" in judged(answers("good") + refusals).named("fail")
    assert judged(refusals).code == 1


def test_the_embedding_judge_says_what_it_cannot_see_and_is_not_compared_with_local():
    judged(answers("a"), state="state", out="local")
    found = judged(answers("a", faithful=False), judge="embedding", state="state")
    assert found.report["generation"]["caveat"][:30] in found.summary
    assert found.gate["baseline_mean"] is None
    assert judged(answers("a"), judge="embedding", baseline="local/scores.jsonl").code == 2
    assert judged(answers("a"), baseline="local/scores.jsonl").gate["baseline_mean"] == 1


def test_a_baseline_s_answers_are_judged_too():
    found = judged(answers("a", faithful=False), baseline=answers("a"), min_score=0)
    assert found.named("fail") == {"regression/faithfulness/all queries"}


def test_claude_is_asked_once_per_answer_across_runs(claude):
    settings = {
        "judge": "claude",
        "anthropic_api_key": "sk-hush",
        "state": "state",
        "cache": "none",
    }
    first, again = (judged(answers("a"), **settings) for _ in range(2))
    assert (first.code, again.code, len(claude.requests)) == (0, 0, 5)
    assert "sk-hush" not in again.published()


def test_a_refusal_by_claude_or_a_missing_key_cannot_pass(claude):
    claude.respond = lambda _: message("", stop_reason="refusal")
    refused = judged(answers("a"), judge="claude", anthropic_api_key="k", cache="none")
    assert (refused.code, refused.gate["scored"]) == (2, 0)
    keyless = judged(answers("a"), judge="claude", anthropic_api_key="")
    assert keyless.code == 2 and "anthropic-api-key" in keyless.summary


def test_claude_sees_production_only_when_asked(claude):
    settings = {
        "eval": DEMO / "eval.jsonl",
        "prod": DEMO / "prod-drifted.jsonl",
        "anthropic_api_key": "k",
    }
    run(**settings)
    assert not claude.requests
    found = run(claude_labels="topics, intents", **settings)
    assert found.drift["topics"][0]["name"] == "general help"
    assert found.drift["intent_distance"] == 0


def test_no_layer_is_blamed_for_a_cluster_too_small_to_tell():
    mixed = answers("mixed", faithful=False)[:3] + answers("mixed")[3:]
    rows = answers("good") + answers("tiny", faithful=False)[:2] + mixed
    found = judged(rows, show_examples="true")
    told = {d["cluster"]: d for d in found.report["generation"]["diagnosis"]}
    assert [told[name]["advice"][:15] for name in ("tiny", "mixed")] == ["Too few to tell"] * 2
    assert "Fix the generator" not in found.summary
    [row] = {line for line in found.summary.splitlines() if "tiny-0" in line and "9 euros" in line}
    assert "The night fee is 4 euros." in row


def test_a_baseline_from_an_earlier_judge_is_reported_and_not_compared():
    judged(answers("a"), state="state")
    stored = Path("evaldrift-report/state.json")
    Path("old").mkdir()
    Path("old/state.json").write_text(stored.read_text().replace("local/2", "local/1"))
    found = judged(answers("a"), state="old", out="next")
    assert found.gate["baseline_mean"] is None and found.named("unknown")
    assert "local/1" in found.summary


def test_a_flagged_sentence_and_its_passage_are_masked():
    ticket = "From rider@example.com, +44 7700 900123: my refund took 5 days."
    said = "The refund to rider@example.com took 90 days."
    rows = answers("a", answer=said, contexts=[ticket], reference_contexts=[ticket])
    found = judged(rows, show_examples="true")
    assert "From [email], [phone]: my refund took 5 days." in found.summary
    assert "The refund to [email] took 90 days." in found.summary
    assert "example.com" not in found.published() and "7700" not in found.published()
