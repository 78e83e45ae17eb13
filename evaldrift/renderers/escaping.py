"""Escaping for Markdown, HTML, Slack and CI logs, so that users' text is never obeyed."""

import html
import re

# Control characters, line and paragraph separators, direction overrides and lone surrogates.
_INVISIBLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# This matches a span in backticks, a word, or a backtick that has no partner.
_SPAN_OR_WORD = re.compile(r"`([^`]+)`|([^\s`]+)|`")
# All of Markdown's syntax is ASCII. An underscore inside a word is not emphasis.
_HARMLESS = re.compile(r"(?:[^\x00-\x7f]|[a-zA-Z0-9.,;:%()'\"+=/?!-]|(?<=[a-z])_(?=[a-z]))+|\(?<1%")
# GitHub turns these into links, emoji, and references to issues and commits.
_AUTOLINKED = re.compile(r"://|www\.|:\S+:|\bgh-\d|[0-9a-f]{7}", re.IGNORECASE)
# A name such as nDCG@10 holds an @, but mentions nobody.
_METRIC = re.compile(r"[a-z]+@\d+[.,:]?", re.IGNORECASE)


def printable(text: str) -> str:
    return _INVISIBLE.sub(" ", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def log_text(text: str) -> str:
    """The runner obeys `::command::` at the start of a line and `##[command]` anywhere in it."""
    return re.sub(r":(?=:)|#(?=#\[)", r"\g<0> ", printable(text))


def markdown_text(text: str, *, in_table: bool = False) -> str:
    """Only a code span stops GitHub from linking and pinging, so anything doubtful goes in one."""
    shown = _SPAN_OR_WORD.sub(_escape_span_or_word, one_line(text))
    # Two spans that touch would fuse into a longer run of backticks.
    shown = shown.replace("``", "` `")
    return shown.replace("|", "\\|") if in_table else shown


def _escape_span_or_word(match: re.Match[str]) -> str:
    span, word = match.groups()
    if span is not None:
        return f"`{span}`"
    if word is None:
        return "'"  # A lone backtick would open a span.
    is_plain = _HARMLESS.fullmatch(word) and not _AUTOLINKED.search(word)
    if is_plain or _METRIC.fullmatch(word):
        return html.escape(word, quote=False)
    return f"`{word}`"


def html_text(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(one_line(text)))


def slack_text(text: str) -> str:
    return html.escape(one_line(text), quote=False)
