"""Turn bytes into rows, with a module for each format. `opening` picks the one for a file."""
