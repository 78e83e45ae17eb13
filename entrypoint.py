"""The image's entry point: the action, or the command line when there are arguments."""

import sys

from evaldrift.app import action, cli

if sys.argv[1:]:
    cli.as_program(cli.main)
else:
    cli.as_program(action.main)
