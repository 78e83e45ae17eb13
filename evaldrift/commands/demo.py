"""`evaldrift demo`: one eval set against healthy traffic, then against drifted traffic."""

from collections.abc import Mapping
from importlib.resources import as_file, files
from pathlib import Path

from evaldrift.checks.outcome import COULD_NOT_JUDGE
from evaldrift.commands.run import run


def demo(given: Mapping[str, str]) -> int:
    """The drifted case is meant to be red, so only a run that could not judge fails the demo."""
    out = Path(given.get("out", "evaldrift-demo"))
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
            codes.append(run({**given, **paths, "name": "demo", "out": str(out / case)}, env={}))
            print(f"`evaldrift run` would exit {codes[-1]} here.")
    return COULD_NOT_JUDGE if COULD_NOT_JUDGE in codes else 0
