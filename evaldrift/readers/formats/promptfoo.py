"""Read the tests of a promptfoo config: its own, its scenarios', and those in other files."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from evaldrift.errors import InputError
from evaldrift.readers import limits
from evaldrift.readers.fields import Row
from evaldrift.readers.formats.promptfoo_references import SCHEME, Referrer
from evaldrift.readers.formats.streams import Broken, Place, Rows, open_text
from evaldrift.readers.values import BadRow
from evaldrift.records import SourceFile

Opener = Callable[[SourceFile], Rows]

_PATH_OR_URL = re.compile(r"file://.*|\w+://\S+|\S+\.(?:csv|jsonl?|ya?ml|xlsx)")
_KEYS_OF_A_TEST = {"vars", "assert", "metadata"}


class Reference(str):
    """A path that stands where promptfoo takes one. The same text in a log is only a query."""


class Scenario(Row):
    """Each of its `tests` is run with each of its `config`."""


def is_config(document: Row) -> bool:
    if "results" in document:
        return False
    runs = "prompts" in document and not {"providers", "targets"}.isdisjoint(document)
    entries = [*_as_list(document.get("tests")), *_as_list(document.get("scenarios"))]
    return runs or isinstance(document.get("tests"), str) or any(map(_needs_expanding, entries))


def entries_of(config: Row) -> list[Any]:
    if isinstance(config.get("config"), list) and "tests" in config:  # The file is one scenario.
        return [Scenario(config)]
    entries: list[Any] = []
    for key in ("tests", "scenarios"):
        value = config.get(key)
        entries += [Reference(value)] if isinstance(value, str) else _as_list(value)
    return marked(entries)


def marked(entries: list[Any]) -> list[Any]:
    """Wrap the references and scenarios in a list of tests, so that `expanded` follows them."""
    if any(map(_needs_expanding, entries)):
        return list(map(_mark, entries))
    return entries


def expanded(file: SourceFile, parse: Callable[[], Rows], open_rows: Opener) -> Rows:
    """Yield the file's rows, with each reference and scenario replaced by its tests."""
    referrer = Referrer(file)
    for place, row in parse():
        if isinstance(row, Reference | Scenario) or (type(row) is dict and "vars" in row):
            yield from _tests_at(place, row, referrer, open_rows)
        else:
            yield place, row


def _as_list(value: Any) -> list[Any]:
    if value is None:
        return []
    return value if isinstance(value, list) else [value]


def _needs_expanding(entry: Any) -> bool:
    if isinstance(entry, dict):
        generator = str(entry.get("path")).startswith(SCHEME)
        return "vars" in entry or {"config", "tests"} <= entry.keys() or generator
    return isinstance(entry, str) and bool(_PATH_OR_URL.fullmatch(entry))


def _mark(entry: Any) -> Any:
    if not _needs_expanding(entry):
        return entry
    if isinstance(entry, str):
        return Reference(entry)
    if "vars" not in entry:
        return Scenario(entry) if "tests" in entry else Reference(entry["path"])
    # The entry is changed in place, since a YAML test's line is looked up by its identity.
    variables = entry["vars"]
    if isinstance(variables, str) and _PATH_OR_URL.fullmatch(variables):
        entry["vars"] = Reference(variables)
    elif isinstance(variables, dict):
        for name, value in variables.items():
            if isinstance(value, str) and value.startswith(SCHEME):
                variables[name] = Reference(value)
    return entry


def _tests_at(place: Place, entry: Any, referrer: Referrer, open_rows: Opener) -> Rows:
    try:
        for within, test in _tests(entry, referrer, open_rows):
            full_place = f"{place} ({within})" if within else place
            yield full_place, test
    except BadRow as error:
        raise InputError(f"{referrer.file.name}:{place}: {error}.") from None


def _tests(entry: Any, referrer: Referrer, open_rows: Opener) -> Iterator[tuple[str, Any]]:
    """Yield each test, after its place if that is in another file, or else after ""."""
    if isinstance(entry, Reference):
        for other in referrer.follow(entry):
            for place, row in open_rows(other.file):
                _count_test(referrer)
                for at, test in _tests_at(place, _as_test(_mark(row)), other, open_rows):
                    yield f"{other.file.name}:{at}", test
    elif isinstance(entry, Scenario):
        configs = _tests_in_list(entry["config"], referrer, open_rows)
        tests = _tests_in_list(entry["tests"], referrer, open_rows)
        for _, config in configs or [("", {})]:
            for within, test in tests:
                _count_test(referrer)
                yield within, _merged(config, test)
    elif isinstance(entry, dict) and isinstance(entry.get("vars"), Reference):
        for within, test in _tests(entry["vars"], referrer, open_rows):
            yield within, _merged(entry | {"vars": {}}, test)
    elif isinstance(entry, dict) and isinstance(variables := entry.get("vars"), dict):
        filled = {name: _variable(value, referrer) for name, value in variables.items()}
        yield "", entry | {"vars": filled}
    else:
        yield "", entry


def _tests_in_list(entries: Any, referrer: Referrer, open_rows: Opener) -> list[tuple[str, Any]]:
    tests: list[tuple[str, Any]] = []
    for entry in _as_list(entries):
        tests += _tests(_mark(entry), referrer, open_rows)
    return tests


def _count_test(referrer: Referrer) -> None:
    referrer.usage.tests += 1
    if referrer.usage.tests > limits.MAX_EXPANDED_TESTS:
        raise BadRow(
            f"this makes more tests than the limit of {limits.MAX_EXPANDED_TESTS:,}. "
            "Give the queries as eval in a file of their own"
        )


def _as_test(row: Any) -> Any:
    """A table's columns are a test's variables, except those that start with `__`."""
    if type(row) is not dict or not _KEYS_OF_A_TEST.isdisjoint(row):
        return row
    test = {"vars": {key: value for key, value in row.items() if not key.startswith("__")}}
    for key, value in row.items():
        if key.startswith("__metadata:"):
            test.setdefault("metadata", {})[key.removeprefix("__metadata:")] = value
    return _mark(test)


def _merged(config: Any, test: Any) -> Any:
    if not isinstance(config, dict) or not isinstance(test, dict):
        return config if isinstance(config, Broken) else test
    shared = {key: config[key] for key in ("vars", "metadata") if isinstance(config.get(key), dict)}
    own = {key: test[key] for key in shared if isinstance(test.get(key), dict)}
    return test | {key: values | own.get(key, {}) for key, values in shared.items()}


def _variable(value: Any, referrer: Referrer) -> Any:
    """Replace a text file's path with its content. Another path matters only as the query."""
    if not isinstance(value, Reference):
        return value
    known, key = referrer.usage.variables, (referrer.file.path, str(value))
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
