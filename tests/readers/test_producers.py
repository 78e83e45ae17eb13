"""What the tools themselves wrote, in fixtures/producers. scripts/producers/remake remakes it."""

import json

import pytest

from tests.readers.test_exports import ASKED, mean
from tests.reading import FORMATS, results
from tests.running import command, read_rows, run

FILES = FORMATS.parent / "producers"
NOTES = ("Passes last 24 hours.", "Docks open at six.")


@pytest.mark.parametrize(
    "path", sorted(FILES.glob("*/*.*")), ids=lambda path: f"{path.parent.name}/{path.name}"
)
def test_inspect_finds_the_questions(path, capsys):
    variant = {"variant": "long" if path.suffix == ".csv" else "1"} if "two" in path.stem else {}
    assert command("inspect", path, "--json", **variant) == 0
    epochs = 2 if path.suffix == ".eval" else 1
    assert sorted(json.loads(capsys.readouterr().out)["queries"]) == sorted(ASKED[:4] * epochs)


@pytest.mark.parametrize(
    ("name", "metric", "settings", "expected"),
    [
        ("promptfoo/one_prompt.json", "score", {}, 0.75),
        ("promptfoo/one_prompt.csv", "on_topic", {}, 0.75),
        ("promptfoo/two_prompts.jsonl", "success", {"variant": "0"}, 0.75),
        ("promptfoo/two_prompts.yaml", "score", {"variant": "1"}, 1),
        ("promptfoo/two_prompts.csv", "status", {"variant": "short"}, 0.75),
        ("promptfoo/two_prompts.csv", "score", {"variant": "long"}, 1),
        ("inspect/log.json", "includes", {}, 0.75),
        ("inspect/log.eval", "includes", {}, 0.75),
        ("deepeval/test_run.json", "hallucination", {}, 0.75),
        ("ragas/scores.csv", "string_present", {}, 0.75),
        ("ragas/scores.json", "string_present", {}, 0.75),
    ],
)
def test_run_gives_the_tools_own_mean(name, metric, settings, expected):
    outcome = run(results=FILES / name, model="none", metric=metric, **settings)
    scores = [row[metric] for row in read_rows(outcome.out / "scores.jsonl")]
    assert (outcome.code, len(scores), sum(scores) / 4) == (0, 4, expected)


def test_prompts_side_by_side_can_be_compared(tmp_path):
    code = command("compare", FILES / "promptfoo/two_prompts.csv", model="none", metric="score")
    report = json.loads((tmp_path / "evaldrift-report/report.json").read_text())
    means = {system["name"]: system["mean"] for system in report["comparison"]["systems"]}
    assert (code, means) == (0, {"echo/short": 0.75, "echo/long": 1})


def test_deepeval_scores_the_absence_of_harm():
    found = results(FILES / "deepeval/test_run.json")
    assert set(found.rows[0].scores) == {"hallucination", "bias", "toxicity", "success"}
    for name in ("hallucination", "bias", "toxicity"):
        assert (mean(found, name), found.declared[name].lower_is_better) == (0.75, False)


@pytest.mark.parametrize(
    "name",
    ["deepeval/goldens.csv", "deepeval/goldens.json", "deepeval/goldens.jsonl"]
    + ["ragas/dataset.csv", "ragas/dataset.jsonl", "ragas/scores.csv", "ragas/scores.json"],
)
def test_contexts_stay_apart(name):
    assert {row.contexts for row in results(FILES / name).rows} == {NOTES}


@pytest.mark.parametrize(
    ("name", "metric", "code"),
    [("deepeval/test_run.json", "success", 0), ("ragas/scores.csv", "non_llm_context_recall", 1)],
)
def test_without_a_model_the_tools_own_score_is_gated(name, metric, code):
    outcome = run(results=FILES / name, model="none")
    assert (outcome.code, outcome.report["gate"]["metric"]) == (code, metric)
