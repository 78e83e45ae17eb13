"""Sending a message to a Slack incoming webhook, whose URL is the secret."""

from typing import Any

from evaldrift import http
from evaldrift.errors import InputError

_RENEW = "Create a new webhook and update slack-webhook."
# Only replies listed here are quoted: an unknown server's may echo the URL.
_FIXES = {
    "invalid_payload": "Slack could not parse the message.",
    "invalid_blocks": "Slack could not parse the message.",
    "action_prohibited": "A Slack admin has restricted posting to the channel.",
    "channel_not_found": _RENEW,
    "channel_is_archived": _RENEW,
    "invalid_token": _RENEW,
    "no_service": _RENEW,
}


def post_to_slack(webhook: str, payload: dict[str, Any]) -> str | None:
    """Return a notice if the message was not delivered, which never changes the verdict."""
    # It is retried like a read, since an alert that comes twice beats one that is lost.
    request = http.Request("The webhook", webhook.strip(), "POST", body=payload)
    try:
        reply = http.send(request, lambda response: next(response.iter_bytes(64), b""))
    except http.Refused as refusal:
        code = refusal.reply.strip()
        fix = "Check slack-webhook."
        if code in _FIXES:
            fix = f"Slack says {code}. {_FIXES[code]}"
        return _notice(f"{refusal} {fix}")
    except InputError as error:
        return _notice(str(error))
    if reply.lstrip().startswith(b"<"):  # Slack redirects a mistyped webhook to its home page.
        return _notice("The webhook answered with a web page. Check slack-webhook.")
    return None


def _notice(cause: str) -> str:
    return f"The Slack alert was not sent. {cause}"
