"""One module for each command. `cli.execute` imports it by name and calls its `main`."""
