"""Turn a measure and a limit into a status and a sentence."""
