"""Telling a URL from a path. A URL may be signed, so it is never echoed, however it was typed."""

import re
from pathlib import Path

# A query, or a user and password.
_CREDENTIALS = r"\?[\w.%-]+=|(?:^|/)[^\s/:@]+:[^\s/@]+@[\w-]+\."
# `Path` folds the two slashes into one.
_SCHEME = r"\b(?:https?|s3a?|gs|ftp|abfss?):/+[\w\[]|://[\w\[]"
_HOST = re.compile(r"/{0,2}((?:[\w-]+\.)+[a-z]{2,}|\d+(?:\.\d+){3}|localhost)(?::\d+)?/", re.I)


def is_url(text: str) -> bool:
    return text.lower().startswith(("https://", "http://"))


def is_signed(text: str) -> bool:
    return re.search(_CREDENTIALS, text) is not None


def is_address(text: str) -> bool:
    """Whether it cannot be meant as a path."""
    return is_signed(text) or re.search(_SCHEME, text, re.IGNORECASE) is not None


def may_be_address(text: str) -> bool:
    """For a path that should exist: it starts like a host's name, and no folder has that name."""
    host = _HOST.match(text)
    return is_address(text) or bool(host and not Path(host[0]).exists())


def hide_addresses(message: str) -> str:
    return re.sub(r"""[^\s`"]+""", lambda w: "(a URL)" if is_address(w[0]) else w[0], message)
