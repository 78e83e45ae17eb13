"""Send requests to Claude and check its JSON replies, within a cap on calls and a deadline."""

from __future__ import annotations

import asyncio
import hashlib
import json
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from evaldrift.errors import Unavailable
from evaldrift.judges.base import ClaudeOptions

if TYPE_CHECKING:
    from anthropic import APIStatusError, AsyncAnthropic

CONCURRENCY = 4
_SECONDS_PER_TRY = 60
_MAX_TOKENS = 8192  # The model thinks out of the same allowance.
# About 100,000 tokens, past which a prompt costs more or does not fit.
_LONGEST_REQUEST = 400_000

_OUT_OF_CREDIT = "Claude's account is out of credit (HTTP {}): check billing in Anthropic's console"
_LIMIT_REACHED = (
    "Claude's account reached its usage or spend limit (HTTP {}): raise it with Anthropic"
)
_REFUSED = (
    "Claude refused the request (HTTP {}): check the account's credit and spend limit, and that "
    '"claude-model" has structured outputs'
)
# After one of these, every later call would fail in the same way.
_BY_STATUS = {
    401: 'Claude rejected the key (HTTP {}): check "anthropic-api-key"',
    402: _OUT_OF_CREDIT,
    403: 'Claude denied access (HTTP {}): check what "anthropic-api-key" may use',
    404: 'Claude does not know the model (HTTP {}): check "claude-model"',
    429: _LIMIT_REACHED,
}
# A 400 has many causes, and only its wording tells them apart.
_BY_WORDING = {
    "credit balance|billing": _OUT_OF_CREDIT,
    "(usage|spend\\w*) limit": _LIMIT_REACHED,
    "workspace": 'Claude needs a workspace (HTTP {}): make "anthropic-api-key" a key of one',
}
_ABOUT_ONE_ROW = re.compile("too long|too large|content filter")


@dataclass(frozen=True)
class Task:
    instructions: str
    schema: Mapping[str, Any]


@dataclass(frozen=True)
class Failure:
    """Why a call gave nothing. It quotes neither side, since a reply can echo text or the key."""

    reason: str


MALFORMED = Failure("Claude's reply was malformed: run again")


def list_schema(name: str, fields: Mapping[str, Any]) -> dict[str, Any]:
    """The schema of `{name: [{"number": 1, **fields}, ...]}`."""
    item = object_schema({"number": {"type": "integer"}, **fields})
    return object_schema({name: {"type": "array", "items": item}})


def object_schema(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "type": "object",
        "properties": fields,
        "required": list(fields),
        "additionalProperties": False,
    }


def numbered(items: Sequence[object], field: str) -> list[dict[str, object]]:
    return [{"number": number, field: item} for number, item in enumerate(items, 1)]


def in_order(items: Sequence[Mapping[str, Any]], field: str, count: int) -> list[Any] | None:
    """A reply's values by number, or None unless it holds each number exactly once."""
    ordered = sorted(items, key=lambda item: item["number"])
    if [item["number"] for item in ordered] != list(range(1, count + 1)):
        return None
    return [item[field] for item in ordered]


class ClaudeClient:
    """The cap and the deadline span every `ask` made of one client."""

    def __init__(self, options: ClaudeOptions) -> None:
        self._options = options
        self._calls_left = options.max_calls
        self._seconds_left = options.deadline
        self._lasting_failure: Failure | None = None
        key = options.api_key.strip()
        if not key:
            raise Unavailable(
                "Claude needs `anthropic-api-key`, which is missing or empty. Set it from a "
                "secret. Forks get none, and Dependabot gets only its own."
            )
        if not (key.isascii() and key.isprintable()):
            self._lasting_failure = Failure(
                '"anthropic-api-key" holds stray characters: paste it again'
            )

    def cache_key(self, task: Task, data: object) -> str:
        request = [self._options.model, task.instructions, task.schema, data]
        return hashlib.sha256(json.dumps(request).encode()).hexdigest()

    def ask(self, task: Task, requests: Sequence[object]) -> list[dict[str, Any] | Failure]:
        """Send each as JSON. A reply that is returned fits the task's schema."""
        if self._lasting_failure:
            return [self._lasting_failure] * len(requests)
        if not requests:
            return []
        from anyio.from_thread import start_blocking_portal

        # The event loop gets its own thread, since a notebook already runs one on this thread.
        with start_blocking_portal() as portal:
            return portal.call(self._ask_all, task, requests)

    async def _ask_all(
        self, task: Task, requests: Sequence[object]
    ) -> list[dict[str, Any] | Failure]:
        from anthropic import AsyncAnthropic

        late = Failure(
            f'Claude did not answer within {self._options.deadline:g} s: raise "claude-deadline"'
        )
        replies: list[dict[str, Any] | Failure] = [late] * len(requests)
        waiting = enumerate(requests)

        async def work(sdk: AsyncAnthropic) -> None:
            for position, data in waiting:
                replies[position] = await self._ask_one(sdk, task, data)

        key = self._options.api_key.strip()
        async with AsyncAnthropic(api_key=key, timeout=_SECONDS_PER_TRY, max_retries=2) as sdk:
            started = time.monotonic()
            # Cancelling is the one thing that also cuts short the SDK's wait for a retry-after.
            try:
                async with asyncio.timeout(self._seconds_left):
                    await asyncio.gather(*(work(sdk) for _ in range(CONCURRENCY)))
            except TimeoutError:
                self._lasting_failure = late
            self._seconds_left -= time.monotonic() - started
        return replies

    async def _ask_one(
        self, sdk: AsyncAnthropic, task: Task, data: object
    ) -> dict[str, Any] | Failure:
        from anthropic import APIError, APIStatusError, APITimeoutError

        # JSON keeps user text inside its string, whatever tags or quotes it holds.
        content = json.dumps(data, ensure_ascii=False).encode(errors="replace").decode()
        if self._lasting_failure:
            return self._lasting_failure
        if len(content) > _LONGEST_REQUEST:
            return Failure(f"over {_LONGEST_REQUEST:,} characters for Claude: use the local judge")
        if self._calls_left <= 0:
            cap = self._options.max_calls
            return Failure(f'the cap of {cap:,} Claude calls was reached: raise "claude-max-calls"')
        self._calls_left -= 1
        try:
            response = await sdk.messages.with_raw_response.create(
                model=self._options.model,
                max_tokens=_MAX_TOKENS,
                system=task.instructions,
                messages=[{"role": "user", "content": content}],
                output_config={"format": {"type": "json_schema", "schema": {**task.schema}}},
            )
        except APIStatusError as error:
            failure, is_lasting = _explain(error)
            if is_lasting:
                self._lasting_failure = failure
            return failure
        except APITimeoutError:
            return Failure("the call to Claude timed out: run again")
        except APIError:
            return Failure("Claude could not be reached: check the network and run again")
        return self._parse_reply(task, response.http_response.content)

    def _parse_reply(self, task: Task, body: bytes) -> dict[str, Any] | Failure:
        import jsonschema

        try:
            message = json.loads(body)
            if message["stop_reason"] == "refusal":
                return Failure("Claude refused to judge it: use the local judge")
            if message["stop_reason"] != "end_turn":
                return Failure("Claude's reply was cut short: run again")
            text = "".join(block["text"] for block in message["content"] if block["type"] == "text")
            reply = _with_enum_case(json.loads(text), task.schema)
            jsonschema.validate(reply, task.schema)
        except (ValueError, KeyError, TypeError, jsonschema.ValidationError):
            return MALFORMED
        return reply


def _explain(error: APIStatusError) -> tuple[Failure, bool]:
    """Return the failure, and whether every later call would fail in the same way."""
    status, body = error.status_code, str(error.body).lower()
    # A rate limit says when to come back. The month's cap does not.
    is_busy = status == 429 and any(h.startswith("retry-after") for h in error.response.headers)
    if is_busy or status in (408, 409) or status >= 500:
        return Failure(f"Claude answered HTTP {status}: run again"), False
    if status == 413 or (status == 400 and _ABOUT_ONE_ROW.search(body)):
        return Failure(f"too long or unfit for Claude (HTTP {status}): use the local judge"), False
    return Failure(_lasting_reason(status, body).format(status)), True


def _lasting_reason(status: int, body: str) -> str:
    if status in _BY_STATUS:
        return _BY_STATUS[status]
    for pattern, reason in _BY_WORDING.items():
        if re.search(pattern, body):
            return reason
    return _REFUSED


def _with_enum_case(value: Any, schema: Mapping[str, Any]) -> Any:
    """Give enum values the letter case that the schema has, which the API does not guarantee."""
    if isinstance(value, dict):
        fields = schema.get("properties", {})
        return {key: _with_enum_case(item, fields.get(key, {})) for key, item in value.items()}
    if isinstance(value, list):
        return [_with_enum_case(item, schema.get("items", {})) for item in value]
    choices = schema.get("enum", ())
    if isinstance(value, str) and value not in choices:
        for choice in choices:
            if choice.casefold() == value.casefold():
                return choice
    return value
