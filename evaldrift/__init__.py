"""Check that an eval set still represents production, and gate releases per cluster.

Settings are keywords, with `_` for `-`. An input is a path, a URL, a list of strings or dicts, or
a pandas or Polars frame. Nothing is written, printed or published unless a keyword asks for it.
"""

from typing import Any

from evaldrift.errors import InputError
from evaldrift.report import Proposal, Report

__version__ = "1.0.0"
__all__ = ["InputError", "Proposal", "Report", "compare", "refresh", "run"]


def run(*, encoder: Any = None, **settings: Any) -> Report:
    """Judge `eval` against `prod`, and gate `results`. Bad input raises `InputError`.

    `encoder` is any object whose `encode(texts)` returns a row of numbers for each text.
    """
    from evaldrift.app import api

    return api.run(settings, encoder)


def compare(*systems: Any, encoder: Any = None, **settings: Any) -> Report:
    """Say which system to ship, in `report.comparison`.

    Give each system's results as an argument, or all as `results`: a list, a dict by name, or one
    input with several variants.
    """
    from evaldrift.app import api

    return api.compare(systems, settings, encoder)


def refresh(*, encoder: Any = None, **settings: Any) -> Proposal:
    """Pick the queries of `prod` that `eval` most needs. With `to`, write them there too."""
    from evaldrift.app import api

    return api.refresh(settings, encoder)
