"""Text handling that needs no model: splitting, naming, and keeping private details out."""
