"""Bytes to rows, a module for each format. `opening` picks the one that fits a file."""
