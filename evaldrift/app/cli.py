"""The command line. Commands are imported when they run, so that --help is instant."""

import argparse
import gc
import io
import os
import signal
import sys
from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any, NoReturn

from evaldrift import __version__
from evaldrift.app import setting_values as values
from evaldrift.app.config import from_variables, gather_settings
from evaldrift.app.settings import DECLARED, MOST_USED, Settings, settings_by_section, taken_by_init
from evaldrift.cores import limit_library_threads
from evaldrift.renderers.escaping import log_text

_COMMANDS = {
    "init": "Write the config and one workflow for this repository. A terminal asks for the rest.",
    "run": "Judge drift, gate the release and write the reports.",
    "compare": "Say which of several systems to ship.",
    "demo": "Play five Sundays of a bundled example, from healthy to drifted and back.",
    "inspect": "Show how a file is read.",
    "label": "Open a local page to label production queries, rule on topics and mend the eval set.",
    "review": "Go through the doubtful topics, and write your rulings to `scope`.",
    "refresh": "Propose production queries to add to the eval set.",
}
_SIGNAL_EXIT = 128  # A shell reports a signal as this plus its number.
_HELP_ALL = "--help-all"
_OPERANDS = {"inspect": " FILE", "compare": " RESULTS..."}
_INIT_FLAGS = {
    "eval-command": "Shell command that writes `results`.",
    "prod-command": "Shell command that exports a current sample to the path `prod`.",
    "secrets": "Names of the secrets that those commands read, as a comma list.",
    "action": "OWNER/evaldrift@REF. By default, the commit that this was installed from.",
}

# Several commands take these groups of settings.
_ACCESS_SETTINGS = {"config", "auth-header", "github-token", "show-examples"}
_MODEL_SETTINGS = {"model", "cache", "out"}
_PUBLISHING_SETTINGS = {"out", "show-examples", "comment", "matrix"}
_SAMPLING_SETTINGS = {"window", "as-of", "max-age", "sample-size", "seed"}
_STATE_SETTINGS = {"state", "name"}  # Only `run` writes the state.
_REVIEW_SETTINGS = {"eval", "prod", "scope"} | _STATE_SETTINGS | _MODEL_SETTINGS | _ACCESS_SETTINGS
_REFRESH_SETTINGS = {"intents", "results", "qrels"} | _REVIEW_SETTINGS


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        super().error(log_text(message))


def main(argv: Sequence[str] | None = None, env: Mapping[str, str] = os.environ) -> int:
    parser = _parser(shows_all=_HELP_ALL in (sys.argv if argv is None else argv))
    arguments, unknown = parser.parse_known_args(argv)
    if arguments.command == "compare" and not any(word.startswith("-") for word in unknown):
        # argparse does not know what to do with files that come after a flag.
        arguments.systems = arguments.systems + unknown
        unknown = []
    if unknown:
        # Only flags are echoed: the value after a mistyped one may be a secret.
        flags = [word.partition("=")[0] for word in unknown if word.startswith("--")]
        parser.error(f"unrecognised arguments {' '.join(flags)}. Quote globs, and see --help.")
    parsed = vars(arguments)
    given = {name: parsed[name] for name in DECLARED if parsed.get(name) is not None}
    extras = {
        name: value for name, value in parsed.items() if name not in DECLARED and name != "command"
    }
    if arguments.command == "init":
        variables = from_variables(env)
        inherited = {name: text for name, text in variables.items() if taken_by_init(name)}
        extras["typed"] = inherited | given
    if arguments.command in ("demo", "init"):
        given["config"] = "none"
    return execute(arguments.command, gather_settings(given, env), env, **extras)


def execute(command: str, settings: Settings, env: Mapping[str, str], **arguments: Any) -> int:
    def job() -> int:
        module = import_module(f"evaldrift.app.commands.{command}")
        return int(module.main(settings, env, **arguments))

    return guarded(job, env)


def as_program(run: Callable[[], int] = main) -> NoReturn:
    """Run as the whole process, and exit.

    Garbage is collected rarely, because it would otherwise take a third of torch's import time.
    """
    gc.set_threshold(100_000, 50, 100)
    limit_library_threads()
    # A cancelled job then removes its temporary files, which may hold production text.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(_SIGNAL_EXIT + number))
    try:
        code = run()
    except KeyboardInterrupt:
        code = _SIGNAL_EXIT + signal.SIGINT
    gc.freeze()
    sys.exit(code)


def guarded(job: Callable[[], int], env: Mapping[str, str]) -> int:
    """Turn an exception into exit code 2. Python's own 1 would read as a breached threshold."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A log that cannot show ✅ must not fail the run.
    try:
        return job()
    except Exception as error:
        from evaldrift.app.error_messages import publish_failure

        publish_failure(error, env)
        return 2


def _takes_setting(command: str, name: str) -> bool:
    section = DECLARED[name].section
    match command:
        case "init":
            return taken_by_init(name)
        case "run":
            return section != "Refresh"
        case "compare":
            if name in ("baseline", "max-drop", "drop-rule", "corpus"):
                return False
            sections = ("Inputs", "Reading", "Drift", "Gate", "Generation")
            return section in sections or name in _PUBLISHING_SETTINGS | _STATE_SETTINGS
        case "demo":
            return name in _MODEL_SETTINGS
        case "inspect":
            if section == "Reading":
                return name not in _SAMPLING_SETTINGS
            return name in _ACCESS_SETTINGS
        case "refresh":
            return section in ("Reading", "Refresh") or name in _REFRESH_SETTINGS
        case "label":
            is_own = name in ("corpus", "qrels", "results")
            return section == "Reading" or name in _REVIEW_SETTINGS or is_own
        case "review":
            return section == "Reading" or name in _REVIEW_SETTINGS
    raise KeyError(command)


def _parser(*, shows_all: bool) -> argparse.ArgumentParser:
    parser = _Parser(
        prog="evaldrift",
        description="Check that an eval set still represents production, and gate releases.",
        epilog="Exit codes: 0 nothing breached, 1 a threshold breached, 2 could not judge.",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True)
    for command, description in _COMMANDS.items():
        command_parser = commands.add_parser(
            command,
            help=description,
            description=description,
            allow_abbrev=False,
            usage=f"evaldrift {command}{_OPERANDS.get(command, '')} [options]",
        )
        _add_own_arguments(command_parser, command)
        command_parser.add_argument(_HELP_ALL, action="help", help="show every setting and exit")
        _add_settings(command_parser, command, shows_all)
    return parser


def _add_own_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    """Add the arguments that are not settings. The command's `main` gets them as keywords."""
    if command == "init":
        for name, text in _INIT_FLAGS.items():
            parser.add_argument(f"--{name}", default="", metavar="X", help=text)
    elif command == "inspect":
        parser.add_argument("spec", metavar="FILE", help="A path, glob, folder, URL or artifact.")
        parser.add_argument(
            "--json", dest="as_json", action="store_true", help="Print the counts and every query."
        )
    elif command == "compare":
        parser.add_argument(
            "systems",
            nargs="*",
            metavar="RESULTS",
            help="One file for each system, or one with several variants.",
        )


def _is_in_short_help(command: str, name: str) -> bool:
    is_own = DECLARED[name].section == "Refresh" or (command, name) == ("label", "corpus")
    return name in MOST_USED or is_own or command in ("demo", "inspect")


def _add_settings(parser: argparse.ArgumentParser, command: str, shows_all: bool) -> None:
    groups: dict[str, argparse._ArgumentGroup] = {}
    for title, name in settings_by_section():
        if not _takes_setting(command, name):
            continue
        declared = DECLARED[name]
        if title not in groups:
            groups[title] = parser.add_argument_group(title)
        text = declared.help
        if declared.default:
            text += f" Default: {declared.default}."
        options: dict[str, Any] = {"dest": name, "metavar": "X", "help": text.replace("%", "%%")}
        if not (shows_all or _is_in_short_help(command, name)):
            options["help"] = argparse.SUPPRESS
        if declared.parse is values.flag:  # `--comment` alone means `--comment true`.
            options |= {"nargs": "?", "const": "true"}
        groups[title].add_argument(f"--{name}", **options)
