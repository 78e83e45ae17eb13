"""Which words and phrases of production queries may be published.

What many customers say is not private. User ids tell how many there are. Without them, nothing
in the text tells "the Okafor flight" from "the Denver flight", so whatever could be a name must
be in more differently worded queries than one customer is likely to write.
"""

import json
import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import islice

from evaldrift.text.credentials import mask_credentials
from evaldrift.text.log import Log, holds
from evaldrift.text.places import PLACES
from evaldrift.text.terms import Phrase, is_han, is_term, lowered, tokens

_CUSTOMERS = 5
_CROWD = 20  # wordings, for what could be a name or one customer's story
_WITNESSES = 200  # queries that are read for each phrase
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
_ABBREVIATION = re.compile("[b-df-hj-np-tv-xz]{3,4}")  # csv, pdf, sms


@dataclass(frozen=True)
class _Query:
    words: Phrase  # without the personal details
    terms: frozenset[str]
    details: frozenset[str]  # addresses, ids and names: queries that share one share a customer
    numbers: frozenset[str]


class Privacy:
    """Judges phrases against one log.

    `senders` gives the user ids that sent each text, and None for a sender who is unknown.
    `public` holds the team's own queries, which are no secret.
    """

    def __init__(
        self,
        log: Log,
        senders: Mapping[str, Collection[Hashable]] | None = None,
        public: Iterable[str] = (),
    ) -> None:
        self._log, self._senders, self._public = log, senders or {}, Log(public)
        self._read = cache(_read)
        self._verdicts: dict[Phrase, bool] = {}

    def allows(self, phrase: Phrase) -> bool:
        """A phrase needs customers of its own: common words can spell out a rare story."""
        if phrase not in self._verdicts:
            self._verdicts[phrase] = any(self._public.having(phrase)) or (
                (len(phrase) == 1 or all(self.allows((w,)) for w in phrase if is_term(w)))
                and self._is_widespread(phrase)
            )
        return self._verdicts[phrase]

    def may_be_name(self, word: str) -> bool:
        """It is no ordinary English word, or people write it with a capital."""
        if word in PLACES or _ABBREVIATION.fullmatch(word):
            return False
        if word not in _english_words():
            return True
        lower = capitalised = 0
        for text in self._log.texts_with[word][:_WITNESSES]:
            at, typed = self._log.words[text].index(word), self._log.typed[text]
            if typed[at].islower():
                lower += 1
            elif at:  # the first word has a capital whatever it is
                capitalised += 1
        return lower <= capitalised

    def _is_widespread(self, phrase: Phrase) -> bool:
        texts = list(islice(self._log.having(phrase), _WITNESSES))
        users = self._users(phrase, texts)
        if users >= _CUSTOMERS:
            return True
        anonymous = [text for text in texts if None in self._senders.get(text, (None,))]
        if users + len(anonymous) < _CUSTOMERS:
            return False
        queries = (query for query in map(self._read, anonymous) if holds(query.words, phrase))
        if " ".join(phrase) in PLACES:
            return users + len(list(islice(queries, _CUSTOMERS))) >= _CUSTOMERS
        companions = self._companions(phrase, texts)
        if len(phrase) == 1 and self._is_half_a_name(phrase[0], companions, texts):
            return False
        ordinary = len(companions) < 2 and not any(map(self.may_be_name, filter(is_term, phrase)))
        least = (_CUSTOMERS if ordinary else _CROWD) - users
        return len(anonymous) >= least and _has_wordings(queries, least, ordinary)

    def _users(self, phrase: Phrase, texts: list[str]) -> int:
        """How many known users wrote it, other than in an address or the like. Stops at enough."""
        users: set[Hashable] = set()
        for text in texts:
            new = set(self._senders.get(text, ())) - users - {None}
            if new and holds(self._read(text).words, phrase):
                users |= new
                if len(users) >= _CUSTOMERS:
                    break
        return len(users)

    def _companions(self, phrase: Phrase, texts: list[str]) -> list[str]:
        """However a story is reworded, its own words keep appearing together and nowhere else."""
        together = Counter(term for text in texts for term in self._log.terms[text])
        return [
            term
            for term, count in together.items()
            if count >= _NEARLY_ALWAYS * len(texts)
            and count >= _NEARLY_ALWAYS * min(len(self._log.texts_with[term]), _WITNESSES)
            and term not in phrase
            and any(term in self._read(text).terms for text in texts)
        ]

    def _is_half_a_name(self, word: str, companions: list[str], texts: list[str]) -> bool:
        """Two unknown words that are never apart are a full name, however often it is said."""
        if is_han(word) or word in _english_words():
            return False
        others = (other for other in companions if other not in _english_words())
        pairs = [pair for other in others for pair in ((word, other), (other, word))]
        adjacent = sum(any(holds(self._log.words[text], pair) for pair in pairs) for text in texts)
        return adjacent >= _NEARLY_ALWAYS * len(texts)


@cache
def _english_words() -> frozenset[str]:
    """Ordinary English words. Those that are also names, such as smith and rose, are left out."""
    listing = files(__package__).joinpath("english.json").read_text(encoding="utf-8")
    return frozenset(json.loads(listing)["words"].split())


def _read(text: str) -> _Query:
    details = {detail.lower().strip(".,;:!?()<>#\"'") for detail in _PERSONAL.findall(text)}
    rest = _PERSONAL.sub(" . ", text) if details else text
    numbers = frozenset(re.findall(r"\d{3,}", text))
    words = lowered(tokens(_CODE.sub(" . ", mask_credentials(rest))))
    return _Query(words, frozenset(filter(is_term, words)), frozenset(details), numbers)


def _has_wordings(queries: Iterable[_Query], least: int, ordinary: bool) -> bool:
    """Whether `least` of the queries are not a retry of an earlier one.

    One wording with many order numbers is many customers, but only an ordinary word gets that
    benefit of the doubt.
    """
    seen: set[str] = set()
    customers: list[_Query] = []
    for query in queries:
        alike = (other for other in customers if _same_wording(query, other))
        retry = any(not (ordinary and _other_order(query, other)) for other in alike)
        if not retry and seen.isdisjoint(query.details):
            customers.append(query)
            if len(customers) >= least:
                return True
        seen |= query.details
    return False


def _same_wording(a: _Query, b: _Query) -> bool:
    shared = len(a.terms & b.terms)
    return shared >= _SAME_WORDING * (len(a.terms) + len(b.terms) - shared)


def _other_order(a: _Query, b: _Query) -> bool:
    return bool(a.numbers and b.numbers) and a.numbers.isdisjoint(b.numbers)
