"""The image's entry point: the action, or the command line when there are arguments."""

import sys

from evaldrift.app import action, cli

cli.as_program(cli.main if sys.argv[1:] else action.main)
