"""Talking to GitHub: what it tells a workflow run about itself, and its REST API."""
