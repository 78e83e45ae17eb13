"""`evaldrift demo`: five Sundays, in which users move on and a refresh makes the score honest."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from importlib.resources import as_file, files
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from evaldrift.app.commands import run
from evaldrift.app.refreshing import refresh
from evaldrift.app.session import open_session
from evaldrift.app.settings import Settings, parse_settings
from evaldrift.files import write_output
from evaldrift.policy import COULD_NOT_JUDGE

Row = dict[str, Any]

_PICKS = 20
_FIRST_SUNDAY = datetime(2026, 11, 1, tzinfo=UTC)
_NEW_DOCUMENTS = ("seats-", "watches-", "exports-")  # what the eval set has no query for


@dataclass(frozen=True)
class _Sunday:
    folder: str  # under `out`
    story: str
    rows: list[Row]  # the week's log
    is_refreshed: bool = False


def main(settings: Settings, env: Mapping[str, str]) -> int:
    """One Sunday is meant to be red, so only a run that could not judge fails the demo."""
    settings.raise_fault()
    out = settings.out if "out" in settings.given else Path("evaldrift-demo")
    codes = []
    with as_file(files("evaldrift") / "demo") as folder, TemporaryDirectory() as scratch:
        labels = json.loads((folder / "labels.json").read_text("utf-8"))
        sundays = _sundays(folder, labels)
        given = {name: str(folder / f"{name}.jsonl") for name in ("eval", "results")}
        log = out / "prod.jsonl"
        given |= {"prod": str(log), "cache": settings.cache}
        if "model" in settings.given:
            given["model"] = settings.model
        # The state is temporary, so it is not among the settings that a report's commands repeat.
        own = replace(parse_settings(given), state=str(Path(scratch, "state")), name="demo")
        for week, sunday in enumerate(sundays):
            if sunday.is_refreshed and settings.model.lower() == "none":
                break
            print(f"\n=== Sunday {week + 1} of {len(sundays)}: {sunday.story} ===")
            if sunday.is_refreshed:
                own = _refreshed(own, labels, Path(scratch))
            own = replace(own, as_of=_FIRST_SUNDAY + timedelta(weeks=week))
            _write_log(log, sunday.rows, _FIRST_SUNDAY + timedelta(weeks=week))
            codes.append(run.main(replace(own, out=out / sunday.folder), env={}))
            print(f"A real run would exit {codes[-1]} here.")
    return COULD_NOT_JUDGE if COULD_NOT_JUDGE in codes else 0


def _sundays(folder: Path, labels: Mapping[str, str]) -> list[_Sunday]:
    healthy, drifted = (_read(folder / f"prod-{name}.jsonl") for name in ("healthy", "drifted"))
    usual = [
        row
        for row in drifted
        if not labels[row["query"]].startswith(_NEW_DOCUMENTS) and "employer" not in row["query"]
    ]
    seats = [row for row in drifted if labels[row["query"]].startswith("seats-")]
    # The questions about child seats begin in the middle of the week.
    late_week = [row for pair in zip(healthy[300::3], seats, strict=False) for row in pair]
    with_seats = [*healthy[:300], *late_week]
    return [
        _Sunday("healthy", "a bike-hire assistant, and the traffic its eval set is for", healthy),
        _Sunday("quiet", "most weeks, nothing is new", usual),
        _Sunday("new-topic", "users begin to ask about something else", with_seats),
        _Sunday("drifted", "the score is still green, but users have moved on", drifted),
        _Sunday("refreshed", f"the team labelled {_PICKS} picks from `refresh`", drifted, True),
    ]


def _read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def _write(path: Path, rows: list[Row]) -> None:
    write_output(path, "".join(json.dumps(row) + "\n" for row in rows).encode(), "out", ())


def _write_log(path: Path, rows: list[Row], sunday: datetime) -> None:
    """Spread the rows evenly over the week before that Sunday."""
    step = timedelta(weeks=1) / (len(rows) + 1)
    times = (sunday - step * (len(rows) - number) for number in range(len(rows)))
    _write(path, [row | {"timestamp": str(time)} for row, time in zip(rows, times, strict=True)])


def _refreshed(settings: Settings, labels: Mapping[str, str], scratch: Path) -> Settings:
    """The real picks, labelled from the example's answer key and scored on what was logged."""
    with open_session(replace(settings, count=_PICKS), {}) as session:
        picks = refresh(session).picks
    rows = [
        {
            "id": f"new-{number}",
            "query": pick.query,
            "relevant_ids": [labels[pick.query]],
            "retrieved_ids": pick.logged_ids,
        }
        for number, pick in enumerate(picks, 1)
    ]
    for name in ("eval", "results"):
        _write(scratch / f"{name}.jsonl", _read(Path(settings.value(name))) + rows)
    return replace(
        settings, eval=str(scratch / "eval.jsonl"), results=str(scratch / "results.jsonl")
    )
