"""Turning an exception into a message that is safe to publish, and publishing it."""

import errno
import sys
import traceback
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from evaldrift.errors import InputError
from evaldrift.publishers.runner import add_summary, set_outputs
from evaldrift.renderers.annotations import annotation
from evaldrift.renderers.escaping import log_text, markdown_text
from evaldrift.sources.path_or_url import hide_urls


def error_message(error: Exception, env: Mapping[str, str]) -> str:
    """Describe the error. An unexpected one's own message is left out: it may quote users' data."""
    return hide_urls(_cause(error, env))


def _cause(error: Exception, env: Mapping[str, str]) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return (
            "evaldrift ran out of memory. `eval`, `results` and `baseline` are each read whole, so "
            "check that none is a log or a dump. Otherwise lower `sample-size`, or give the job "
            "more memory."
        )
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        advice = "disk is full. Free some space, and run again."
        if error.filename:
            return f"`{error.filename}` could not be written: the {advice}"
        return f"The {advice}"
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"`{error.filename}`: {error.strerror}. Check the path and its permissions."
    if env.get("EVALDRIFT_DEBUG"):
        traceback.print_exception(error)
    frames = traceback.extract_tb(error.__traceback__)
    own_frames = [frame for frame in frames if "evaldrift" in frame.filename]
    innermost = reversed(own_frames[-3:])
    place = " in ".join(f"{Path(frame.filename).name}:{frame.lineno}" for frame in innermost)
    return (
        f"evaldrift hit an unexpected {type(error).__name__} at {place}. Please report it. "
        "EVALDRIFT_DEBUG=1 prints the traceback, which may quote your data."
    )


def publish_failure(error: Exception, env: Mapping[str, str]) -> None:
    """Tell of a failure that left no report, in the log, the job summary and the outputs."""
    cause = error_message(error, env)
    print(log_text(f"evaldrift: {cause}"), file=sys.stderr)
    with suppress(OSError):
        add_summary(env, f"## ❌ Could not judge\n\n{markdown_text(cause)}\n")
        set_outputs(env, {"status": "fail", "verdict": "unknown"})
        if env.get("GITHUB_ACTIONS") == "true":
            print(annotation("error", "Could not judge", cause))
