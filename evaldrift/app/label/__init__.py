"""`evaldrift label`: a local page, the files behind it, and its server."""
