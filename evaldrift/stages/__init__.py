"""The pipeline's steps. Each hands inputs to measures, and measures to checks."""
