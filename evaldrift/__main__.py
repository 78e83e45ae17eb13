import sys

from evaldrift.cli import main

sys.exit(main())
