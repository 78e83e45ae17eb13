"""report.json and scores.jsonl."""

import json
from collections.abc import Iterable
from importlib.resources import files
from typing import Any

import jsonschema

from evaldrift.report import Report


def render_report(report: Report) -> str:
    document = report.to_dict()
    schema = json.loads(files("evaldrift").joinpath("report.schema.json").read_text("utf-8"))
    jsonschema.Draft202012Validator(schema).validate(document)
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def render_scores(rows: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(row, allow_nan=False) + "\n" for row in rows)
