"""The command line. Commands are imported when they run, so that --help is instant."""

import argparse
import gc
import io
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, NoReturn

from evaldrift import __version__
from evaldrift.app import setting_values as values
from evaldrift.app.config import gather_settings
from evaldrift.app.settings import DECLARED, Settings
from evaldrift.renderers.escaping import log_text

_COMMANDS = {
    "run": "Judge drift, gate the release and write the reports.",
    "compare": "Say which of several systems to ship.",
    "demo": "Run on a bundled example, first healthy and then drifted.",
    "inspect": "Show how a file is read.",
    "review": "Go through the doubtful topics, and write your rulings to `scope`.",
    "refresh": "Propose production queries to add to the eval set.",
}
_ACCESS = {"config", "auth-header", "github-token", "show-examples"}
_MODEL = {"model", "cache", "out"}
_PUBLISHING = {"out", "show-examples", "comment", "matrix"}
_OPERANDS = {"inspect": " FILE", "compare": " RESULTS..."}
_SAMPLING = {"window", "as-of", "max-age", "sample-size", "seed"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(log_text(message))


def main(argv: Sequence[str] | None = None, env: Mapping[str, str] = os.environ) -> int:
    parser = _parser()
    arguments, unknown = parser.parse_known_args(argv)
    if arguments.command == "compare" and not any(word.startswith("-") for word in unknown):
        arguments.systems, unknown = arguments.systems + unknown, []  # files after a later flag
    if unknown:
        # Only flags are echoed: the value after a mistyped one may be a secret.
        flags = [word.partition("=")[0] for word in unknown if word.startswith("--")]
        parser.error(f"unrecognised arguments {' '.join(flags)}. Quote globs, and see --help.")
    chosen = {name: vars(arguments).get(name) for name in DECLARED}
    given = {name: text for name, text in chosen.items() if text is not None}
    if arguments.command == "demo":
        given["config"] = "none"
    extras = {k: v for k, v in vars(arguments).items() if k not in DECLARED and k != "command"}
    return execute(arguments.command, gather_settings(given, env), env, **extras)


def execute(command: str, settings: Settings, env: Mapping[str, str], **arguments: Any) -> int:
    def job() -> int:
        module = import_module(f"evaldrift.app.commands.{command}")
        return int(module.main(settings, env, **arguments))

    return guarded(job, env)


def as_program(run: Callable[[], int] = main) -> NoReturn:
    """For a process of our own. Collecting torch's lasting objects takes a third of its import."""
    gc.set_threshold(100_000, 50, 100)
    code = run()
    gc.freeze()
    sys.exit(code)


def guarded(job: Callable[[], int], env: Mapping[str, str]) -> int:
    """Python exits 1 on an exception, which would read as a breached threshold."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A log that cannot show ✅ must not fail the run.
    try:
        return job()
    except Exception as error:
        from evaldrift.app.failure import publish_failure

        publish_failure(error, env)
        return 2


def _takes(command: str, name: str) -> bool:
    section = DECLARED[name].section
    return {
        "run": section != "Refresh",
        "compare": (
            section in ("Inputs", "Reading", "Drift", "Gate", "Generation") or name in _PUBLISHING
        )
        and name not in ("baseline", "max-drop", "drop-rule"),
        "demo": name in _MODEL,
        "inspect": name in _ACCESS or (section == "Reading" and name not in _SAMPLING),
        "refresh": section in ("Reading", "Refresh")
        or name in {"eval", "prod", "intents", "scope", "results", "qrels"} | _MODEL | _ACCESS,
        "review": section == "Reading" or name in {"eval", "prod", "scope"} | _MODEL | _ACCESS,
    }[command]


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="evaldrift",
        description="Check that an eval set still represents production, and gate releases.",
        epilog="Exit codes: 0 nothing breached, 1 a threshold breached, 2 could not judge.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for command, job in _COMMANDS.items():
        sub = commands.add_parser(
            command,
            help=job,
            description=job,
            allow_abbrev=False,
            usage=f"evaldrift {command}{_OPERANDS.get(command, '')} [options]",
        )
        if command == "inspect":
            sub.add_argument("spec", metavar="FILE", help="A path, glob, folder, URL or artifact.")
            sub.add_argument(
                "--json",
                dest="as_json",
                action="store_true",
                help="Print the counts and every query.",
            )
        if command == "compare":
            sub.add_argument(
                "systems",
                nargs="*",
                metavar="RESULTS",
                help="One file for each system, or one with several variants.",
            )
        groups: dict[str, argparse._ArgumentGroup] = {}
        for name, declared in DECLARED.items():
            if not _takes(command, name):
                continue
            if declared.section not in groups:
                groups[declared.section] = sub.add_argument_group(declared.section)
            text = declared.help + (f" Default: {declared.default}." if declared.default else "")
            bare = {"nargs": "?", "const": "true"} if declared.parse is values.flag else {}
            groups[declared.section].add_argument(
                f"--{name}",
                dest=name,
                metavar="X",
                help=text.replace("%", "%%"),
                **bare,  # type: ignore[arg-type]
            )
    return parser
