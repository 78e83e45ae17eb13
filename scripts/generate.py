"""Rewrite the files that are made from the declared settings and the report's types."""

import json
from dataclasses import fields
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import get_type_hints

import msgspec

from evaldrift.app.action import NOT_GIVEN
from evaldrift.app.settings import DECLARED, settings_by_section
from evaldrift.report import WRITTEN_OF_CHECK, Check, Report

ROOT = Path(__file__).parent.parent
TABLE_MARK = "<!-- The tables below are written by scripts/generate.py. -->"
RUNNER_DEFAULTS = {"github-token": "${{ github.token }}", "matrix": "${{ toJSON(matrix) }}"}
OUTPUTS = {
    "status": "pass, warn or fail.",
    "verdict": "fresh, aging, stale, rotting or unknown.",
    "overlap": "Overlap with production, from 0 to 1. Empty when not measured.",
    "uncovered-share": "Share of traffic that the eval set misses. Empty when not measured.",
    "report-path": "report.json, as the next step can open it. For refresh, the proposed file.",
}


def action_yml(title: str = "evaldrift", image: str = "Dockerfile") -> str:
    inputs = {"command": ("`run`, `compare` or `refresh`.", "run")}
    for setting, declared in DECLARED.items():
        description = declared.help
        if declared.default:
            description += f" Default: `{declared.default}`."
        inputs[setting] = description, RUNNER_DEFAULTS.get(setting, NOT_GIVEN)
    lines = [
        "# Written by scripts/generate.py from evaldrift/app/settings.py.",
        f"name: {title}",
        "description: Check that your eval set still represents production, and gate releases.",
        "branding:\n  icon: activity\n  color: orange",
        "inputs:",
    ]
    for name, (text, default) in inputs.items():
        lines.append(
            f"  {name}:\n    description: {json.dumps(text)}\n    default: {json.dumps(default)}"
        )
    lines.append("outputs:")
    lines += [f"  {name}:\n    description: {json.dumps(text)}" for name, text in OUTPUTS.items()]
    return "\n".join([*lines, f"runs:\n  using: docker\n  image: {image}\n"])


def full_dockerfile() -> str:
    """GitHub builds a Dockerfile's last stage, and takes no other target."""
    stages = (ROOT / "Dockerfile").read_text("utf-8").partition("\n# The light image")[0]
    return f"# Written by scripts/generate.py from Dockerfile.\n{stages}"


def settings_page() -> str:
    introduction = (ROOT / "docs/settings.md").read_text("utf-8").partition(TABLE_MARK)[0]
    lines = [introduction + TABLE_MARK]
    for section, settings in groupby(settings_by_section(), key=lambda pair: pair[0]):
        lines.append(f"\n## {section}\n\n| Setting | Default | Meaning |\n|---|---|---|")
        for _, name in settings:
            declared = DECLARED[name]
            default = f"`{declared.default}`" if declared.default else ""
            lines.append(f"| `{name}` | {default} | {declared.help} |")
    lines.append("\n## Step outputs\n\n| Output | Meaning |\n|---|---|")
    lines += [f"| `{name}` | {text} |" for name, text in OUTPUTS.items()]
    return "\n".join(lines) + "\n"


def check_schema() -> dict:
    """report.json holds some of a check's fields and some of its properties."""
    types = get_type_hints(Check)
    for name in WRITTEN_OF_CHECK:
        if name not in types:
            types[name] = get_type_hints(getattr(Check, name).fget)["return"]
    written = msgspec.defstruct("Check", [(name, types[name]) for name in WRITTEN_OF_CHECK])
    schema = msgspec.json.schema(written)["$defs"]["Check"]
    return schema | {"required": ["name", "group", "title", "status", "detail", "cluster"]}


def report_schema() -> str:
    schema = msgspec.json.schema(Report)
    definitions = schema["$defs"]
    for unwritten in ("Identity", "Cause", "Excuse"):
        del definitions[unwritten]
    for field in fields(Report):
        if not field.metadata.get("written", True):
            del definitions["Report"]["properties"][field.name]
    definitions["Check"] = check_schema()
    draft = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(draft | definitions.pop("Report") | {"$defs": definitions}, indent=1) + "\n"


GENERATED = {
    "action.yml": action_yml,
    "full/action.yml": partial(action_yml, "evaldrift (full)", "../full.Dockerfile"),
    "full.Dockerfile": full_dockerfile,
    "docs/settings.md": settings_page,
    "evaldrift/report.schema.json": report_schema,
}

if __name__ == "__main__":
    for path, render in GENERATED.items():
        (ROOT / path).write_text(render(), "utf-8")
