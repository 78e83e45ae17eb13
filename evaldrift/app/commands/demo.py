"""`evaldrift demo`: one eval set against healthy traffic, then against drifted traffic."""

from collections.abc import Mapping
from importlib.resources import as_file, files
from pathlib import Path

from evaldrift.app.commands import run
from evaldrift.app.settings import Settings, parse_settings
from evaldrift.policy import COULD_NOT_JUDGE


def main(settings: Settings, env: Mapping[str, str]) -> int:
    """The drifted case is meant to be red, so only a run that could not judge fails the demo."""
    settings.raise_fault()
    out = settings.out if "out" in settings.given else Path("evaldrift-demo")
    codes = []
    with as_file(files("evaldrift") / "demo") as folder:
        for number, case in enumerate(("healthy", "drifted"), 1):
            print(
                f"\n=== {number} of 2: a bike-hire assistant's eval set against {case} traffic ==="
            )
            inputs = {
                "eval": "eval.jsonl",
                "results": "results.jsonl",
                "prod": f"prod-{case}.jsonl",
            }
            paths = {setting: str(folder / name) for setting, name in inputs.items()}
            own = {"name": "demo", "out": str(out / case)}
            models = {"model": settings.model, "cache": settings.cache}
            codes.append(run.main(parse_settings(paths | own | models), env={}))
            print(f"`evaldrift run` would exit {codes[-1]} here.")
    return COULD_NOT_JUDGE if COULD_NOT_JUDGE in codes else 0
