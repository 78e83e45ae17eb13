"""An error that says which of `init`'s questions to ask again."""

from collections.abc import Iterator
from contextlib import contextmanager

from evaldrift.errors import InputError


class BadAnswer(InputError):
    def __init__(self, message: str, *flags: str) -> None:
        super().__init__(message)
        self.flags = flags


@contextmanager
def blaming(flag: str) -> Iterator[None]:
    """Put any error in the block down to the answer for this flag."""
    try:
        yield
    except InputError as error:
        raise BadAnswer(str(error), flag) from None
