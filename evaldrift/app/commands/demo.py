"""`evaldrift demo`: a green score, traffic that moves on, and the refresh that makes it honest."""

import json
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources import as_file, files
from pathlib import Path
from tempfile import TemporaryDirectory

from evaldrift.app.commands import run
from evaldrift.app.refreshing import refresh
from evaldrift.app.session import open_session
from evaldrift.app.settings import Settings, parse_settings
from evaldrift.policy import COULD_NOT_JUDGE

_PICKS = 80
_STORY = {
    "healthy": "a bike-hire assistant's eval set, against the traffic that it was written for",
    "drifted": "the score is still green, but users have moved on",
    "refreshed": f"`refresh` picked {_PICKS} of their queries, and the team labelled them",
}


def main(settings: Settings, env: Mapping[str, str]) -> int:
    """Later acts are meant to be red, so only a run that could not judge fails the demo."""
    settings.raise_fault()
    out = settings.out if "out" in settings.given else Path("evaldrift-demo")
    codes = []
    with as_file(files("evaldrift") / "demo") as folder, TemporaryDirectory() as scratch:
        for number, (act, story) in enumerate(_STORY.items(), 1):
            paths = {name: folder / f"{name}.jsonl" for name in ("eval", "results")}
            paths["prod"] = folder / f"prod-{'healthy' if act == 'healthy' else 'drifted'}.jsonl"
            given = {name: str(path) for name, path in paths.items()} | {"name": "demo"}
            own = parse_settings(given | {"model": settings.model, "cache": settings.cache})
            if act == "refreshed" and settings.model.lower() == "none":
                break
            print(f"\n=== {number} of {len(_STORY)}: {story} ===")
            if act == "refreshed":
                own = _refreshed(own, folder / "labels.json", Path(scratch))
            codes.append(run.main(replace(own, out=out / act), env={}))
            print(f"A real run would exit {codes[-1]} here.")
    return COULD_NOT_JUDGE if COULD_NOT_JUDGE in codes else 0


def _refreshed(settings: Settings, answer_key: Path, scratch: Path) -> Settings:
    """The real picks, labelled from the example's answer key and scored on what was logged."""
    with open_session(replace(settings, count=_PICKS), {}) as session:
        picks = refresh(session).picks
    labels = json.loads(answer_key.read_text("utf-8"))
    rows = "".join(
        json.dumps(
            {
                "id": f"new-{n}",
                "query": pick.query,
                "relevant_ids": [labels[pick.query]],
                "retrieved_ids": pick.logged_ids,
            }
        )
        + "\n"
        for n, pick in enumerate(picks, 1)
    )
    for name in ("eval", "results"):
        (scratch / f"{name}.jsonl").write_text(
            Path(settings.value(name)).read_text("utf-8") + rows, "utf-8"
        )
    return replace(
        settings, eval=str(scratch / "eval.jsonl"), results=str(scratch / "results.jsonl")
    )
