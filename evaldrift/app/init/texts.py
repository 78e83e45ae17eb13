"""The text of the config file and of the workflow."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence

from evaldrift.app.init.action_ref import PINNED
from evaldrift.app.init.floors import Floor
from evaldrift.app.init.plan import Plan

STATE_BRANCH = "evaldrift-state"
SLACK_SECRET = "SLACK_WEBHOOK"
_CHECKOUT = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1"
_UPLOAD = "actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1"
FAILS_WITH_A_TEST = re.compile(r"\b(promptfoo(@\S+)? eval|deepeval test)\b")
_PLAIN = re.compile(r"(?!(true|false|null)$)[\w./][\w ./@=+%-]*(?<! )", re.ASCII | re.IGNORECASE)

# Permissions belong to a job, so there are two. They share their steps.
_WORKFLOW = """\
# Written by `evaldrift init`. Inputs and limits are in .evaldrift/config.yml.
name: Evals
on:
  pull_request:
  push: {branches: [<branch>], tags: [<tags>]}
  schedule: [{cron: "17 6 * * 0"}] # Sundays
  workflow_dispatch:
    inputs:
      accept-regression:
        description: To accept a regression as the new baseline, give the reason
permissions: {}
jobs:
  pull-request: # Reads the baseline, and comments.
    if: github.event_name == 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions: {contents: read, pull-requests: write<artifacts>}
    steps: &steps
      - uses: <checkout>
        with: {persist-credentials: false}
<commands>
      - uses: <action>
        if: ${{ !cancelled() }} # A run that could not judge must alert too.
        with:
<secrets>
          state: branch:<state>
          # Sundays and releases are held to every check, and alert.
          fail-on: ${{ github.event_name != 'schedule' && github.ref_type != 'tag' && '<blocks>' || '' }}
          slack-webhook: ${{ (github.event_name == 'schedule' || github.ref_type == 'tag') && secrets.<slack> || '(not set)' }}
          on-unknown: ${{ github.ref_type == 'tag' && 'fail' || '' }}
          accept-regression: ${{ inputs.accept-regression }}
      - uses: <upload>
        if: ${{ !cancelled() }}
        with: {name: evaldrift-report, path: evaldrift-report}
  merged: # Keeps the baseline and the history. Give a deployment job `needs: merged`.
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions: {contents: write<artifacts>}
    steps: *steps
"""  # noqa: E501


def workflow_text(plan: Plan, branch: str, tags: str) -> str:
    action = plan.steps.action
    parts = {
        "branch": json.dumps(re.sub(r"[+!]", r"\\\g<0>", branch)),
        "tags": json.dumps(tags),
        "artifacts": ", actions: read" * plan.reads_artifacts,
        "checkout": _CHECKOUT,
        "commands": "\n".join(f"      {line}" for line in _commands(plan)),
        "action": action + " # zizmor: ignore[unpinned-uses]" * (not PINNED.fullmatch(action)),
        "secrets": "\n".join(
            f"          {name}: {_secret(secret)}" for name, secret in plan.from_secrets.items()
        ),
        "state": STATE_BRANCH,
        "blocks": "regression" if plan.gates else "none",
        "slack": SLACK_SECRET,
        "upload": _UPLOAD,
    }
    return re.sub(r"<(\w+)>", lambda found: parts[found[1]], _WORKFLOW).replace("\n\n", "\n")


def config_text(
    config: Mapping[str, str], floors: Sequence[Floor], kept: Mapping[str, float]
) -> str:
    """`kept` are the user's own floors, which stand beside the proposed ones."""
    lines = ["# Read by the workflow and by `evaldrift run`, whose --help lists every setting."]
    lines += [
        f"{name}: {_scalar(text)}"
        for name, text in config.items()
        if not (floors and name == "min-score")
    ]
    if floors:
        lines.append("min-score: # Holds overall and in every cluster.")
        lines += [f"  {_scalar(metric)}: {limit:.12g}" for metric, limit in kept.items()]
    lines += [
        f"  {_scalar(floor.metric)}: {floor.text} # {'A ceiling. ' * floor.is_ceiling}"
        f"The weakest cluster had {floor.weakest_mean:.4g}."
        for floor in floors
    ]
    return "\n".join(lines) + "\n"


def _commands(plan: Plan) -> list[str]:
    steps, lines = plan.steps, []
    variables = ", ".join(f'{name}: "{_secret(name)}"' for name in steps.secrets)
    env = [f"  env: {{{variables}}}"] * bool(variables)
    if steps.prod_command or steps.eval_command:
        lines.append("# Install here what your commands need.")
    ready = [shlex.join(["mkdir", "-p", "--", *plan.folders])] * bool(plan.folders)
    ready += [shlex.join(["rm", "-f", "--", plan.stale])] if plan.stale else []
    if ready:
        lines.append(_run(" && ".join(ready)) + " # Never judge an old copy." * bool(plan.stale))
    if steps.prod_command:
        lines += [_run(steps.prod_command), *env]
        lines.append("  continue-on-error: true # Drift is then unknown, and the gate still runs.")
    if steps.eval_command:
        lines += [_run(steps.eval_command), *env]
        if FAILS_WITH_A_TEST.search(steps.eval_command):
            lines.append("  continue-on-error: true # It fails if any test does. The gate decides.")
    return lines


def _run(command: str) -> str:
    return f"- run: {_scalar(command)}"


def _secret(name: str) -> str:
    return "${{ secrets." + name + " }}"


def _scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)
