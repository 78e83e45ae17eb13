"""The command line, the action and the API. They read settings, load inputs and call the core."""
