"""Refusing a URL in a setting that does not take one, before a message can quote it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from evaldrift.app.settings import DECLARED, Settings, default_value
from evaldrift.sources.path_or_url import contains_url, has_credentials, may_be_url

# These settings hold free text, in which a URL can be meant.
_FREE_TEXT = ("where", "strip-pattern", "variant", "matrix", "accept-regression")
# These settings name files that are read from this machine only.
LOCAL_FILES = ("config", "waivers", "intents", "scope")


def refuse_misplaced_urls(settings: Settings) -> Settings:
    """Make a fault of each such URL, and put the default in its place: a URL may be secret."""
    for name in DECLARED:
        if _is_misplaced_url(name, settings.value(name)):
            fix = "Download the file in an earlier step, and give its path."
            if name not in LOCAL_FILES:
                fix = "Check what it is set to: only inputs such as `prod` are fetched."
            default = {name.replace("-", "_"): default_value(name)}
            fault = f"`{name}` does not take a URL. {fix}"
            settings = replace(settings, given=settings.given - {name}, fault=fault, **default)
    return settings


def _is_misplaced_url(name: str, value: Any) -> bool:
    declared, text = DECLARED[name], str(value)
    if declared.is_source or declared.secret or name in _FREE_TEXT:
        return False
    if name in ("metric", "lower-is-better"):
        # Parsing a metric's name has turned its punctuation into underscores.
        return any(item.startswith(("http_", "https_")) for item in value or ())
    if not isinstance(value, str | Path):
        return False
    if name == "intents" and ": " in text:  # The classes are written out, as free text.
        return False
    if name == "name":
        return has_credentials(text)
    if name in LOCAL_FILES:
        return may_be_url(text)
    return contains_url(text)
