"""Which keys may lead to the query in a row that has none of the usual places for it."""

from __future__ import annotations

import re
from functools import lru_cache

from evaldrift.readers import names
from evaldrift.readers.fields import Keys
from evaldrift.readers.names import fold, folded, steps_in

# What is under these is an answer, a setting, or a query to something other than the product.
_NO_PARENT = re.compile(
    r"output|respon|result|answer|reply|completion|expect|referen|gold|document|passage|chunk"
    r"|retriev|history|previous|rewrit|error|exception|feedback|score|metric|usage|token|cost"
    r"|price|config|setting|default|option|templat|system|schema|judge|grading|tool|header|sql"
    r"|graphql|(?:^|[\W_])(?:db|url|uri|http|model|labels?|plan|eval)(?:$|[\W_])"
)
_OWN_PLACE = names.TEXT | names.CHAT | {"role"}
# Anything may have a "text", so that name counts only under these.
_SPOKEN = folded(["message", "event", "detail", "user", "customer"]) | names.QUERY
_DEEPEST = 4


@lru_cache(maxsize=1024)
def unusual_places(keys: Keys, above: Keys) -> list[tuple[str, str]]:
    """The keys worth a look, each with the usual name that it ends in, or "" to look inside."""
    if not above and not _OWN_PLACE.isdisjoint(map(fold, keys)):
        return []  # the row has a place for its query, and left it empty
    places = []
    for key in keys:
        steps = steps_in(".".join((*above, key)).lower())
        name = _usual_name([fold(step) for step in steps])
        barred = any(map(_NO_PARENT.search, steps[:-1] if name else steps))
        if not barred and (name or len(above) < _DEEPEST):
            places.append((key, name))
    return places


def _usual_name(steps: list[str]) -> str:
    if len(steps) < 2:
        return ""
    parent, last = steps[-2:]
    if parent + last in names.SPAN_INPUT:
        return parent + last
    vague = last == "contents" or (last == "text" and parent not in _SPOKEN)
    return last if last in names.QUERY and not vague else ""
