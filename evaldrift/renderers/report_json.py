"""The text of the two files that programs read: report.json and scores.jsonl."""

import json
from collections.abc import Iterable
from typing import Any

from evaldrift.report import Report


def render_report(report: Report) -> str:
    return json.dumps(report.to_dict(), indent=1, allow_nan=False) + "\n"


def render_scores(rows: Iterable[dict[str, Any]]) -> str:
    return "".join(json.dumps(row, allow_nan=False) + "\n" for row in rows)
