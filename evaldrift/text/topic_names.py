"""Names for production's topics, such as "export receipts as csv", that are safe to publish."""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, product
from statistics import fmean

from evaldrift.text.log import Log, holds
from evaldrift.text.privacy import Privacy
from evaldrift.text.terms import FILLER, Phrase, clip, is_han, is_variant, sample

_MAX_GROUP, _MAX_BACKGROUND = 50, 4000  # a sample can only undercount a word's customers
_CANDIDATES = 8
_WEAKEST = 1 / 6  # of the best word's score
_TYPICAL = 0.2  # the least share of a topic that a word of its name speaks for
_TOGETHER = 0.4  # the least share of a word's uses that a phrase accounts for
_LONGEST_PHRASE, _LONGEST_TEXT = 4, 30  # words and characters, so that no long query is quoted
_SECOND_PHRASE = 0.5  # of the best word's score, for a phrase to be added to a full one
# Cosines of two topics' word scores. The lower serves when no safe word tells them apart.
_SAME_SUBJECT, _CLOSE_SUBJECT = 0.8, 0.6
# Other short words are kept out of phrases, as they could be names: Li, Ng.
_LINKS = FILLER | {"a", "an", "as", "at", "by", "in", "is", "my", "of", "on", "or", "to", "up"}
_PARTICLES = frozenset({"up", "out", "off"})  # may end a phrase: "top up"


@dataclass(frozen=True)
class _Topic:
    texts: list[str]
    scores: dict[str, float]  # the words that set it apart, best first


_Taken = dict[frozenset[str], tuple[str, _Topic]]  # names and their topics, by the words in them


def name_topics(
    groups: Sequence[Sequence[int]],
    texts: Sequence[str],
    users: Sequence[Hashable | None] | None = None,
    public: Iterable[str] = (),
) -> list[str | None]:
    """A name for each group of rows of `texts`, or None where nothing is safe to say.

    `users` gives each row's user id, or None. The words of `public` may always be published.
    Two groups share a name only if they are about the same thing.
    """
    clipped = [clip(text) for text in texts]
    members = [_most_asked(Counter(clipped[row] for row in group)) for group in groups]
    # Largest first, so that it keeps the short name. Ties go by content and not by position.
    order = sorted(range(len(groups)), key=lambda i: (-len(groups[i]), list(members[i])))
    background = sample(clipped, _MAX_BACKGROUND)
    log = Log(chain(background, *(members[i] for i in order)))
    senders: defaultdict[str, set[Hashable]] = defaultdict(set)
    for text, user in zip(clipped, users, strict=True) if users is not None else ():
        senders[text].add(user)
    privacy = Privacy(log, senders, map(clip, public))

    names: list[str | None] = [None] * len(groups)
    taken: _Taken = {}
    for i in order:
        topic = _Topic(list(members[i]), _telling_words(members[i], log))
        names[i] = (
            _shared_name(topic, taken, _SAME_SUBJECT)
            or _own_name(topic, taken, log, privacy)
            or _shared_name(topic, taken, _CLOSE_SUBJECT)
        )
    return names


def _shared_name(topic: _Topic, taken: _Taken, likeness: float) -> str | None:
    """The name of a larger topic that is this much like it, if the name fits this one too."""
    fitting = (named for words, named in taken.items() if words <= topic.scores.keys())
    return next((name for name, other in fitting if _likeness(topic, other) >= likeness), None)


def _own_name(topic: _Topic, taken: _Taken, log: Log, privacy: Privacy) -> str | None:
    """Take the shortest of the topic's names that is still free."""
    for phrases in _names(topic, log, privacy):
        words = frozenset(chain(*phrases)) - _LINKS
        if words not in taken:
            name = _join(phrases, [log.words[text] for text in topic.texts])
            taken[words] = name, topic
            return name
    return None


def _most_asked(repeats: Counter[str]) -> dict[str, float]:
    """A sample with weights. Repeats count for less, or one retried query would name the topic."""
    texts = sorted(sample(repeats, len(repeats)), key=lambda text: -repeats[text])
    return {text: math.sqrt(repeats[text]) for text in texts[:_MAX_GROUP]}


def _telling_words(members: dict[str, float], log: Log) -> dict[str, float]:
    """Words that are common in the topic and rare outside it, best first."""
    weights: defaultdict[str, list[float]] = defaultdict(list)
    for text, weight in members.items():
        for term in log.terms[text]:
            weights[term].append(weight)
    total, outsiders = sum(members.values()), max(len(log.terms) - len(members), 1)
    scores = {}
    for term, own in weights.items():
        # A singular speaks for its plural, unless it is a stray "new" among "news".
        plural = weights.get(f"{term}s", [])
        forms = [term, f"{term}s"] if 0 < len(plural) <= 4 * len(own) else [term]
        uses = [weight for form in forms for weight in weights[form]]
        here = min(sum(uses) / total, 1)
        if here >= _TYPICAL and sum(uses) > 1 and len(term) <= _LONGEST_TEXT:
            there = (sum(len(log.texts_with[form]) for form in forms) - len(uses)) / outsiders
            scores[term] = here * (here / (here + 2 * there)) ** 2
    ranked = sorted(scores, key=lambda term: (-scores[term], term))[:_CANDIDATES]
    return {term: scores[term] for term in ranked if scores[term] >= _WEAKEST * scores[ranked[0]]}


def _names(topic: _Topic, log: Log, privacy: Privacy) -> Iterator[list[Phrase]]:
    """The topic's name, and then longer ones in case another subject has taken it."""
    phrases = _phrases(topic, log, privacy)
    name = list(islice(phrases, 1))
    for phrase in phrases:
        strength = max(topic.scores.get(word, 0) for word in phrase) / max(topic.scores.values())
        said = len(set(chain(*name)) - _LINKS)
        if said > 2 or (said == 2 and (len(name) == 2 or strength < _SECOND_PHRASE)):
            yield name
        name = [*name, phrase]
    if name:
        yield name


def _phrases(topic: _Topic, log: Log, privacy: Privacy) -> Iterator[Phrase]:
    """Each telling word that is safe, within the longest safe phrase that it usually stands in."""
    said: list[str] = []

    def is_new(word: str) -> bool:
        return not any(is_variant(word, other) for other in said)

    for word in topic.scores:
        if not is_new(word) or not privacy.allows((word,)):
            continue
        uses = [log.words[text] for text in topic.texts if word in log.terms[text]]
        if _completes_a_name(word, said, uses, privacy):
            continue
        longer = _around(word, uses, set(filter(is_new, topic.scores)))
        phrase = next(filter(privacy.allows, longer), (word,))
        said += [part for part in phrase if part not in _LINKS]
        yield phrase


def _completes_a_name(word: str, said: list[str], uses: list[Phrase], privacy: Privacy) -> bool:
    """Many customers are called John and many Smith, but "john, smith" is one of them."""
    return any(
        any(holds(words, pair) for words in uses)
        and all(map(privacy.may_be_name, pair))
        and not privacy.allows(pair)
        for pair in chain(product(said, [word]), product([word], said))
    )


def _around(word: str, uses: list[Phrase], telling: set[str]) -> list[Phrase]:
    """The usual phrases of telling words that hold `word`, fullest first."""
    found: Counter[Phrase] = Counter()
    usable = telling | _LINKS
    for words in uses:
        at = words.index(word)
        starts = [i for i in range(max(at - _LONGEST_PHRASE + 1, 0), at + 1) if words[i] in telling]
        for start in starts:
            for end in range(at, min(start + _LONGEST_PHRASE, len(words))):
                if end > start and (words[end] in telling or words[end] in _PARTICLES):
                    found[words[start : end + 1]] += 1
    usual = [
        phrase
        for phrase, count in found.items()
        if count >= _TOGETHER * len(uses)
        and usable.issuperset(phrase)
        and len(_spell(phrase)) <= _LONGEST_TEXT
    ]
    return sorted(usual, key=lambda phrase: (-len(set(phrase) & telling), -found[phrase], phrase))


def _join(phrases: list[Phrase], queries: list[Phrase]) -> str:
    """In the order that people say them: "verify, identity"."""

    def position(phrase: Phrase) -> float:
        return fmean(words.index(phrase[0]) / len(words) for words in queries if phrase[0] in words)

    return ", ".join(map(_spell, sorted(phrases, key=position)))


def _spell(phrase: Phrase) -> str:
    if all(map(is_han, phrase)):
        return phrase[0] + "".join(pair[1] for pair in phrase[1:])
    return " ".join(phrase)


def _likeness(a: _Topic, b: _Topic) -> float:
    shared = sum(score * b.scores.get(word, 0) for word, score in a.scores.items())
    return shared / (math.hypot(*a.scores.values()) * math.hypot(*b.scores.values()))
