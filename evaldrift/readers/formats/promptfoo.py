"""The tests of a promptfoo config: its own, those of its scenarios, and those in other files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers import limits
from evaldrift.readers.fields import Row
from evaldrift.readers.formats.references import SCHEME, Referrer
from evaldrift.readers.formats.streams import Broken, Place, Rows, open_text
from evaldrift.readers.values import BadRow
from evaldrift.records import SourceFile

Opener = Callable[[SourceFile], Rows]

_ELSEWHERE = re.compile(r"file://.*|\w+://\S+|\S+\.(?:csv|jsonl?|ya?ml|xlsx)")
_OF_A_TEST = {"vars", "assert", "metadata"}


class Reference(str):
    """A path that stands where promptfoo takes one. The same text in a log is only a query."""


class Scenario(Row):
    """Each of its `tests` is run with each of its `config`."""


def is_config(document: Row) -> bool:
    if "results" in document:
        return False
    runs = "prompts" in document and not {"providers", "targets"}.isdisjoint(document)
    entries = [*_listed(document.get("tests")), *_listed(document.get("scenarios"))]
    return runs or isinstance(document.get("tests"), str) or any(map(_is_entry, entries))


def entries_of(config: Row) -> list[Any]:
    if isinstance(config.get("config"), list) and "tests" in config:  # a file of one scenario
        return [Scenario(config)]
    parts = (config.get("tests"), config.get("scenarios"))
    return marked([e for p in parts for e in _listed(Reference(p) if isinstance(p, str) else p)])


def marked(entries: list[Any]) -> list[Any]:
    """A list of tests, with what needs following marked for `expanded`."""
    return list(map(_mark, entries)) if any(map(_is_entry, entries)) else entries


def expanded(file: SourceFile, parse: Callable[[], Rows], open_rows: Opener) -> Rows:
    """The file's rows, with each reference and scenario replaced by its tests."""
    referrer = Referrer(file)
    for place, row in parse():
        if isinstance(row, Reference | Scenario) or (type(row) is dict and "vars" in row):
            yield from _tests_at(place, row, referrer, open_rows)
        else:
            yield place, row


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] * (value is not None)


def _is_entry(entry: Any) -> bool:
    if isinstance(entry, dict):
        generator = str(entry.get("path")).startswith(SCHEME)
        return "vars" in entry or {"config", "tests"} <= entry.keys() or generator
    return isinstance(entry, str) and bool(_ELSEWHERE.fullmatch(entry))


def _mark(entry: Any) -> Any:
    if not _is_entry(entry):
        return entry
    if isinstance(entry, str):
        return Reference(entry)
    if "vars" not in entry:
        return Scenario(entry) if "tests" in entry else Reference(entry["path"])
    # In place, since a YAML test's line is known by its identity.
    if isinstance(variables := entry["vars"], str) and _ELSEWHERE.fullmatch(variables):
        entry["vars"] = Reference(variables)
    for name, value in variables.items() if isinstance(variables, dict) else ():
        if isinstance(value, str) and value.startswith(SCHEME):
            variables[name] = Reference(value)
    return entry


def _tests_at(place: Place, entry: Any, referrer: Referrer, open_rows: Opener) -> Rows:
    try:
        for within, test in _tests(entry, referrer, open_rows):
            yield f"{place} ({within})" if within else place, test
    except BadRow as error:
        raise InputError(f"{referrer.file.name}:{place}: {error}.") from None


def _tests(entry: Any, referrer: Referrer, open_rows: Opener) -> Iterator[tuple[str, Any]]:
    """Each test, and its place if that is in another file."""
    if isinstance(entry, Reference):
        for other in referrer.follow(entry):
            for place, row in open_rows(other.file):
                _count(referrer)
                for at, test in _tests_at(place, _as_test(_mark(row)), other, open_rows):
                    yield f"{other.file.name}:{at}", test
    elif isinstance(entry, Scenario):
        configs, tests = (
            [t for item in _listed(entry[key]) for t in _tests(_mark(item), referrer, open_rows)]
            for key in ("config", "tests")
        )
        for _, config in configs or [("", {})]:
            for within, test in tests:
                _count(referrer)
                yield within, _merged(config, test)
    elif isinstance(entry, dict) and isinstance(entry.get("vars"), Reference):
        for within, test in _tests(entry["vars"], referrer, open_rows):
            yield within, _merged(entry | {"vars": {}}, test)
    elif isinstance(entry, dict) and isinstance(variables := entry.get("vars"), dict):
        yield "", entry | {"vars": {k: _variable(v, referrer) for k, v in variables.items()}}
    else:
        yield "", entry


def _count(referrer: Referrer) -> None:
    referrer.spent.tests += 1
    if referrer.spent.tests > limits.MAX_EXPANDED_TESTS:
        raise BadRow(
            f"this makes more tests than the limit of {limits.MAX_EXPANDED_TESTS:,}. "
            "Give the queries as eval in a file of their own"
        )


def _as_test(row: Any) -> Any:
    """A table's columns are a test's variables, but for those that start with `__`."""
    if type(row) is not dict or not _OF_A_TEST.isdisjoint(row):
        return row
    about = {k.partition(":")[2]: v for k, v in row.items() if k.startswith("__metadata:")}
    variables = {key: value for key, value in row.items() if not key.startswith("__")}
    return _mark({"vars": variables} | ({"metadata": about} if about else {}))


def _merged(config: Any, test: Any) -> Any:
    if not isinstance(config, dict) or not isinstance(test, dict):
        return config if isinstance(config, Broken) else test
    shared = {key: config[key] for key in ("vars", "metadata") if isinstance(config.get(key), dict)}
    own = {key: test[key] for key in shared if isinstance(test.get(key), dict)}
    return test | {key: values | own.get(key, {}) for key, values in shared.items()}


def _variable(value: Any, referrer: Referrer) -> Any:
    """A text file's content. Another path stays, and matters only if it is taken for the query."""
    if not isinstance(value, Reference):
        return value
    known, key = referrer.spent.variables, (referrer.file.path, str(value))
    if key not in known and value.lower().endswith((".txt", ".md")):
        with suppress(BadRow):
            texts = [_text_of(other.file) for other in referrer.follow(value)]
            known[key] = texts[0] if len(texts) == 1 else texts
    return known.setdefault(key, str(value))


def _text_of(file: SourceFile) -> str:
    with open_text(file) as stream:
        text = stream.read(limits.MAX_ROW_CHARS + 1)
    if len(text) > limits.MAX_ROW_CHARS:
        raise limits.row_too_long(file.name)
    return text
