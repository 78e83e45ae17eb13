"""Distinct queries, split into words once, and found by the words that they hold."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from evaldrift.text.terms import Phrase, is_term, lowered, tokens


class Log:
    def __init__(self, texts: Iterable[str]) -> None:
        self.typed = {text: tokens(text) for text in dict.fromkeys(texts)}
        self.words = {text: lowered(typed) for text, typed in self.typed.items()}
        known = frozenset(filter(is_term, set().union(*self.words.values())))
        self.terms = {text: known.intersection(words) for text, words in self.words.items()}
        self.texts_with: defaultdict[str, list[str]] = defaultdict(list)
        for text, terms in self.terms.items():
            for term in terms:
                self.texts_with[term].append(text)

    def having(self, phrase: Phrase) -> Iterator[str]:
        """The texts that hold a phrase, which has a term in it."""
        texts = min((self.texts_with[word] for word in phrase if is_term(word)), key=len)
        return (text for text in texts if holds(self.words[text], phrase))


def holds(words: Phrase, phrase: Phrase) -> bool:
    if len(phrase) == 1:
        return phrase[0] in words
    return any(words[i : i + len(phrase)] == phrase for i, w in enumerate(words) if w == phrase[0])
