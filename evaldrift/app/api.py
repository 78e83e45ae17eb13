"""The Python API. It turns keywords into settings and does a command's work, unpublished."""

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
    inputs = _one_input_per_system(systems or others.pop("results", None))
    with _session(others, encoder) as session:
        report = comparing.compare(session, inputs)
    if session.out:
        values = inputs.values() if isinstance(inputs, Mapping) else inputs
        paths = [str(value) for value in values if _is_path(value)]
        save_report(report, session.out, {}, input_files(session.settings, paths))
    return _with_summary(report)


def refresh(keywords: Mapping[str, Any], encoder: Any) -> Proposal:
    with _session(keywords, encoder) as session:
        return refreshing.refresh(session)


def _one_input_per_system(given: Any) -> Sequence[Any] | Mapping[str, Any]:
    if given is None:
        return ()
    if isinstance(given, Mapping):
        return given or ()
    if not isinstance(given, list | tuple):
        return [given]
    if given and isinstance(given[0], dict):  # These are the rows of a single input.
        return [given]
    return given


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _with_summary(report: Report) -> Report:
    return replace(report, summary=render_summary(report))


@contextmanager
def _session(keywords: Mapping[str, Any], encoder: Any) -> Iterator[Session]:
    given = {setting_name(key): value for key, value in keywords.items() if value is not None}
    held, chosen = {}, {}
    for name, value in given.items():
        if DECLARED[name].is_source and not _is_path(value):
            held[name] = value
            chosen[name] = "in memory"
        else:
            chosen[name] = _text(value)
    if encoder is not None:
        chosen["model"] = type(encoder).__name__
    settings = gather_settings(chosen, os.environ, only_chosen=_ONLY_AS_KEYWORDS)
    if "cache" not in given:
        settings = replace(settings, cache="none")
    with open_session(
        settings,
        os.environ,
        out=settings.out if "out" in given else None,
        in_memory=held,
        supplied_encoder=None if encoder is None else SuppliedEncoder(encoder),
    ) as session:
        yield session


def _text(value: Any) -> str:
    if isinstance(value, timedelta):
        return f"{value / timedelta(hours=1):g}h"
    return setting_text(value)
