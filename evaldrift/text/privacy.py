"""Which words of a group of production queries may be published.

A word must come from several customers and must not look like a name. Logs carry no customer
id, so both are judged from the text, and doubt counts against the word.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import pairwise

from evaldrift.text.terms import FILLER, WORD, terms

_CUSTOMERS = 5
_CUSTOMERS_UNLISTED = 8  # for a word that the English word list cannot vouch for
_WITNESSES = 15  # queries from outside the group that are read for each word
_SAME_WORDING = 0.6  # Jaccard index of two queries' terms
_NEARLY_ALWAYS = 0.8

_STREETS = "street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|court|ct|place|boulevard|blvd|terrace"
_PERSONAL = re.compile(
    rf"""
    (?<![^\s\u3000-\u9fff])[^\s\u3000-\u9fff]*?(?:@|://|www\.|\w[._]\w|\d{{5}})[^\s\u3000-\u9fff]*
    | \b\d+\w?,?\ (?:\w+\ ){{1,3}}(?:{_STREETS}|close|square|crescent|gardens)\b(?:,\ \w+)?
    | \b\w+(?:straße|strasse|weg|platz|gasse)\b | \b(?:rue|calle|avenida|rua|piazza)(?:\ \w+){{1,3}}
    | \b(?:name\ is|named|mrs?|ms|dr|herr|frau|hei(?:ß|ss)e|name\ ist|appelle|llamo|chiamo)
      \.?(?:\ \w+){{1,2}}
    | (?:我叫|我是|名字是)\w{{2,3}}
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CODE = re.compile(r"[A-Za-z-]*\d[A-Za-z\d-]*")
_ARTICLES = "a an the my your our der die das den dem ein eine einen mein meine meinen meiner"
_DETERMINERS = frozenset(_ARTICLES.split())
_ABBREVIATION = re.compile("[b-df-hj-np-tv-xz]{3,4}")  # csv, pdf, sms


@dataclass(frozen=True)
class _Query:
    words: tuple[str, ...]  # as typed, without the personal details
    terms: frozenset[str]
    details: frozenset[str]  # addresses, ids and names: queries that share one share a customer
    numbers: frozenset[str]


def publishable(
    candidates: Sequence[str], texts: Sequence[str], elsewhere: Mapping[str, Sequence[str]]
) -> Iterator[str]:
    """Yield the safe candidates, in order. `elsewhere` gives the other queries with each one."""
    english = _is_english(texts)
    queries = [_read(text, english) for text in texts]
    totals = Counter(term for query in queries for term in query.terms)
    totals.update({term: len(others) for term, others in elsewhere.items()})
    for term in candidates:
        users = [query for query in queries if term in query.terms]
        if _is_safe(term, users, totals, english):
            yield term
        elif elsewhere[term]:
            witnesses = (_read(text, english) for text in elsewhere[term][:_WITNESSES])
            users += [query for query in witnesses if term in query.terms]
            if _is_safe(term, users, totals, english):
                yield term


def _is_safe(term: str, users: list[_Query], totals: Counter[str], english: bool) -> bool:
    return (
        _has_customers(users, listed=term in _english_words())
        and not _may_be_name(term, users, english)
        and not _is_one_story(term, users, totals)
    )


@cache
def _english_words() -> frozenset[str]:
    """Ordinary English words. Those that are also names, such as smith and rose, are left out."""
    listing = files(__package__).joinpath("english.json").read_text(encoding="utf-8")
    return frozenset(json.loads(listing)["words"].split()) | FILLER


def _is_english(texts: Sequence[str]) -> bool:
    words = [word for text in texts for word in WORD.findall(text.lower()) if len(word) > 3]
    return sum(word in _english_words() for word in words) > len(words) / 3


def _read(text: str, english: bool) -> _Query:
    details = {detail.lower().strip(".,;:!?()<>#\"'") for detail in _PERSONAL.findall(text)}
    rest = _CODE.sub(" ", _PERSONAL.sub(" ", text))
    words = WORD.findall(rest)
    details |= {" ".join(pair).lower() for pair in pairwise(words) if _is_full_name(pair, english)}
    numbers = frozenset(re.findall(r"\d{3,}", text))
    return _Query(tuple(words), frozenset(terms(rest)), frozenset(details), numbers)


def _is_full_name(pair: tuple[str, str], english: bool) -> bool:
    unlisted = all(len(word) > 2 and word.lower() not in _english_words() for word in pair)
    return unlisted and (english or all(word.istitle() for word in pair))


def _has_customers(queries: list[_Query], *, listed: bool) -> bool:
    """Whether enough of the queries are not a retry of an earlier one.

    One wording with many order numbers is many customers, but only an ordinary word gets that
    benefit of the doubt.
    """
    least = _CUSTOMERS if listed else _CUSTOMERS_UNLISTED
    seen: set[str] = set()
    customers: list[_Query] = []
    for query in queries:
        alike = (other for other in customers if _same_wording(query, other))
        retry = any(not (listed and _other_order(query, other)) for other in alike)
        if not retry and seen.isdisjoint(query.details):
            customers.append(query)
            if len(customers) >= least:
                return True
        seen |= query.details
    return False


def _same_wording(a: _Query, b: _Query) -> bool:
    return len(a.terms & b.terms) >= _SAME_WORDING * len(a.terms | b.terms)


def _other_order(a: _Query, b: _Query) -> bool:
    return bool(a.numbers and b.numbers) and a.numbers.isdisjoint(b.numbers)


def _is_one_story(term: str, users: list[_Query], totals: Counter[str]) -> bool:
    """However a story is reworded, its own words keep appearing together and nowhere else."""
    together = Counter(other for query in users for other in query.terms if other != term)
    companions = [
        other
        for other, count in together.items()
        if count >= _NEARLY_ALWAYS * max(len(users), totals[other])
    ]
    if len(companions) >= 2:
        return True
    # A full name is a story of two words, side by side, and at least one is no ordinary word.
    pairs = [{term, other} for other in companions if not {term, other} <= _english_words()]
    adjacent = sum(
        any({a.lower(), b.lower()} in pairs for a, b in pairwise(query.words)) for query in users
    )
    return adjacent >= _NEARLY_ALWAYS * len(users)


def _may_be_name(term: str, users: list[_Query], english: bool) -> bool:
    """A name is capitalised, or is no ordinary word, and nobody says "the" or "my" before it."""
    uses = [pair for query in users for pair in pairwise(query.words) if pair[1].lower() == term]
    introduced = sum(before.lower() in _DETERMINERS for before, _ in uses)
    if introduced >= max(2, len(uses) / 4) or _ABBREVIATION.fullmatch(term):
        return False
    capitalised = sum(word.istitle() for _, word in uses) > len(uses) / 2
    return capitalised or (english and term not in _english_words())
