"""Inspect AI: one log in each of its formats, with two epochs in the second."""

import shutil

from content import ANSWERS, CASES, TEMPLATE
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, ModelUsage, get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import generate, prompt_template


def reply(messages, *_):
    output = ModelOutput.from_content("stub", ANSWERS[messages[-1].text.partition(": ")[2]])
    output.usage = ModelUsage()  # or a tokenizer is downloaded to count them
    return output


for suffix, epochs in (("json", 1), ("eval", 2)):
    task = Task(
        name="bike_hire",
        dataset=[Sample(input=question, target=word) for question, _, word in CASES],
        solver=[prompt_template(TEMPLATE.format("{prompt}")), generate()],
        scorer=includes(),
        epochs=epochs,
    )
    model = get_model("mockllm/model", custom_outputs=reply)
    (log,) = eval(task, model=model, log_format=suffix, log_dir="logs", display="none")
    shutil.copy(log.location, f"out/log.{suffix}")
