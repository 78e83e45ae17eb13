"""An index that finds the queries that contain a word or a phrase."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from evaldrift.text.terms import Phrase, is_term, lowered, tokens


class WordIndex:
    """Each distinct text is split once. The first three attributes are keyed by the text."""

    def __init__(self, texts: Iterable[str]) -> None:
        self.words_as_typed = {text: tokens(text) for text in dict.fromkeys(texts)}
        self.words = {text: lowered(typed) for text, typed in self.words_as_typed.items()}
        all_terms = frozenset(filter(is_term, set().union(*self.words.values())))
        self.terms = {text: all_terms.intersection(words) for text, words in self.words.items()}
        self.texts_with_term: defaultdict[str, list[str]] = defaultdict(list)
        for text, terms in self.terms.items():
            for term in terms:
                self.texts_with_term[term].append(text)

    def texts_with_phrase(self, phrase: Phrase) -> Iterator[str]:
        """The phrase must contain a term, since only texts with its rarest term are searched."""
        candidates = min((self.texts_with_term[word] for word in phrase if is_term(word)), key=len)
        return (text for text in candidates if contains_phrase(self.words[text], phrase))


def contains_phrase(words: Phrase, phrase: Phrase) -> bool:
    if len(phrase) == 1:
        return phrase[0] in words
    for start, word in enumerate(words):
        if word == phrase[0] and words[start : start + len(phrase)] == phrase:
            return True
    return False
