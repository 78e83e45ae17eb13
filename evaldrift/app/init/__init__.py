"""The steps of `evaldrift init`, which writes a config file and a workflow for a repository."""
