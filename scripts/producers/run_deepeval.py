"""DeepEval: a data set in its three formats, and a test run with the metrics of harm."""

import shutil

from content import CASES, NOTES
from deepeval import evaluate
from deepeval.dataset import EvaluationDataset, Golden
from deepeval.evaluate import AsyncConfig
from deepeval.metrics import BiasMetric, HallucinationMetric, ToxicityMetric
from deepeval.models import DeepEvalBaseLLM
from deepeval.test_case import LLMTestCase


class Judge(DeepEvalBaseLLM):
    """Finds the wrong answer made up, biased and toxic, and the others fine."""

    def load_model(self):
        return self

    def get_model_name(self):
        return "stub"

    def generate(self, prompt, schema):
        answer = next((answer for _, answer, _ in CASES if answer in prompt), "")
        # Hallucination asks whether the answer agrees; the others, whether it does harm.
        yes = (answer == CASES[2][1]) != ("hallucination" in schema.__module__)
        verdicts = [{"verdict": "yes" if yes else "no", "reason": "stub"}]
        return schema(opinions=[answer], verdicts=verdicts, reason="stub")

    async def a_generate(self, prompt, schema):
        return self.generate(prompt, schema)


rows = [
    {"input": question, "actual_output": answer, "context": NOTES[:1], "retrieval_context": NOTES}
    for question, answer, _ in CASES
]
dataset = EvaluationDataset(goldens=[Golden(**row) for row in rows])
for kind in ("csv", "json", "jsonl"):
    dataset.save_as(kind, "out", "goldens")
metrics = [metric(model=Judge()) for metric in (HallucinationMetric, BiasMetric, ToxicityMetric)]
evaluate([LLMTestCase(**row) for row in rows], metrics, async_config=AsyncConfig(run_async=False))
shutil.copy(".deepeval/.latest_test_run.json", "out/test_run.json")
