"""Questions in a terminal. Anywhere else, each has its default or names its flag."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass

from evaldrift.errors import InputError
from evaldrift.renderers.escaping import log_text
from evaldrift.wording import listed

NONE = "none"


@dataclass(frozen=True)
class Asker:
    in_terminal: bool

    def ask(self, question: str, default: str = "") -> str:
        if not self.in_terminal:
            return default
        try:
            return (
                input(log_text(question + f" [{default}]" * bool(default)) + " ").strip() or default
            )
        except (EOFError, KeyboardInterrupt):
            print(file=sys.stderr)
            raise InputError("Stopped. Nothing was written.") from None

    def choose(self, flag: str, question: str, found: Sequence[str]) -> str:
        """One of `found`, or anything typed. It never guesses among several."""
        if len(found) < 2:
            return self.ask(question, found[0] if found else NONE)
        if not self.in_terminal:
            raise InputError(
                f"Several files could be `{flag}`: {listed(found)}. Name one with `--{flag}`, or "
                f"give `--{flag} {NONE}`."
            )
        numbered = {str(number): path for number, path in enumerate(found, 1)}
        for number, path in numbered.items():
            print(log_text(f"  {number}. {path}"))
        while not (answer := self.ask(f"{question} Its number will do.")):
            pass
        return numbered.get(answer, answer)
