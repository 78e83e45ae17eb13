"""Settings, the command line, the action and the API: they load inputs and call the core."""
