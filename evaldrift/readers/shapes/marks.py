"""Who sent a row, in which conversation, what kind of row it is, and where its votes are.

These are looked for in every row of a log, so a set of keys is examined once, and a row then costs
a lookup for each field that it has.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple
from zlib import crc32

from evaldrift.readers.fields import Field, Keys, Row
from evaldrift.readers.names import fold
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.feedback import Feedback, is_a_score, may_hold_votes
from evaldrift.readers.values import as_label, unwrap

USER, CONVERSATION, FEEDBACK = "user", "conversation", "feedback"
SPEAKER, EVENT = "speaker", "event"
Place = tuple[str, str, Callable[[Row], Any]]  # role, the field's name, and how to get it

# Of several names, the first wins. A gateway's "user" is the key's owner, and "end_user" a person.
_ANYWHERE = {
    USER: "end_user end_user_id user_api_key_end_user_id user_id customer_id visitor_id member_id "
    "distinct_id user_pseudo_id user_hash user_uuid uid user username user_email customer "
    "anonymous_id sender_id langfuse.user.id traceloop.association.properties.user_id",
    CONVERSATION: "conversation_id gen_ai.conversation.id thread_id chat_id conv_id convo_id "
    "dialog_id dialogue_id session_id session conversation thread langfuse.session.id "
    "traceloop.association.properties.session_id",
}
_AT_THE_TOP = {
    SPEAKER: "role speaker sender author from sender_type author_role",
    EVENT: "event event_type event_name log_type record_type type",
}
_NAMES = {
    fold(name): (rank, role)
    for role, listed in (_ANYWHERE | _AT_THE_TOP).items()
    for rank, name in enumerate(listed.split())
}
_NESTS = {"metadata", "meta", "attributes", "extra", "properties", "context", "request", "body"}
_DEEPEST = 2
_NOBODY = frozenset(
    {"", "-", "-1", "none", "null", "nil", "nan", "n/a", "na", "unknown", "undefined", "anonymous"}
    | {"anon", "guest", "default", "default_user", "default_user_id", "default-user", "(not set)"}
    | {"anonymous_user", "anonymoususer", "anonymous user", "unauthenticated", "public"}
    | {"redacted", "[redacted]", "<redacted>", "00000000-0000-0000-0000-000000000000"}
)
_FLATTENED = re.compile(rf"(?:(?:{'|'.join(_NESTS)})\.)*", re.I)


class Plan(NamedTuple):
    places: list[Place]
    votes: list[tuple[Callable[[int, str, Any], None], str, Callable[[Row], Any]]]
    nests: list[tuple[str, str]]  # the keys of objects to look inside, with their paths


class Marks:
    def __init__(self, options: ReadOptions) -> None:
        settings = {USER: options.user_field, CONVERSATION: options.conversation_field}
        self._named = {role: Field((), path) for role, path in settings.items() if path}
        self._named_votes = Field((), options.feedback_field)
        self.feedback = Feedback(options.feedback_field)
        self.used: dict[tuple[str, str], None] = {}
        self.plan = lru_cache(maxsize=1024)(self._plan)

    def _plan(self, keys: Keys, inside: str = "") -> Plan:
        found, plan = [], Plan([], [], [])
        for key in keys:
            prefix = match[0] if (match := _FLATTENED.match(key)) else ""
            name = fold(key[len(prefix) :])
            if name in _NESTS and inside.count(".") < _DEEPEST:
                plan.nests.append((key, f"{inside}{prefix}{name}."))
            elif name in _NAMES:
                rank, role = _NAMES[name]
                # LangSmith calls a whole project a session.
                is_project = name == "sessionid" and "run_type" in keys
                hidden = role in _AT_THE_TOP and (inside or prefix)
                if not (is_project or hidden or role in self._named):
                    found.append((rank, role, key))
            elif may_hold_votes(key[len(prefix) :]):
                plan.votes.append((self.feedback.note, key[len(prefix) :], itemgetter(key)))
        plan.places.extend((role, inside + k, itemgetter(k)) for _, role, k in sorted(found))
        if is_a_score(keys):
            plan.votes.append((self.feedback.note, "", dict))
        if inside:
            return plan
        for role, field in self._named.items():
            plan.places.extend((role, name, getter) for name, getter in field.places(keys))
        for name, getter in self._named_votes.places(keys):
            # The column may be empty this week, which is no reason to doubt its name.
            self.used[FEEDBACK, name] = None
            plan.votes.append((self.feedback.add, name, getter))
        return plan

    def read(self, row: Row, number: int, plan: Plan, found: dict[str, str]) -> dict[str, str]:
        """Note the row's votes, and add to `found` the value of each role that it has."""
        places, votes, nests = plan
        for role, name, getter in places:
            if role not in found:
                value = getter(row)
                if type(value) is not str:
                    value = _as_id(value)
                if value.lower() not in _NOBODY:
                    found[role] = value
                    self.used[role, name] = None
        for note, name, getter in votes:
            if (value := getter(row)) is not None:
                note(number, name, value)
        for key, path in nests:
            if (inner := row[key]) and type(inner := unwrap(inner)) is dict:
                self.read(inner, number, self.plan(tuple(inner), path), found)
        return found

    def fields(self) -> list[tuple[str, list[str]]]:
        columns = sorted({*self.feedback.numbers, *self.feedback.verdicts})
        used = [(role, [name]) for role, name in self.used if role not in _AT_THE_TOP]
        return [*used, (FEEDBACK, columns)]


def _as_id(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("id") or value.get("user_id") or value.get("role")
    return "" if value is None or isinstance(value, list) else as_label(value) or ""


def user_number(user: str) -> int:
    """The same on every run, unlike `hash`. Never 0, which stands for nobody."""
    return crc32(user.encode(errors="replace")) + 1
