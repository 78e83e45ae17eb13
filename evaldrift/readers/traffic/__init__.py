"""Everything that only production logs need. Start at `steps.py`; docs/traffic.md has the rules."""
