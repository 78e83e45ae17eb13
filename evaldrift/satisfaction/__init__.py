"""Does the eval score track what users experience? Their ratings and answers, by topic."""
