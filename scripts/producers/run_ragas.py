"""Ragas: a data set and its scores, from metrics that need no model."""

from content import CASES, NOTES
from ragas import EvaluationDataset, evaluate
from ragas.metrics import NonLLMContextRecall, StringPresence

dataset = EvaluationDataset.from_list(
    [
        {
            "user_input": question,
            "response": answer,
            "reference": word,
            "retrieved_contexts": NOTES,
            "reference_contexts": [NOTES[0], "Lost kit is reported by phone or at a kiosk."],
        }
        for question, answer, word in CASES
    ]
)
dataset.to_jsonl("out/dataset.jsonl")
dataset.to_csv("out/dataset.csv")
scores = evaluate(dataset, [StringPresence(), NonLLMContextRecall()], show_progress=False)
scores.to_pandas().to_csv("out/scores.csv")
scores.to_pandas().to_json("out/scores.json")
