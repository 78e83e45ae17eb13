"""The command line. Commands are imported when they run, so that --help is instant."""

import argparse
import io
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

from evaldrift import __version__
from evaldrift import setting_values as values
from evaldrift.errors import InputError
from evaldrift.renderers.escaping import log_text
from evaldrift.settings import DECLARED

_COMMANDS = {
    "run": "Judge drift, gate the release and write the reports.",
    "demo": "Run on a bundled example, first healthy and then drifted.",
    "inspect": "Show how a file is read.",
    "refresh": "Propose production queries to add to the eval set.",
}
_ACCESS = {"auth-header", "github-token", "show-examples"}
_MODEL = {"model", "cache", "out"}
_SAMPLING = {"window", "as-of", "max-age", "sample-size", "seed"}
_USUAL_VARIABLES = {"github-token": "GITHUB_TOKEN", "anthropic-api-key": "ANTHROPIC_API_KEY"}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(log_text(message))


def main(argv: Sequence[str] | None = None, env: Mapping[str, str] = os.environ) -> int:
    parser = _parser()
    arguments, unknown = parser.parse_known_args(argv)
    if unknown:
        # Only flags are echoed: the value after a mistyped one may be a secret.
        flags = [word.partition("=")[0] for word in unknown if word.startswith("--")]
        parser.error(f"unrecognised arguments {' '.join(flags)}. Quote globs, and see --help.")
    chosen = {name: vars(arguments).get(name) for name in DECLARED}
    given = settings_from_variables(env) | {k: v for k, v in chosen.items() if v is not None}
    if arguments.command == "inspect":
        from evaldrift.commands.inspect import inspect

        return _guarded(lambda: inspect(arguments.file, given, env, as_json=arguments.json), env)
    return execute(arguments.command, given, env)


def execute(command: str, given: Mapping[str, str], env: Mapping[str, str]) -> int:
    def job() -> int:
        if command == "run":
            from evaldrift.commands.run import run

            return run(given, env)
        if command == "refresh":
            from evaldrift.commands.refresh import refresh

            return refresh(given, env)
        if command == "demo":
            from evaldrift.commands.demo import demo

            return demo(given)
        raise InputError("`command` is not valid. It takes `run` or `refresh`.")

    return _guarded(job, env)


def settings_from_variables(env: Mapping[str, str]) -> dict[str, str]:
    """EVALDRIFT_X_Y sets x-y, which keeps a secret off the command line."""
    own = {name: "EVALDRIFT_" + name.upper().replace("-", "_") for name in DECLARED}
    pairs = [*_USUAL_VARIABLES.items(), *own.items()]
    return {name: env[variable] for name, variable in pairs if variable in env}


def _guarded(job: Callable[[], int], env: Mapping[str, str]) -> int:
    """Python exits 1 on an exception, which would read as a breached threshold."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A log that cannot show ✅ must not fail the run.
    try:
        return job()
    except Exception as error:
        from evaldrift.commands.failure import publish_failure

        publish_failure(error, env)
        return 2


def _takes(command: str, name: str) -> bool:
    section = DECLARED[name].section
    return {
        "run": section != "Refresh",
        "demo": name in _MODEL,
        "inspect": name in _ACCESS or (section == "Reading" and name not in _SAMPLING),
        "refresh": section in ("Reading", "Refresh")
        or name in {"eval", "prod", "intents"} | _MODEL | _ACCESS,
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
            usage=f"evaldrift {command}{' FILE' * (command == 'inspect')} [options]",
        )
        if command == "inspect":
            sub.add_argument("file", metavar="FILE", help="A path, glob, folder, URL or artifact.")
            sub.add_argument(
                "--json", action="store_true", help="Print the counts and every query."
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
