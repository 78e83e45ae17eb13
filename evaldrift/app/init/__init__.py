"""`evaldrift init`: from a repository's files to a config and a workflow."""
