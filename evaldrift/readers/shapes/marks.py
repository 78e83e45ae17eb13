"""Who sent a row, in which conversation, what kind of row it is, and where its votes are.

These are looked for in every row of a log, so a set of keys is examined once, and a row then costs
a lookup for each field that it has.
"""

from __future__ import annotations

import re
from array import array
from collections.abc import Callable, Container, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple
from zlib import crc32

import numpy as np

from evaldrift.readers.fields import Field, Keys, Row
from evaldrift.readers.names import fold
from evaldrift.readers.options import ReadOptions
from evaldrift.readers.shapes.chats import ASSISTANT_ROLES
from evaldrift.readers.shapes.feedback import Feedback, is_a_score, may_hold_votes
from evaldrift.readers.shapes.lookups import by_keys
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
_NOT_THE_USER = ASSISTANT_ROLES | {"system", "developer", "tool", "function"}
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
        self._columns = {role: (array("i"), array("q")) for role in (USER, CONVERSATION, EVENT)}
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

    def note(
        self, keys: Keys, rows: Sequence[Row], numbers: Sequence[int], inside: str = ""
    ) -> tuple[Container[int], Container[int]]:
        """Returns the numbers of the rows that are not the user's, and of those with a vote."""
        places, votes, nests = self.plan(keys, inside)
        speakers: dict[int, str] = {}
        for role, name, getter in places:
            ids = [x if type(x) is str else _as_id(x) for x in map(getter, rows)]
            if role == SPEAKER:
                speakers = {n: x for n, x in zip(numbers, ids, strict=True) if x} | speakers
                continue
            if any(found := _numbers(role, ids)):
                self.used[role, name] = None
                self._columns[role][0].extend(numbers)
                self._columns[role][1].extend(found)
        if not inside:
            self.feedback.voters = set()
        for note, name, getter in votes:
            for number, value in zip(numbers, map(getter, rows), strict=True):
                if value is not None:
                    note(number, name, value)
        for key, path in nests:
            opened = zip(numbers, (unwrap(row[key]) for row in rows), strict=True)
            inner = [(number, value) for number, value in opened if value and type(value) is dict]
            for inner_keys, ats in by_keys([value for _, value in inner]).items():
                self.note(
                    inner_keys, [inner[at][1] for at in ats], [inner[at][0] for at in ats], path
                )
        replies = {number for number, who in speakers.items() if who.lower() in _NOT_THE_USER}
        return replies, self.feedback.voters

    def column(self, role: str) -> tuple[np.ndarray, np.ndarray]:
        """Rows and their values. A row's best value comes last, so it wins an assignment."""
        rows, values = (np.frombuffer(column, column.typecode) for column in self._columns[role])
        return rows[values != 0][::-1], values[values != 0][::-1]

    def fields(self) -> list[tuple[str, list[str]]]:
        columns = sorted({*self.feedback.numbers, *self.feedback.verdicts})
        used = [(role, [name]) for role, name in self.used if role not in _AT_THE_TOP]
        return [*used, (FEEDBACK, columns)]


def _as_id(value: Any) -> str:
    if isinstance(value, dict):
        value = value.get("id") or value.get("user_id") or value.get("role")
    return "" if value is None or isinstance(value, list) else as_label(value) or ""


def _numbers(role: str, ids: list[str]) -> list[int]:
    """0 stands for nobody. Unlike `hash`, a user's number is the same on every run."""
    found = [crc32(id_.encode()) + 1 for id_ in ids] if role == USER else list(map(hash, ids))
    if _NOBODY.isdisjoint(map(str.lower, ids)):
        return found
    return [0 if id_.lower() in _NOBODY else n for id_, n in zip(ids, found, strict=True)]
