"""Which words and phrases of production queries may be published.

What many customers say is not private. User ids tell how many there are. Without them, nothing
in the text tells "the Okafor flight" from "the Denver flight", so whatever could be a name must
be in more differently worded queries than one customer is likely to write.
"""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import islice

from evaldrift.text.countries import COUNTRIES_AND_STATES
from evaldrift.text.credentials import mask_credentials
from evaldrift.text.language import english_words
from evaldrift.text.terms import Phrase, is_han, is_term, lowered, tokens
from evaldrift.text.word_index import WordIndex, contains_phrase

_LEAST_CUSTOMERS = 5
_LEAST_WORDINGS_IF_SENSITIVE = 20  # This applies to what could be a name or one customer's story.
_MOST_QUERIES_READ = 200  # for each phrase
_SAME_WORDING = 0.6  # Jaccard index of two queries' terms
_NEARLY_ALWAYS = 0.8

_STREETS = "street|st|road|rd|avenue|ave|lane|ln|drive|dr|way|court|ct|place|boulevard|blvd|terrace"
# Personal details, in the order of the pattern's lines:
# - an e-mail address, link, file name or long id: "jo@example.com", "scan_2.pdf", "A12345"
# - an English street address: "12 Baker Street, London"
# - a street in another language: "Hauptstraße", "rue de Rivoli"
# - an introduction or a title with a name: "name is Jo Bloggs", "Mrs. Okafor", "我叫王伟"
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
# Any token with a digit in it, such as "AB-12".
_CODE = re.compile(r"[A-Za-z-]*\d[A-Za-z\d-]*")
_ABBREVIATION = re.compile("[b-df-hj-np-tv-xz]{3,4}")  # csv, pdf, sms


@dataclass(frozen=True)
class _Query:
    words: Phrase  # without the personal details
    terms: frozenset[str]
    details: frozenset[str]  # addresses, ids and names: queries that share one share a customer
    numbers: frozenset[str]


class PublishableWords:
    """Decides whether a phrase may be published, from the production queries in `index`.

    `senders` gives the user ids that sent each text, and None for a sender who is unknown.
    `public` holds the team's own queries, which are no secret.
    """

    def __init__(
        self,
        index: WordIndex,
        senders: Mapping[str, Collection[Hashable]] | None = None,
        public: Iterable[str] = (),
    ) -> None:
        self._index = index
        self._senders = senders or {}
        self._public = WordIndex(public)
        self._parse_query = cache(_parse_query)
        self._verdicts: dict[Phrase, bool] = {}

    def allows(self, phrase: Phrase) -> bool:
        if phrase not in self._verdicts:
            self._verdicts[phrase] = self._decide(phrase)
        return self._verdicts[phrase]

    def _decide(self, phrase: Phrase) -> bool:
        if any(self._public.texts_with_phrase(phrase)):
            return True
        if len(phrase) > 1 and not all(self.allows((word,)) for word in phrase if is_term(word)):
            return False
        # The phrase as a whole must be common too, since common words can spell out a rare story.
        return self._is_widespread(phrase)

    def may_be_name(self, word: str) -> bool:
        """Whether the word is not ordinary English, or is usually written with a capital."""
        if word in COUNTRIES_AND_STATES or _ABBREVIATION.fullmatch(word):
            return False
        if word not in english_words():
            return True
        lower = capitalised = 0
        for text in self._index.texts_with_term[word][:_MOST_QUERIES_READ]:
            position = self._index.words[text].index(word)
            if self._index.words_as_typed[text][position].islower():
                lower += 1
            elif position > 0:  # The first word has a capital whatever it is.
                capitalised += 1
        return lower <= capitalised

    def _is_widespread(self, phrase: Phrase) -> bool:
        """Whether enough customers wrote the phrase.

        Known users are counted first. Queries without a user id make up the rest, and each
        different wording among them counts as one customer.
        """
        texts = list(islice(self._index.texts_with_phrase(phrase), _MOST_QUERIES_READ))
        users = self._count_users(phrase, texts)
        if users >= _LEAST_CUSTOMERS:
            return True
        anonymous = [text for text in texts if None in self._senders.get(text, (None,))]
        if users + len(anonymous) < _LEAST_CUSTOMERS:
            return False
        parsed = map(self._parse_query, anonymous)
        queries = (query for query in parsed if contains_phrase(query.words, phrase))
        if " ".join(phrase) in COUNTRIES_AND_STATES:
            return users + len(list(islice(queries, _LEAST_CUSTOMERS))) >= _LEAST_CUSTOMERS
        inseparable = self._inseparable_terms(phrase, texts)
        if len(phrase) == 1 and self._is_half_a_name(phrase[0], inseparable, texts):
            return False
        ordinary = len(inseparable) < 2 and not any(map(self.may_be_name, filter(is_term, phrase)))
        needed = _LEAST_CUSTOMERS if ordinary else _LEAST_WORDINGS_IF_SENSITIVE
        least = needed - users
        return len(anonymous) >= least and _has_enough_wordings(queries, least, ordinary)

    def _count_users(self, phrase: Phrase, texts: list[str]) -> int:
        """Count the known users who wrote the phrase outside a personal detail, up to enough."""
        users: set[Hashable] = set()
        for text in texts:
            new = set(self._senders.get(text, ())) - users - {None}
            if new and contains_phrase(self._parse_query(text).words, phrase):
                users |= new
                if len(users) >= _LEAST_CUSTOMERS:
                    break
        return len(users)

    def _inseparable_terms(self, phrase: Phrase, texts: list[str]) -> list[str]:
        """Return the terms that nearly always appear with the phrase, and hardly anywhere else.

        Several such terms suggest one customer's story, told in different wordings.
        """
        together = Counter(term for text in texts for term in self._index.terms[text])
        return [
            term
            for term, count in together.items()
            if count >= _NEARLY_ALWAYS * len(texts)
            and count
            >= _NEARLY_ALWAYS * min(len(self._index.texts_with_term[term]), _MOST_QUERIES_READ)
            and term not in phrase
            and any(term in self._parse_query(text).terms for text in texts)
        ]

    def _is_half_a_name(self, word: str, inseparable: list[str], texts: list[str]) -> bool:
        """Whether the word nearly always stands beside another unknown word, as in a full name."""
        if is_han(word) or word in english_words():
            return False
        others = (other for other in inseparable if other not in english_words())
        pairs = [pair for other in others for pair in ((word, other), (other, word))]
        adjacent = 0
        for text in texts:
            if any(contains_phrase(self._index.words[text], pair) for pair in pairs):
                adjacent += 1
        return adjacent >= _NEARLY_ALWAYS * len(texts)


def _parse_query(text: str) -> _Query:
    details = {detail.lower().strip(".,;:!?()<>#\"'") for detail in _PERSONAL.findall(text)}
    rest = _PERSONAL.sub(" . ", text) if details else text
    numbers = frozenset(re.findall(r"\d{3,}", text))
    words = lowered(tokens(_CODE.sub(" . ", mask_credentials(rest))))
    return _Query(words, frozenset(filter(is_term, words)), frozenset(details), numbers)


def _has_enough_wordings(queries: Iterable[_Query], least: int, ordinary: bool) -> bool:
    """Whether at least `least` of the queries seem to come from different customers.

    A query is taken for an earlier customer's if it is worded alike or shares a personal detail.
    For an `ordinary` phrase, one wording with different order numbers counts as different
    customers.
    """
    seen_details: set[str] = set()
    customers: list[_Query] = []
    for query in queries:
        alike = (other for other in customers if _same_wording(query, other))
        if ordinary:
            alike = (other for other in alike if not _have_different_numbers(query, other))
        is_retry = any(alike)
        if not is_retry and seen_details.isdisjoint(query.details):
            customers.append(query)
            if len(customers) >= least:
                return True
        seen_details |= query.details
    return False


def _same_wording(query: _Query, other: _Query) -> bool:
    shared = len(query.terms & other.terms)
    return shared >= _SAME_WORDING * (len(query.terms) + len(other.terms) - shared)


def _have_different_numbers(query: _Query, other: _Query) -> bool:
    return bool(query.numbers and other.numbers) and query.numbers.isdisjoint(other.numbers)
