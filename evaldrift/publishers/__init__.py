"""Deliver rendered text to files, GitHub and Slack."""
