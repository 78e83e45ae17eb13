"""Keep the eval set in good order: audit it, and label production queries to add to it."""
