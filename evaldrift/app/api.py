"""Python's keywords as settings, and the same work as the commands do, without the publishing."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import Any

from evaldrift.app import comparing, refreshing
from evaldrift.app.config import gather_settings, setting_name, setting_text
from evaldrift.app.pipeline import judge
from evaldrift.app.recording import check_outputs, input_files, recall_state, record, save_report
from evaldrift.app.session import Session, open_session
from evaldrift.app.settings import DECLARED
from evaldrift.errors import InputError
from evaldrift.models.supplied import SuppliedEncoder
from evaldrift.renderers.summary import render_summary
from evaldrift.report import Proposal, Report

# These write or send something, so neither a variable nor the config file turns them on.
_ONLY_AS_KEYWORDS = ("out", "to", "state", "cache", "slack-webhook")


def run(keywords: Mapping[str, Any], encoder: Any) -> Report:
    with _session(keywords, encoder) as session:
        memory = recall_state(session)
        check_outputs(session, memory)
        judged = judge(session, memory)
    if judged.unavailable:
        raise InputError(judged.unavailable)
    notices: list[str] = []
    report = record(session, memory, judged, notices)
    return _with_summary(replace(report, notes=report.notes + notices))


def compare(systems: Sequence[Any], keywords: Mapping[str, Any], encoder: Any) -> Report:
    others = dict(keywords)
    given = systems or others.pop("results", None)
    # A list of dicts is the rows of one input. Any other list has an input for each system.
    is_many = isinstance(given, list | tuple) and not any(isinstance(x, dict) for x in given[:1])
    if not (is_many or isinstance(given, Mapping)):
        given = [] if given is None else [given]
    with _session(others, encoder) as session:
        report = comparing.compare(session, given or ())
    if session.out:
        paths = (
            str(x)
            for x in (given.values() if isinstance(given, Mapping) else given or ())
            if isinstance(x, str | os.PathLike)
        )
        save_report(report, session.out, {}, input_files(session.settings, paths))
    return _with_summary(report)


def refresh(keywords: Mapping[str, Any], encoder: Any) -> Proposal:
    with _session(keywords, encoder) as session:
        return refreshing.refresh(session)


def _with_summary(report: Report) -> Report:
    return replace(report, summary=render_summary(report))


@contextmanager
def _session(keywords: Mapping[str, Any], encoder: Any) -> Iterator[Session]:
    given = {setting_name(key): value for key, value in keywords.items() if value is not None}
    held = {
        name: value
        for name, value in given.items()
        if DECLARED[name].is_source and not isinstance(value, str | os.PathLike)
    }
    chosen = {name: "in memory" if name in held else _text(x) for name, x in given.items()}
    if encoder is not None:
        chosen["model"] = type(encoder).__name__
    settings = gather_settings(chosen, os.environ, only_chosen=_ONLY_AS_KEYWORDS)
    with open_session(
        settings if "cache" in given else replace(settings, cache="none"),
        os.environ,
        out=settings.out if "out" in given else None,
        held=held,
        supplied_encoder=None if encoder is None else SuppliedEncoder(encoder),
    ) as session:
        yield session


def _text(value: Any) -> str:
    return (
        f"{value / timedelta(hours=1):g}h" if isinstance(value, timedelta) else setting_text(value)
    )
