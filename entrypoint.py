"""The image's entry point: the action, or the command line when there are arguments."""

import sys

from evaldrift import action, cli

sys.exit(cli.main() if sys.argv[1:] else action.main())
