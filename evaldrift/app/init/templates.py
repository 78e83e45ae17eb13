"""Writing out the text of the config file and of the workflow."""

import json
import re
import shlex
from collections.abc import Mapping, Sequence

from evaldrift.app.init.action_ref import PINNED, Pin
from evaldrift.app.init.floors import Floor
from evaldrift.app.init.plan import Plan
from evaldrift.app.setting_values import per_metric, score_range
from evaldrift.metrics import FEEDBACK
from evaldrift.report import Gate

STATE_BRANCH = "evaldrift-state"
SLACK_SECRET = "SLACK_WEBHOOK"
_CHECKOUT = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1"
_UPLOAD = "actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1"
# These eval commands exit with an error as soon as one of their tests fails.
FAILS_WITH_A_TEST = re.compile(r"\b(promptfoo(@\S+)? eval|deepeval test)\b")
# YAML reads such text as it is, without quotes.
_PLAIN = re.compile(r"(?!(true|false|null)$)[\w./][\w ./@=+%-]*(?<! )", re.ASCII | re.IGNORECASE)

# Pull requests and merged code need different permissions, so there are two jobs with the same
# steps. `workflow_text` fills in each <name>.
_WORKFLOW = """\
# Written by `evaldrift init`. Inputs and limits are in .evaldrift/config.yml.
name: Evals
on:
  pull_request:
  push: {branches: [<branch>, "release/**"], tags: [<tags>]}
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
        with: {name: "evaldrift-report${{ strategy.job-index || '' }}", path: evaldrift-report} # Matrix jobs cannot share a name.
  merged: # Keeps the baseline and the history. Give a deployment job `needs: merged`.
    if: github.event_name != 'pull_request'
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions: {contents: write<artifacts>}
    steps: *steps
"""  # noqa: E501


def workflow_text(plan: Plan, pin: Pin, branch: str, tags: str) -> str:
    action = pin.ref
    if pin.tag:
        action += f" # {pin.tag}"
    elif not PINNED.fullmatch(action):
        action += " # zizmor: ignore[unpinned-uses]"
    parts = {
        "branch": json.dumps(re.sub(r"[+!]", r"\\\g<0>", branch)),
        "tags": json.dumps(tags),
        "artifacts": ", actions: read" if plan.reads_artifacts else "",
        "checkout": _CHECKOUT,
        "commands": "\n".join(f"      {line}" for line in _commands(plan)),
        "action": action,
        "secrets": "\n".join(
            f"          {name}: {_secret(secret)}" for name, secret in plan.from_secrets.items()
        ),
        "state": STATE_BRANCH,
        "blocks": "regression" if plan.has_gate else "none",
        "slack": SLACK_SECRET,
        "upload": _UPLOAD,
    }
    return re.sub(r"<(\w+)>", lambda found: parts[found[1]], _WORKFLOW).replace("\n\n", "\n")


def config_text(
    config: Mapping[str, str],
    gates: Sequence[Gate],
    proposed: Sequence[Floor],
    own_floors: Mapping[str, float],
) -> str:
    """Return the config file. The user's own floors are listed before the proposed ones."""
    lines = ["# Read by the workflow and by `evaldrift run`, whose --help lists every setting."]
    meanings = _meaning_lines(gates, config.get("score-range"))
    for name, text in config.items():
        if name not in meanings and not (proposed and name == "min-score"):
            lines.append(f"{name}: {_yaml_scalar(text)}")
    lines += [line for own in meanings.values() for line in own]
    if proposed:
        lines.append("min-score: # Holds overall and in every cluster.")
        lines += [f"  {_yaml_scalar(metric)}: {limit:.12g}" for metric, limit in own_floors.items()]
    for floor in proposed:
        comment = f"The weakest cluster had {floor.weakest_mean:.4g}."
        if floor.is_ceiling:
            comment = f"A ceiling. {comment}"
        lines.append(f"  {_yaml_scalar(floor.metric)}: {floor.text} # {comment}")
    return "\n".join(lines) + "\n"


def _meaning_lines(gates: Sequence[Gate], own_ranges: str | None) -> dict[str, list[str]]:
    """Write down what each score was taken to mean, by setting, so that a reviewer sees it."""
    if not gates:
        return {}
    directions, ranges = [], []
    for gate in gates:
        name = _yaml_scalar(gate.metric)
        directions.append(f"  {name}: {str(gate.lower_is_better).lower()}")
        if gate.is_ready and gate.score_range:
            low, high = gate.score_range
            ranges.append(f"  {name}: {low:g} to {high:g}")
    feedback_range = own_ranges and per_metric(score_range)(own_ranges).get(FEEDBACK)
    if feedback_range and all(gate.metric != FEEDBACK for gate in gates):
        low, high = feedback_range
        ranges.append(f"  {FEEDBACK}: {low:g} to {high:g}")
    lines = {
        "metric": [f"metric: [{', '.join(_yaml_scalar(gate.metric) for gate in gates)}]"],
        "lower-is-better": ["lower-is-better:", *directions],
    }
    if ranges:
        lines["score-range"] = ["score-range:", *ranges]
    return lines


def _commands(plan: Plan) -> list[str]:
    """Return the lines of the workflow steps that run the user's own commands."""
    steps = plan.steps
    env = []
    if steps.secrets:
        variables = ", ".join(f'{name}: "{_secret(name)}"' for name in steps.secrets)
        env.append(f"  env: {{{variables}}}")
    preparations = []
    if plan.folders_to_create:
        preparations.append(shlex.join(["mkdir", "-p", "--", *plan.folders_to_create]))
    if plan.results_to_delete:
        preparations.append(shlex.join(["rm", "-f", "--", plan.results_to_delete]))

    lines = []
    if steps.prod_command or steps.eval_command:
        lines.append("# Install here what your commands need.")
    if preparations:
        comment = " # Never judge an old copy." if plan.results_to_delete else ""
        lines.append(_run_step(" && ".join(preparations)) + comment)
    if steps.prod_command:
        lines += [_run_step(steps.prod_command), *env]
        lines.append("  continue-on-error: true # Drift is then unknown, and the gate still runs.")
    if steps.eval_command:
        lines += [_run_step(steps.eval_command), *env]
        if FAILS_WITH_A_TEST.search(steps.eval_command):
            lines.append("  continue-on-error: true # It fails if any test does. The gate decides.")
    return lines


def _run_step(command: str) -> str:
    return f"- run: {_yaml_scalar(command)}"


def _secret(name: str) -> str:
    return "${{ secrets." + name + " }}"


def _yaml_scalar(text: str) -> str:
    return text if _PLAIN.fullmatch(text) else json.dumps(text, ensure_ascii=False)
