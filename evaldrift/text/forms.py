"""Tell the form of a query, whatever its subject: a long paste, a comparison, bare keywords.

The rules are tried in the order of `form_of`, and the first that holds decides. Those that look
for words know English words only.
"""

import re

from evaldrift.text.words import word_count

CODE = "code or logs"
LONG_PASTE = "long pastes"
COMPARISON = "comparisons"
SEVERAL_QUESTIONS = "several questions in one"
KEYWORDS = "bare keywords"
PLAIN = "plain questions"
FORMS = (PLAIN, LONG_PASTE, SEVERAL_QUESTIONS, COMPARISON, CODE, KEYWORDS)

_MOST_READ = 2000  # characters at each end of a query
_LONG_WORDS = 60
_THREAD_LINES = 5
_THREAD_TURNS = 3
_LEAST_WORDS_IN_QUESTION = 3
_MOST_KEYWORDS = 6
_MOST_KEYWORDS_IF_NOT_ENGLISH = 2

_CODE = re.compile(
    r"""
    ``` | Traceback\ \( | \b[A-Z]\w{0,40}(?:Error|Exception)\b[:(] | \bat\ [\w.$]{1,200}\(
    | \b(?:ERROR|WARN|WARNING|FATAL|DEBUG|INFO)(?:[]:]|\ +[^A-Z\s]|\ +[A-Z][a-z])  # a log line
    | \b(?:GET|POST|PUT|DELETE)\ / | \bHTTP/\d | \b\w{1,30}=\S{1,60}\ \w{1,30}=\S
    | \{\s*["']\w+["']\s*: | </\w+> | \bcurl\ (?:-|http)
    | \bSELECT\b.{1,200}\bFROM\b | \b(?:def|function)\ \w*\( | \b(?:const|let|var)\ \w+\ =
    | ^\s*(?:\#include\b|import\ [\w.]+;?$|from\ [\w.]+\ import\b)
    | \w\.\w{1,40}\([^\s)]|\w\(\) | (?:\);|\{)[\ \t]*$
    """,
    re.VERBOSE | re.MULTILINE,
)
# "Agent:" or "[10:32] Anna:", which starts a turn of a chat or a header of an email.
_SPEAKER = re.compile(
    r"(?:^|[.?!\]|]\s)[> ]*[^\W\d][\w ]{0,20}(?:\([^()]{1,20}\))?: ", re.MULTILINE
)
_COMPARISON = re.compile(
    r"""
    \b(?: compar(?:e|es|ed|ing|ison) | contrast | versus | vs | pros\ and\ cons
    | (?:differences?|distinction|choose|choosing|decide|trade-?offs?)\ between
    | differ | differs | different\ (?:from|than) | stacks?\ up | same\ (?:thing\ )?as
    | or\b.{1,200}\bwhich\ one
    | (?:better|worse|cheaper|faster|safer|easier)\b.{1,200}\b(?:than|or)
    | which\ (?:\w+\ ){0,3}(?:better|worse|cheaper|faster|safer|easier)
    | (?:which\ (?:one\ )?should\ (?:i|we)|should\ (?:i|we)\ (?:use|choose|pick|go))\b.{1,200}\bor
    )\b
    """,
    re.VERBOSE | re.IGNORECASE,
)
_OPENS_QUESTION = r"""
    (?: how | what | why | when | where | which | who
    | (?:can|could|do|does|is|are|will|would|should)\ (?:i|you|we|my|it|there|the)
    | whats | (?:tell|show|give|remind|find)\ me
    | (?:add|book|cancel|change|check|create|delete|explain|list|open|play|remove|send|set|turn)
      \ (?:a|an|the|my|some|all|on|off|up) )\b
"""
# Where one question ends and another begins.
_NEXT_QUESTION = re.compile(
    rf"""
    \b(?: and\ also | oh,?\ and | additionally | secondly | separately | by\ the\ way | btw
        | on\ top\ of\ that | while\ you(?:'re|\ are)\ at\ it
        | (?:another|second|other|one\ more|next)\ (?:question|thing) )\b
    | [.?!,;\n]\s*(?: also | plus | second | next ) \b(?=[,:\s])
    | [.?!\n]\s*and\b | ;\s
    | \band,?\ (?={_OPENS_QUESTION})
    | (?:^|\s)(?:\(?2[.)]|\(?b\))\s
    | ^\s*[-*•]\s
    """,
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
_SENTENCE = re.compile(r"[^.?!;\n？؟。]+[?？؟]?")
_IS_QUESTION = re.compile(rf"^\s*{_OPENS_QUESTION}|[?？؟]$", re.VERBOSE | re.IGNORECASE)

# A sentence can hardly do without these, and a search leaves them out.
_SENTENCE_WORD_LIST = """
    a an the this that these those there it its i im me my we our us you your he she they
    am is are was were be been do does did have has had can could will would should please
    what whats how why when where which who to
"""
_SENTENCE_WORDS = frozenset(_SENTENCE_WORD_LIST.split())
_LETTERS = re.compile(r"[^\W\d_]+")


def form_of(text: str, *, is_english: bool = True) -> str:
    words = word_count(text)
    if len(text) > 2 * _MOST_READ:
        text = f"{text[:_MOST_READ]}\n{text[-_MOST_READ:]}"
    if _CODE.search(text):
        return CODE
    if words >= _LONG_WORDS or _is_thread(text):
        return LONG_PASTE
    if _COMPARISON.search(text):
        return COMPARISON
    if _has_several_questions(text):
        return SEVERAL_QUESTIONS
    if _is_keywords(text, words, is_english):
        return KEYWORDS
    return PLAIN


def _is_thread(text: str) -> bool:
    lines = [line for line in text.splitlines() if line.strip()]
    if len(lines) >= _THREAD_LINES:
        return True
    return text.count(":") >= _THREAD_TURNS and len(_SPEAKER.findall(text)) >= _THREAD_TURNS


def _has_several_questions(text: str) -> bool:
    questions = [sentence for sentence in _SENTENCE.findall(text) if _IS_QUESTION.search(sentence)]
    for parts in (questions, _NEXT_QUESTION.split(text)):
        if sum(word_count(part) >= _LEAST_WORDS_IN_QUESTION for part in parts) >= 2:
            return True
    return False


def _is_keywords(text: str, words: int, is_english: bool) -> bool:
    if words > (_MOST_KEYWORDS if is_english else _MOST_KEYWORDS_IF_NOT_ENGLISH):
        return False
    spelled = _LETTERS.findall(text.lower())
    return bool(spelled) and _SENTENCE_WORDS.isdisjoint(spelled)
