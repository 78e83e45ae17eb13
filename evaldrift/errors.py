"""Failures that the user can fix. Each ends a run with exit code 2."""


class InputError(Exception):
    """Bad input or settings. The message names the place, the cause and the fix.

    Messages are published, so they never hold a secret or a production query.
    """


class Unavailable(InputError):
    """An input that is missing, empty or unreachable, as opposed to malformed."""
