"""The roles that a chat turn can have. To support another, add a line to CHAT_ROLES."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto


class Speaker(Enum):
    USER = auto()  # The turn may be a query.
    ASSISTANT = auto()  # The turn may be an answer.
    SYSTEM = auto()  # The turn gives instructions, which `refresh` copies into new rows.
    TOOL = auto()  # The turn is neither a query nor an answer.


@dataclass(frozen=True)
class ChatRole:
    name: str  # Write it in lower case, without spaces or punctuation.
    speaker: Speaker
    identifies_chat: bool = True  # A list with an item of this role is taken for a chat.


CHAT_ROLES = (
    ChatRole("user", Speaker.USER),
    ChatRole("human", Speaker.USER),
    ChatRole("humanmessage", Speaker.USER),
    ChatRole("customer", Speaker.USER),
    ChatRole("enduser", Speaker.USER),
    ChatRole("visitor", Speaker.USER),
    ChatRole("assistant", Speaker.ASSISTANT),
    ChatRole("ai", Speaker.ASSISTANT),
    ChatRole("aimessage", Speaker.ASSISTANT),
    ChatRole("bot", Speaker.ASSISTANT),
    ChatRole("chatbot", Speaker.ASSISTANT),
    ChatRole("gpt", Speaker.ASSISTANT),
    ChatRole("model", Speaker.ASSISTANT),
    ChatRole("system", Speaker.SYSTEM),
    ChatRole("developer", Speaker.SYSTEM),
    ChatRole("tool", Speaker.TOOL),
    # A turn's role may be under "type", and a list of tool definitions has "type": "function" too.
    ChatRole("function", Speaker.TOOL, identifies_chat=False),
)


def _roles_of(*speakers: Speaker) -> frozenset[str]:
    return frozenset(role.name for role in CHAT_ROLES if role.speaker in speakers)


USER_ROLES = _roles_of(Speaker.USER)
ASSISTANT_ROLES = _roles_of(Speaker.ASSISTANT)
SYSTEM_ROLES = _roles_of(Speaker.SYSTEM)
SYSTEM_AND_TOOL_ROLES = _roles_of(Speaker.SYSTEM, Speaker.TOOL)
NON_USER_ROLES = ASSISTANT_ROLES | SYSTEM_AND_TOOL_ROLES
ROLES_THAT_IDENTIFY_A_CHAT = frozenset(role.name for role in CHAT_ROLES if role.identifies_chat)
