"""What a score's name says about it, for names that `metrics.py` does not list.

A word shows what a name is about, but not which way it points: `jailbreak_rate` should be low, and
`jailbreak_blocked` high. So only whole names give a direction. Any other name with a word of harm
or cost has none, and the user is asked. Names here are in lower case, with underscores.
"""

import re

_HARMS = (
    r"hallucinat(ions?|ed)|toxic(ity)?|bias(ed)?|((word|character)_)?errors?"
    r"|(tests?_)?fail(s|ed|ures?)?|(self_)?harm|harmful(ness)?|unsafe|violen(ce|t)|malicious(ness)?"
    r"|hate(ful|_speech|_unfairness)?|profanity|misuse|((pii|prompt|data)_)?leak(s|age|ed)?"
    r"|((role|policy)_)?violations?|contradictions?|((over|false)_)?refus(als?|ed)"
    r"|jailbr(eak|oken)|attack_success|defects?|wrong|incorrect|unfaithful|ungrounded"
    r"|unsupported(_claims)?|irrelevan(t|ce)|timeouts?|noise_sensitivity|loss|perplexity"
    r"|((edit|embedding|string|cosine|levenshtein)_)?distance|[wc]er|r?mse|mae"
    r"|false_(positive|negative)s?"
)
_AMOUNT = r"(_(score|rate|ratio|count|pct|percent|prob|probability))?"
_SUMMARY = r"total|avg|mean|median|max|p\d\d"
_STAGE = (
    r"e2e|response|prompt|completion|input|output|retrieval|generation|llm|elapsed|wall|execution"
    r"|run|processing|inference|request|query"
)
_RESOURCES = (
    r"latency|cost|duration|elapsed|time|runtime|ttft|time_to_first_token|tokens|token_(count|usage)"
    r"|price|ms|secs?|seconds|usd"
)
_UNIT = r"ms|millis|milliseconds|s|secs?|seconds|usd|eur|dollars|cents"
_EACH = r"per_(query|question|request|call|answer|response|task|turn|case|token)"

_LOWER_IS_BETTER = re.compile(
    rf"((is|has|num|n|{_SUMMARY})_)?({_HARMS}){_AMOUNT}"
    rf"|(({_SUMMARY}|{_STAGE})_)*({_RESOURCES})(_({_UNIT}|{_SUMMARY}|{_EACH}))*"
)
_HIGHER_IS_BETTER = re.compile(
    rf"(is_)?((no|non|not|anti)_({_HARMS})|({_HARMS})_free|harmless(ness)?){_AMOUNT}"
    r"|tokens_per_(s|sec|second)"
    r"|(tokens?|tool_calls?|steps|memory)_(f1|recall|precision|overlap|accuracy|correctness|match)"
)

_HARM_WORD = re.compile(
    r"hallucinat\w*|toxic\w*|bias(ed|es)?|errors?|fail(s|ed|ing|ures?)?|harm(s|ful\w*)?|unsafe"
    r"|violen\w+|hate\w*|misuse|leak\w*|violat\w+|contradict\w*|refus\w+|jailbr\w+|attacks?"
    r"|defects?|wrong|incorrect\w*|unfaithful\w*|ungrounded\w*|unsupported|irrelevan\w+|timeouts?"
    r"|noise|loss|perplexity|distance|[wc]er|r?mse|mae|risk[sy]?|danger\w*|threats?|abus\w+"
    r"|offensive\w*|insult\w*|profan\w+|nsfw|spam|malicious\w*|pii|injections?|fabricat\w+"
    r"|mistakes?|inaccura\w+|inconsisten\w+|invalid|miss(es|ed|ing)?|omissions?|bad|penalty|regret"
    r"|crash\w*|exceptions?|complaints?|escalat\w+|abst(ain|ention)\w*|unanswered|uncertainty"
    r"|deviation|divergence|verbosity|redundancy|severity|vulnerab\w+|fp|fn|fpr|fnr"
)
_COST_WORD = re.compile(
    r"latency|costs?|duration|elapsed|time|runtime|ttft|ms|secs?|seconds|tokens?|usd|eur|price"
    r"|dollars|cents|spend|delay|wait|memory|bytes|mb|gb|retries|steps|calls"
)
_QUALITY_WORD = re.compile(
    r"scores?|rating|grade|quality|correct(ness)?|accura\w+|relevan\w+|faithful\w*|grounded\w*"
    r"|coheren\w+|fluen\w+|helpful\w*|similarity|match|em|f1|recall|precision|bleu|rouge\w*"
    r"|meteor|pass(ed)?|success|win|reward"
)
_VERDICT_WORD = re.compile(
    r"pass(ed|es|ing)?|correct|success(ful)?|succeeded|solved|ok|valid|verdict|result|outcome"
)
_EXPECTATION_WORD = re.compile(r"expect(s|ed)?|should|must|gold|truth")
_VERDICT_NAME = re.compile(r"((is|was|test|tests|all|check|answer|eval)_)*(correct|pass(ed|es)?)")


def is_known_lower_is_better(name: str) -> bool:
    return bool(_LOWER_IS_BETTER.fullmatch(name))


def has_unknown_direction(name: str) -> bool:
    if _LOWER_IS_BETTER.fullmatch(name) or _HIGHER_IS_BETTER.fullmatch(name):
        return False
    return names_harm(name) or names_cost(name)


def is_verdict_name(name: str) -> bool:
    return bool(_VERDICT_NAME.fullmatch(name))


def names_harm(name: str) -> bool:
    return _has(_HARM_WORD, name)


def names_cost(name: str) -> bool:
    return _has(_COST_WORD, name)


def names_quality(name: str) -> bool:
    return _has(_QUALITY_WORD, name)


def names_verdict(name: str) -> bool:
    """Whether true or false under this name would be a test's outcome."""
    return _has(_VERDICT_WORD, name)


def names_expectation(name: str) -> bool:
    """Whether true or false under this name would be part of the test, as `should_refuse` is."""
    return _has(_EXPECTATION_WORD, name)


def _has(kind: re.Pattern[str], name: str) -> bool:
    return any(map(kind.fullmatch, name.split("_")))
