"""Turn real queries into other kinds, by joining or wrapping them in varied ways."""

import json
from collections.abc import Callable, Sequence
from random import Random

from evaldrift.text import forms
from evaldrift.text.terms import FILLER

_JOINS = (
    "{a} Also, {b}",
    "{a}? {b}?",
    "{a} and {b}",
    "{a}, and also {b}",
    "Two things: 1) {a} 2) {b}",
    "{a}\n{b}",
    "{a}. Another question: {b}. Oh, and {c}",
    "- {a}\n- {b}\n- {c}",
    "First, {a}. Second, {b}.",
    "{a}; {b}",
)
_COMPARISONS = (
    "Compare {a} and {b}",
    "What is the difference between '{a}' and '{b}'?",
    "{a} vs {b}",
    "Which is better for me: {a}, or {b}?",
    "How does {a} differ from {b}?",
    "Is {a} the same thing as {b}?",
    "Give me the pros and cons of {a} against {b}",
    "{a} or {b}, which one?",
)
_TURNS = (
    "{name}: {text}",
    "[10:{minute:02}] {name}: {text}",
    "{name} (2:{minute:02} PM)\n{text}",
    "> {text}",
)
_REPLIES = (
    "Thanks for getting in touch, let me look into that for you.",
    "Sorry about the wait. Could you tell me a bit more?",
    "I have passed this on to the team.",
    "ok, one moment",
    "Did that work for you?",
)
_LOGS = (
    "{a}\n2026-03-{n:02} 09:14:{n:02} ERROR request {id} failed with status 502",
    "{a}\nTraceback (most recent call last):\n  File \"app.py\", line {n}\nKeyError: 'id_{id}'",
    "{a}\n```\nclient.send(id={id})\n```",
    "I get {json} and {a}",
    "{a} it says: code {id}, connection reset by peer",
    "$ curl -X POST localhost/v1/items/{id}\n{a}",
)


def _several(rng: Random, queries: Sequence[str]) -> str:
    a, b, c = rng.sample(queries, 3)
    return rng.choice(_JOINS).format(a=a, b=b, c=c)


def _comparison(rng: Random, queries: Sequence[str]) -> str:
    a, b = (query.rstrip("?.") for query in rng.sample(queries, 2))
    return rng.choice(_COMPARISONS).format(a=a, b=b)


def _thread(rng: Random, queries: Sequence[str]) -> str:
    style, lines = rng.choice(_TURNS), []
    for query in rng.sample(queries, rng.randint(2, 6)):
        for name, text in (("Customer", query), ("Agent", rng.choice(_REPLIES))):
            lines.append(style.format(name=name, text=text, minute=rng.randrange(60)))
    return rng.choice("\n\n ").join([*lines, rng.choice(queries)])


def _log(rng: Random, queries: Sequence[str]) -> str:
    number = rng.randrange(10_000)
    error = json.dumps({"error": "denied", "id": number})
    return rng.choice(_LOGS).format(a=rng.choice(queries), n=number % 28 + 1, id=number, json=error)


def _keywords(rng: Random, queries: Sequence[str]) -> str:
    words = rng.choice(queries).lower().strip("?.").split()
    terms = [word for word in words if len(word) > 2 and word not in FILLER]
    return " ".join((terms or words)[: rng.randint(2, 5)])


MAKERS: dict[str, Callable[[Random, Sequence[str]], str]] = {
    forms.LONG_PASTE: _thread,
    forms.SEVERAL_QUESTIONS: _several,
    forms.COMPARISON: _comparison,
    forms.CODE: _log,
    forms.KEYWORDS: _keywords,
}


def with_kinds(
    rng: Random, queries: Sequence[str], kinds: Sequence[str], share: float
) -> list[str]:
    """Replace about `share` of the queries by ones of these kinds, on the same subjects."""
    return [
        MAKERS[rng.choice(kinds)](rng, queries) if kinds and rng.random() < share else query
        for query in queries
    ]
