"""Find the prompts that an app writes for itself, such as "Write a title for this chat: …".

They share their opening or their ending, and each quotes a query that has a row of its own. Both
signs are needed. A template alone may be around the only copy of a user's question, and what users
paste has no template.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain
from os.path import commonprefix

import numpy as np

from evaldrift.readers.traffic.log import Log

_TEMPLATE_CHARACTERS = 32
_ROWS_SEARCHED = 2000
_LEAST_PROMPTS = 10  # among the rows searched
_EXAMPLES = 50
_QUOTING_SHARE = 0.8  # Some quote a query from before the log's start.
_LONGEST_SEARCHED = 20_000  # characters
# A quoted query lies between line ends, tags or quotation marks, perhaps after a speaker's name.
_BORDER = re.compile(r"\n|\\n|</?[\w |]+>|[\"“”`]")
_LABEL = re.compile(r"^[^:]*:\s*")


def find_app_prompts(log: Log, rows: np.ndarray) -> np.ndarray:
    """Return those of `rows` that are the app's own prompts."""
    long_rows = rows[log.scan.text_lengths[rows] > _TEMPLATE_CHARACTERS]
    texts_by_edge = defaultdict(list)
    for row in long_rows[:: len(long_rows) // _ROWS_SEARCHED + 1].tolist():
        text = log.store.get(row).text
        for edge in _edges(text):
            texts_by_edge[edge].append(text)
    groups = {edge: own for edge, own in texts_by_edge.items() if len(own) >= _LEAST_PROMPTS}
    if not groups:
        return rows[:0]
    logged = np.sort(log.scan.text_hashes[log.has_query])
    templates = {edge for edge, texts in groups.items() if _quote_other_rows(texts, logged)}
    if not templates:
        return rows[:0]
    texts = (log.store.get(row).text for row in long_rows.tolist())
    return long_rows[[not templates.isdisjoint(_edges(text)) for text in texts]]


def _edges(text: str) -> tuple[str, str]:
    return text[:_TEMPLATE_CHARACTERS], text[-_TEMPLATE_CHARACTERS:]


def _quote_other_rows(texts: list[str], logged: np.ndarray) -> bool:
    """`logged` holds the hashes of all the log's queries, in ascending order."""
    different = sorted(set(texts))
    examples = different[:: len(different) // _EXAMPLES + 1]
    if len(examples) < _LEAST_PROMPTS:
        return False
    opening = len(commonprefix(examples))
    ending = len(commonprefix([text[::-1] for text in examples]))
    quotes = []
    for text in examples:
        parts = {text[opening : len(text) - ending].strip(), *quoted_parts(text)}
        quotes.append(_among(logged, parts - {text, ""}))
    # A part that most of them share is the template's, even if some user has typed it too.
    uses = Counter(chain.from_iterable(quotes))
    quoting = sum(any(2 * uses[quote] < len(examples) for quote in own) for own in quotes)
    return quoting >= _QUOTING_SHARE * len(examples)


def quoted_parts(text: str) -> Iterable[str]:
    """Yield the text, and each part of it that could be a query which a prompt quotes."""
    text = text[:_LONGEST_SEARCHED]
    for part in (text, *text.splitlines(), *_BORDER.split(text)):
        yield part.strip()
        yield _LABEL.sub("", part).strip()


def _among(logged: np.ndarray, parts: set[str]) -> list[int]:
    hashes = np.array(list(map(hash, parts)), np.int64)
    places = np.searchsorted(logged, hashes).clip(max=len(logged) - 1)
    return hashes[logged[places] == hashes].tolist()
