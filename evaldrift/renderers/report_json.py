"""report.json and scores.jsonl."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from importlib.resources import files
from typing import Any

import jsonschema

from evaldrift.report import Report

# Past this, figures differ with the order of summation and with what was cached.
_DECIMALS = 7


def render_report(report: Report) -> str:
    document = _rounded(asdict(report))
    schema = json.loads(files("evaldrift").joinpath("report.schema.json").read_text("utf-8"))
    jsonschema.Draft202012Validator(schema).validate(document)
    return json.dumps(document, indent=1, allow_nan=False) + "\n"


def render_scores(rows: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(row, allow_nan=False) + "\n" for row in rows)


def _rounded(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _rounded(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_rounded(item) for item in value]
    return round(float(value), _DECIMALS) + 0.0 if isinstance(value, float) else value
